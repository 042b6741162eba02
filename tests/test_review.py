"""Exporting, editing and importing a review sheet."""

import re
import shlex
import zipfile
from pathlib import Path

import conllu
import openpyxl
import pytest
import samples
from samples import get_score_counts, write_vertical
from typer.testing import CliRunner

import benchkit
from benchkit import BenchkitError, export_review, import_review
from benchkit.api.review import review_figures
from benchkit.cli import app

GOLD = [
    "Anna/NE wartet/VVFIN darauf/PAV ,/$, dass/KOUS alle/PIDAT Kinder/NN kommen/VVFIN ./$.",
    "Die/ART Katze/NN schläft/VVFIN im/APPRART Garten/NN ./$.",
    "Ach/ITJ so/ADV ./$.",
]
ERRORS = {
    "a": {"Anna/NE": "Anna/NN", "Ach/ITJ": "Ach/NN", "so/ADV": "so/KON"},
    "b": {"Anna/NE": "Anna/NN", ",/$,": ",/$(", "Ach/ITJ": "Ach/NE", "so/ADV": "so/KON"},
    "c": {"/PAV": "/PROAV", "/PIDAT": "/PIAT", "Ach/ITJ": "Ach/NN", "so/ADV": "so/KON"},
}
"""Anna, the comma and Ach are disputed. No tagger is correct on "Ach" or "so", and c uses the TIGER dialect."""


def apply_replacements(sentences, changes):
    for old, new in changes.items():
        sentences = [sentence.replace(old, new) for sentence in sentences]
    return sentences


def write_predictions(directory, **taggers):
    return [write_vertical(directory / f"{name}.tsv", sentences) for name, sentences in taggers.items()]


@pytest.fixture
def files(tmp_path):
    return write_predictions(tmp_path, **{name: apply_replacements(GOLD, errors) for name, errors in ERRORS.items()})


@pytest.fixture
def gold(tmp_path):
    return write_vertical(tmp_path / "gold.tsv", GOLD)


@pytest.fixture
def sheet(tmp_path, files):
    export_review(files, tmp_path / "review.xlsx")
    return tmp_path / "review.xlsx"


def read_rows(sheet):
    header, *rows = openpyxl.load_workbook(sheet)["Review"].values
    return [dict(zip(header, row, strict=True)) for row in rows]


def read_candidates(sheet):
    return {row["Word"]: [row[key] for key in row if "Candidate" in key and row[key]] for row in read_rows(sheet)}


def fill_sheet(sheet, tags, edit=list):
    """Enter ``tags`` by word, and apply ``edit`` to the table, including its header row."""
    workbook = openpyxl.load_workbook(sheet)
    rows = [row | {"Tag": tags.get(row["Word"])} for row in read_rows(sheet)]
    del workbook["Review"]
    worksheet = workbook.create_sheet("Review", 0)
    for row in edit([list(rows[0]), *(list(row.values()) for row in rows)]):
        worksheet.append(row)
        for cell in worksheet[worksheet.max_row]:
            cell.data_type = "s" if isinstance(cell.value, str) else cell.data_type
    workbook.save(sheet)
    return sheet


def get_tags_by_form(reviewed):
    words = [word for sentence in benchkit.to_token_lists(reviewed.corpus) for word in sentence]
    return {word["form"]: (word["xpos"], (word["misc"] or {}).get("TagSource")) for word in words}


def select_overall_rows(figures):
    return figures[figures["slice"] == "all"].set_index("reviewer")


def test_sheet_contains_only_disputed_words_with_context(sheet):
    assert read_candidates(sheet) == {"Anna": ["NN", "NE"], ",": ["$,", "$("], "Ach": ["NN", "NE"]}
    comma = read_rows(sheet)[1]
    assert (comma["Left"], comma["Right"]) == ("Anna wartet darauf", "dass alle Kinder kommen .")
    assert (comma["Tag"], comma["Taggers"]) == (None, "$,: a, c; $(: b")


def test_dropdown_references_row_candidates_and_allows_other_tags(sheet):
    worksheet = openpyxl.load_workbook(sheet)["Review"]
    [rule] = worksheet.data_validations.dataValidation
    assert (rule.type, str(rule.sqref), worksheet["E1"].value, rule.showErrorMessage) == ("list", "E2:E4", "Tag", False)
    assert [
        cell.value for cell in worksheet[rule.formula1.removeprefix("Review!").replace("$", "").replace("2", "3")][0]
    ] == ["$,", "$("]


def test_partially_filled_sheet_gives_conllu_with_tag_sources(tmp_path, sheet, files):
    reviewed = import_review(fill_sheet(sheet, {"Anna": "NE", "Ach": "ITJ"}), files, tmp_path / "out.conllu")
    words = get_tags_by_form(reviewed)
    assert [words[form] for form in ("Anna", "Ach", ",", "darauf", "alle")] == [
        ("NE", "person"),
        ("ITJ", "person"),
        ("$,", "vote"),
        ("PAV", "agreed"),
        ("PIDAT", "agreed"),
    ]
    assert reviewed.sources == {"person": 2, "agreed": 15, "vote": 1, "none": 0}
    sentences = conllu.parse((tmp_path / "out.conllu").read_text(encoding="utf-8"))
    assert [sentence.metadata["labels"] for sentence in sentences] == ["model-labelled"] * 3


def test_unreviewed_modes_blank_and_drop(sheet, files):
    fill_sheet(sheet, {"Anna": "NE", "Ach": "ITJ"})
    assert get_tags_by_form(import_review(sheet, files, unreviewed="blank"))[","] == (None, None)
    dropped = import_review(sheet, files, unreviewed="drop")
    assert [words[0] for words in dropped.corpus.by_sentence()] == ["Die", "Ach"]
    assert dropped.sources == {"person": 1, "agreed": 8, "vote": 0, "none": 0}


@pytest.mark.parametrize(
    "edit",
    [
        lambda table: [table[0], *table[:0:-1]],
        lambda table: table[::-1],
        lambda table: [row for row in table if row[2] != ","],
        lambda table: [["Notes" if row is table[0] else 3.5, *row[::-1]] for row in table],
        lambda table: [[row[4], row[0]] for row in table],
        lambda table: [["Our review"], [], [f" {title.upper()}" for title in table[0]], [], *table[1:], table[1]],
    ],
    ids=["sorted", "sorted with its header", "row deleted", "columns moved", "columns deleted", "title and copies"],
)
def test_rearranged_sheet_gives_the_same_tags(sheet, files, edit):
    reviewed = import_review(fill_sheet(sheet, {"Anna": "NE", "Ach": "ITJ"}, edit), files)
    assert {form: tag for form, (tag, source) in get_tags_by_form(reviewed).items() if source == "person"} == {
        "Anna": "NE",
        "Ach": "ITJ",
    }


def test_hidden_rows_are_imported(sheet, files):
    workbook = openpyxl.load_workbook(sheet)
    workbook["Review"]["E2"], workbook["Review"].row_dimensions[2].hidden = "NE", True
    del workbook["About"]
    workbook.save(sheet)
    assert get_tags_by_form(import_review(sheet, files))["Anna"] == ("NE", "person")


def test_entered_tags_are_normalised(sheet, files):
    words = get_tags_by_form(import_review(fill_sheet(sheet, {"Anna": " n e\xa0", ",": "$ .", "Ach": "proav"}), files))
    assert [words[form][0] for form in ("Anna", ",", "Ach")] == ["NE", "$.", "PAV"]


def test_penn_quote_tag_is_resolved_after_spreadsheet_conversion(tmp_path):
    files = write_predictions(tmp_path, a=['He/PRP said/VBD "/`` so/RB'], b=["He/PRP said/VBD \"/'' so/IN"])
    export_review(files, sheet := tmp_path / "s.xlsx")
    words = get_tags_by_form(import_review(fill_sheet(sheet, {'"': "'", "so": "‘’"}), files))
    assert words['"'] == words["so"] == ("''", "person")


def test_new_feature_bundles_are_accepted_and_unknown_features_rejected(tmp_path):
    files = write_predictions(tmp_path, a=["der/ART.Nom.Sg Frau/NN.Nom.Sg"], b=["der/ART.Gen.Pl Frau/NN.Nom.Sg"])
    export_review(files, sheet := tmp_path / "s.xlsx")
    assert get_tags_by_form(import_review(fill_sheet(sheet, {"der": "art.gen.sg"}), files))["der"] == (
        "ART.Gen.Sg",
        "person",
    )
    with pytest.raises(BenchkitError, match="row 2"):
        import_review(fill_sheet(sheet, {"der": "ART.Gne.Sg"}), files)


def test_invalid_tags_are_reported_with_row_numbers(tmp_path, sheet, files):
    with pytest.raises(BenchkitError) as error:
        import_review(fill_sheet(sheet, {"Anna": "VVFNI", ",": "$,", "Ach": True}), files, tmp_path / "out.conllu")
    assert "row 2: 'VVFNI' is not a tag of STTS 1.0. Did you mean VVFIN?" in str(error.value)
    assert "row 4: the spreadsheet converted the tag to the truth value True" in str(error.value)
    assert not (tmp_path / "out.conllu").exists()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda table: [table[0], [table[2][0], *table[1][1:]]],
            "row 2: the ID belongs to the word ',', not to 'Anna'",
        ),
        (lambda table: [table[0], [None, *table[1][1:]]], "row 2: the row has a tag, but its ID is missing"),
        (
            lambda table: [*table, [*table[1][:4], "NN"]],
            "row 5: the tag NN conflicts with NE for the same word in row 2",
        ),
        (lambda table: [*table, ["w0000001-00000000"]], "row 5: the ID belongs to a word in another text"),
        (lambda table: [[*row, row[4]] for row in table], "two columns are called 'Tag'"),
        (lambda table: [row[1:] for row in table], "no visible worksheet with the columns 'ID' and 'Tag'"),
    ],
)
def test_invalid_sheet_is_rejected(sheet, files, edit, message):
    with pytest.raises(BenchkitError, match=message):
        import_review(fill_sheet(sheet, {"Anna": "NE"}, edit), files)


def test_sheet_for_other_text_is_rejected_even_if_disputed_words_match(tmp_path, sheet):
    other = {name: apply_replacements(GOLD, errors | {"Katze": "Maus"}) for name, errors in ERRORS.items()}
    with pytest.raises(BenchkitError, match="is for another text"):
        import_review(sheet, write_predictions(tmp_path / "other", **other))


def test_every_token_is_stored_as_text(tmp_path):
    forms = ["=)", "1-2", "007", "TRUE", "#N/A", "+49", "@a", "'tis", "1e5", "<b>&amp;", "😟"]
    escaped_forms = ["a\x1bb\x07", "_x0041_", "\ufffe", "x" * 40_000]
    files = []
    for name, tag in (("a", "NN"), ("b", "$,")):
        lines = [
            f"{number}\t{form}\t_\t_\t{tag}\t_\t_\t_\t_\t_\n" for number, form in enumerate(forms + escaped_forms, 1)
        ]
        files.append(tmp_path / f"{name}.conllu")
        files[-1].write_text("".join(lines) + "\n", encoding="utf-8")
    export_review(files, sheet := tmp_path / "s.xlsx")
    worksheet = openpyxl.load_workbook(sheet)["Review"]
    cells = [cell for row in worksheet.iter_rows() for cell in row if cell.value is not None]
    assert {(cell.data_type, cell.number_format) for cell in cells} == {("s", "@")}
    assert max(len(cell.value) for cell in cells) < 300
    assert [row["Word"] for row in read_rows(sheet)][: len(forms) + 2] == [*forms, "a␛b␇", "_x005F_x0041_"]
    reviewed = import_review(
        fill_sheet(sheet, dict.fromkeys(read_candidates(sheet), "xy")), files, tmp_path / "out.conllu"
    )
    assert reviewed.sources["person"] == len(forms + escaped_forms)
    assert benchkit.read_corpus(tmp_path / "out.conllu").by_sentence() == [forms + escaped_forms]
    assert "model-labelled" not in (tmp_path / "out.conllu").read_text(encoding="utf-8")


def test_export_rejects_more_rows_than_the_sheet_limit(tmp_path, files, monkeypatch):
    monkeypatch.setattr("benchkit.review.sheet_writer.MAX_WORDS", 2)
    with pytest.raises(BenchkitError, match="disagree on 3 words, and a sheet holds at most 2"):
        export_review(files, tmp_path / "s.xlsx")


def test_taggers_that_agree_give_an_empty_sheet(tmp_path):
    files = write_predictions(tmp_path, a=GOLD, b=apply_replacements(GOLD, {"/PAV": "/PROAV"}))
    figures = export_review(files, sheet := tmp_path / "s.xlsx")
    assert figures["to_review"].tolist() == [0]
    assert import_review(sheet, files).sources["agreed"] == 18
    with pytest.raises(BenchkitError, match="is for another text"):
        import_review(sheet, write_predictions(tmp_path / "other", a=GOLD[1:], b=GOLD[1:]))


def test_existing_files_require_overwrite_and_inputs_are_protected(tmp_path, sheet, files):
    with pytest.raises(BenchkitError, match="exists"):
        export_review(files, sheet)
    for target in (sheet, files[1]):
        with pytest.raises(BenchkitError, match="is also input"):
            import_review(sheet, files, target, overwrite=True)
    assert export_review(files[:2], sheet, overwrite=True)["to_review"].tolist() == [2]


def test_incompatible_sources_are_rejected(tmp_path, files):
    out = tmp_path / "s.xlsx"
    unknown_tagset_sentences = [re.sub(r"/\S+", "/wort", sentence) for sentence in GOLD]
    for sources, message in [
        (files[:1], "needs two taggers"),
        ([files[0], *write_predictions(tmp_path, short=GOLD[:1])], "a and short are not the same text"),
        (
            [files[0], *write_predictions(tmp_path, own=unknown_tagset_sentences)],
            "own is in a tagset of its own, and no rules convert",
        ),
    ]:
        with pytest.raises(BenchkitError, match=message):
            export_review(sources, out)
    with pytest.raises(BenchkitError, match="has n-best tags"):
        export_review(files, out, nbest=2)
    with pytest.raises(BenchkitError, match="is not an xlsx workbook"):
        import_review(files[0], files)


def test_review_handles_different_tokenisation_contractions_and_labels(tmp_path):
    first = samples.write_conllu_text(
        tmp_path / "first.conllu",
        """# labels = manual
        # text = im Haus:)
        1-2 im
        1 in in ADP APPR
        2 dem der DET ART
        3 Haus Haus NOUN NN Case=Dat _ _ _ SpaceAfter=No|Tag1=NN|Prob1=0.9
        4 :) _ SYM XY""",
    )
    files = [first, *write_predictions(tmp_path, second=["im/APPRART Haus/NN :/$. )/$("])]
    export_review(files, sheet := tmp_path / "s.xlsx")
    assert [(row["Word"], row["Taggers"]) for row in read_rows(sheet)] == [(":)", "XY: first; no tag: second")]
    [sentence] = benchkit.to_token_lists(import_review(sheet, files).corpus)
    assert (sentence.metadata["text"], sentence.metadata["labels"]) == ("im Haus:)", "model-labelled")
    assert sentence.serialize().splitlines()[-3] == "3\tHaus\t_\t_\tNN\t_\t_\t_\t_\tSpaceAfter=No|TagSource=agreed"
    assert sentence[0]["form"] == "im"


def test_upos_tagger_converts_the_review_to_upos(tmp_path):
    files = write_predictions(tmp_path, a=["Die/ART Katze/NN schläft/VVFIN"], b=["Die/DET Katze/PROPN schläft/VERB"])
    export_review(files, sheet := tmp_path / "s.xlsx")
    assert {word: set(tags) for word, tags in read_candidates(sheet).items()} == {"Katze": {"NOUN", "PROPN"}}
    corpus = import_review(fill_sheet(sheet, {"Katze": "noun"}), files).corpus
    assert (corpus.by_sentence("upos"), corpus.has("xpos")) == ([["DET", "NOUN", "VERB"]], False)


def test_sheet_stores_the_export_tagset(tmp_path, files):
    export_review(files[:2], sheet := tmp_path / "s.xlsx", tagset="stts-ibk")
    assert get_tags_by_form(import_review(fill_sheet(sheet, {"Ach": "ono"}), files[:2]))["Ach"] == ("ONO", "person")


def test_metrics_against_gold(tmp_path, sheet, files, gold):
    reviewed = import_review(fill_sheet(sheet, {"Ach": "ITJ"}), files, tmp_path / "out.conllu", gold=gold)
    figures = select_overall_rows(reviewed.figures)
    assert figures["correct"].to_dict() == {"none": 15, "sheet": 16, "picks-right": 16, "types-right": 17}
    assert figures["bound"].tolist() == [False, False, True, True]
    effort = ["words", "to_review", "reviewed", "share_to_review", "candidates_per_word", "candidates_per_row"]
    assert figures.loc["sheet", effort].tolist() == [18, 3, 1, 3 / 18, 21 / 18, 2]
    assert get_score_counts(benchkit.score(gold, tmp_path / "out.conllu")) == (16, 18)


def test_sheet_from_a_run_is_independent_of_gold_tags(tmp_path, sheet, files, gold):
    other_gold = write_vertical(
        tmp_path / "other" / "gold.tsv", apply_replacements(GOLD, {"/ITJ": "/FM", "/NE": "/NN", "/ART": "/PDS"})
    )
    contents = []
    for index, gold_path in enumerate((other_gold, gold)):
        run = benchkit.score(gold_path, files, out=tmp_path / f"run{index}")
        figures = export_review(run.folder, run_sheet := tmp_path / f"{index}.xlsx")
        with zipfile.ZipFile(run_sheet) as workbook:
            contents.append([workbook.read(name) for name in workbook.namelist() if name.startswith("xl/")])
    assert contents[0] == contents[1]
    assert read_rows(run_sheet) == read_rows(sheet)
    assert get_tags_by_form(import_review(run_sheet, run)) == get_tags_by_form(import_review(sheet, files))
    assert review_figures(run).equals(figures)
    assert select_overall_rows(figures)["correct"].to_dict() == {"none": 15, "picks-right": 16, "types-right": 17}

    export_review(run, two_system_sheet := tmp_path / "two.xlsx", systems=["a", "c"])
    assert (
        select_overall_rows(import_review(two_system_sheet, run).figures).loc["sheet", "to_review"]
        == len(read_rows(two_system_sheet))
        == 1
    )


def test_ensembles_are_excluded_from_review_and_match_its_metrics(tmp_path, sheet, files):
    gold = write_vertical(
        tmp_path / "gold.tsv", apply_replacements(GOLD, {"alle/PIDAT": "alle/PIAT", "Die/ART": "Die/PIDAT"})
    )
    run = benchkit.score(gold, files, ensemble=["vote", "oracle"], out=tmp_path / "run")
    figures = select_overall_rows(export_review(run, run_sheet := tmp_path / "own.xlsx"))
    assert read_rows(run_sheet) == read_rows(sheet)
    assert set(figures["variant"]) == {run.gold().ranked_by["xpos"]} == {"shared"}
    for reviewer, system in (("none", "vote"), ("picks-right", "oracle")):
        assert tuple(figures.loc[reviewer, ["correct", "total"]]) == get_score_counts(run, system, variant="shared")
    with pytest.raises(BenchkitError, match="no tagger 'oracle'"):
        export_review(run, tmp_path / "oracle.xlsx", systems=["a", "oracle"])


def test_nbest_tags_of_one_tagger(tmp_path):
    text = """1 Die _ _ ART _ _ _ _ Tag1=ART|Prob1=0.95|Tag2=PDS|Prob2=0.05
        2 Katze _ _ NE _ _ _ _ Tag1=NE|Prob1=0.5|Tag2=FM|Prob2=0.3|Tag3=NN|Prob3=0.2"""
    tagged, gold = (
        samples.write_conllu_text(tmp_path / "a.conllu", text),
        write_vertical(tmp_path / "gold.tsv", ["Die/ART Katze/NN"]),
    )
    run = benchkit.score(gold, tagged, out=tmp_path / "run")
    export_review(tagged, sheet := tmp_path / "s.xlsx", nbest=3)
    assert read_candidates(sheet) == {"Katze": ["NE", "FM", "NN"]}
    assert import_review(sheet, tagged).sources["vote"] == 1
    for options, expected in [({"nbest": 3}, [1, 2]), ({"nbest": 2}, [1, 1]), ({"nbest": 2, "threshold": 0}, [2, 1])]:
        assert (
            select_overall_rows(review_figures(run, **options)).loc["picks-right", ["to_review", "correct"]].tolist()
            == expected
        )


def test_documentation_examples_run(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[1] / "docs" / "checking-gold.md").read_text(encoding="utf-8")
    documentation = page.partition("\n## Reviewing disagreements\n")[2].partition("\n## ")[0]
    monkeypatch.chdir(tmp_path)
    text = benchkit.read_corpus("starter:test")
    benchkit.write_conllu(text.without_labels(), "posts.conllu")
    for name in ("hmm", "baseline"):
        benchkit.train(name, "starter", out=f"my-{name}")
        benchkit.tag(f"my-{name}", "posts.conllu", out=f"{name}.conllu")
    run = benchkit.run(["baseline", "hmm"], "starter", trials=1, out="my-run")
    printed = []
    for line in "".join(re.findall(r"```sh\n(.*?)```", documentation, re.DOTALL)).splitlines():
        arguments = shlex.split(line, comments=True)[1:]
        if arguments:
            result = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert result.exit_code == 0, result.output
            printed.append(result.stdout)
    assert "0 chosen by a person" in printed[1]
    assert "upper bound: always picks the right candidate" in printed[-1]
    assert benchkit.read_corpus("reviewed.conllu").by_sentence() == text.by_sentence()

    exec(re.search(r"```python\n(.*?)```", documentation, re.DOTALL)[1], {})
    assert "register=chat" in capsys.readouterr().out
    error_masks = [causes > 0 for causes in run.answers().causes.values()]
    assert (
        select_overall_rows(review_figures(run)).loc["picks-right", "correct"]
        == (~(error_masks[0] & error_masks[1])).sum()
    )
