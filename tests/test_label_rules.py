"""Tagsets, and the rules that convert between them."""

import pyarrow as pa
import pytest
from samples import ENGLISH, GERMAN, get_score_counts, write_conllu_text, write_vertical

import benchkit
from benchkit.labels.conversion import RuleCounts, convert_labels, find_conversion_path, find_shared_tagset
from benchkit.labels.recognition import recognise_tagset
from benchkit.labels.rules import load_rules

RULES = load_rules()


def convert_tag(tag, source, target, form="x"):
    return convert_labels(pa.array([tag]), pa.array([form]), source, target, RULES, "output", RuleCounts())[0].as_py()


@pytest.mark.parametrize(
    ("source", "target", "form", "tag", "expected"),
    [
        ("stts-hanta", "stts", "geht", "VV(FIN)", "VVFIN"),
        ("stts-hanta", "stts", "Gute", "NNA", "NN"),
        ("stts-hanta", "stts-tueba", "darauf", "PROAV", "PROP"),
        ("stts-tiger", "stts", "alle", "PIAT", "PIAT"),
        ("stts", "stts-tiger", "alle", "PIDAT", "PIAT"),
        ("stts", "stts-hanta", "ging", "VVFIN", "VV(FIN)"),
        ("stts", "stts", "zum", "APPR+ART", "APPRART"),
        ("stts", "stts", "gibts", "VVFIN_PPER", "VVFIN"),
        ("stts-ibk", "stts-ibk", "gibts", "VVFIN+PPER", "VVPPER"),
        ("stts-ibk", "stts", "halt", "PTKMA", "ADV"),
        ("stts-ibk", "stts", ":-)", "EMOASC", "XY"),
        ("stts-ibk", "stts-harmonised", "#btw", "HST", "HASH"),
        ("stts-ibk", "stts-harmonised", "grins", "AKW", "VROOT"),
        ("stts-ibk", "stts-harmonised", "LOL", "AKW", "ITJ"),
        ("stts-ibk", "stts-harmonised", "weil", "DM", "KON"),
        ("stts-tw2013", "stts-harmonised", "äh", "PTKFILL", "ITJ"),
        ("stts-horbach", "stts-ibk", "gehts", "VVPPER", "VVPPER"),
        ("stts-horbach", "stts", "*", "AWIND", "$("),
        ("stts", "elwis", "hat", "VAFIN", "VFIN"),
        ("stts", "elwis", "beiden", "PIDAT", "PBEID"),
        ("stts-large", "stts", "Haus", "NN.Neut.Nom.Sg", "NN"),
        ("rftagger", "stts", "aufzuhören", "VINF.Full.zu", "VVIZU"),
        ("rftagger", "stts", "Haus", "N.Reg.Nom.Sg.Neut", "NN"),
        ("claws-c5", "penn", "of", "PRP", "IN"),
        ("claws-c5", "penn", "he", "PNP", "PRP"),
        ("claws-c5", "penn", "?", "PUN", "."),
        ("claws-c5", "upos", "is", "VBZ", "AUX"),
        ("penn", "upos", "runs", "VBZ", "VERB"),
        ("stts-ibk", "upos", "darauf", "PAV", "ADV"),
    ],
)
def test_tag_conversion(source, target, form, tag, expected):
    assert convert_tag(tag, source, target, form) == expected


@pytest.mark.parametrize("source", RULES.tagsets)
def test_every_tag_converts_to_every_reachable_tagset(source):
    tags = sorted(RULES.get_tags(source))
    for target in RULES.tagsets:
        if find_conversion_path(source, target, RULES) is not None:
            converted = convert_labels(
                pa.array(tags), pa.array(["x"] * len(tags)), source, target, RULES, "output", RuleCounts()
            )
            assert set(converted.to_pylist()) <= RULES.get_tags(target), target


def test_stts_has_its_54_tags():
    assert len(RULES.get_tags("stts")) == 54


@pytest.mark.parametrize(
    ("name", "tagset", "min_agreement"), [("konvens2019", "stts", 0.93), ("ewt:dev", "penn", 0.93)]
)
def test_upos_conversion_agrees_with_published_corpora(mirror, name, tagset, min_agreement):
    corpus = benchkit.read_corpus(name)
    mapped = convert_labels(corpus.column("xpos"), corpus.column("form"), tagset, "upos", RULES, "gold", RuleCounts())
    matches = [a == b for a, b in zip(mapped.to_pylist(), corpus.column("upos").to_pylist(), strict=True)]
    assert sum(matches) / len(matches) > min_agreement


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("ART NN VVFIN $.", "stts"),
        ("ART NN PROAV $.", "stts-tiger"),
        ("PIDAT NN PROAV $.", "stts"),
        ("ART NN PROP PIDAT", "stts-tueba"),
        ("ART NN PTKMA EMOASC", "stts-ibk"),
        ("ART NN FM.la NN NN NN NN", "stts"),
        ("ART.Def.Nom.Sg.Masc N.Reg.Nom.Sg.Masc ADV", "rftagger"),
        ("ART:Masc.Nom.Sg NN:Masc.Nom.Sg $.", "stts-large"),
        ("DT NN VBZ .", "penn"),
        ("AT0 NN1 VVZ PUN", "claws-c5"),
        ("DET NOUN VERB PUNCT", "upos"),
        ("NN ADV Ncms Vmip", None),
    ],
)
def test_tagset_detection(labels, expected):
    assert recognise_tagset(pa.array(labels.split()), RULES) == expected


@pytest.mark.parametrize(
    ("tagsets", "expected"),
    [
        (["stts-ibk", "stts-ibk"], "stts-ibk"),
        (["stts-ibk", "stts"], "stts"),
        (["stts-ibk", "stts-hanta"], "stts-tiger"),
        (["stts", "elwis"], "elwis"),
        (["penn", "claws-c5"], "penn-original"),
        (["penn", "upos"], "upos"),
    ],
)
def test_shared_tagset(tagsets, expected):
    assert find_shared_tagset(tagsets, RULES) == expected


@pytest.fixture
def scorer(tmp_path):
    def score_sentences(gold, system, rules=None, **options):
        if rules is not None:
            options["rules"] = tmp_path / "rules.toml"
            options["rules"].write_text(rules, encoding="utf-8")
        return benchkit.score(
            write_vertical(tmp_path / "gold.tsv", gold), write_vertical(tmp_path / "s.tsv", system), **options
        )

    return score_sentences


def replace_tags(sentences, **tags):
    return [
        " ".join(f"{form}/{tags.get(tag, tag)}" for form, tag in (word.rsplit("/", 1) for word in sentence.split()))
        for sentence in sentences
    ]


def test_distinct_gold_tags_are_merged_only_in_a_named_variant(scorer):
    run = scorer(GERMAN, replace_tags(GERMAN, PAV="PROAV", PIDAT="PIAT", NE="NN"))
    correct_counts = {variant: get_score_counts(run, variant=variant)[0] for variant in run.variants()}
    assert correct_counts == {"raw": 19, "mapped": 20, "nn-ne": 21, "shared": 21}
    assert run.gold().ranked_by["xpos"] == "shared"
    assert run.gold().merged_in_shared == [["PIAT", "PIDAT"]]


def test_alternative_spelling_keeps_mapped_as_ranking_variant(scorer):
    run = scorer(GERMAN[:2], replace_tags(GERMAN[:2], PAV="PROAV"))
    assert (get_score_counts(run), run.gold().ranked_by["xpos"]) == ((10, 10), "mapped")


def test_nn_ne_in_penn_distinguishes_singular_and_plural(scorer):
    run = scorer(ENGLISH, replace_tags(ENGLISH, NNS="NNPS", NNP="NNS", NN="NNP"))
    assert (get_score_counts(run), get_score_counts(run, variant="nn-ne")) == ((9, 12), (11, 12))


@pytest.mark.parametrize(("tagset", "correct_count"), [("penn-original", 5), ("penn", 4)])
def test_claws_preposition_to_is_accepted_only_for_original_penn_gold(scorer, tagset, correct_count):
    gold = ["He/PRP went/VBD to/TO town/NN in/TO May/NNP"]
    run = scorer(gold, ["He/PNP went/VVD to/PRP town/NN1 in/PRP May/NP0"], tagset=tagset)
    assert get_score_counts(run) == (correct_count, 6)


def test_a_system_in_upos_is_ranked_in_upos_and_has_no_mapped_score(scorer):
    run = scorer(ENGLISH[:1], ["The/DET cats/NOUN sleep/VERB in/ADP Paris/NOUN ./PUNCT"])
    assert (get_score_counts(run), get_score_counts(run, variant="shared")) == (None, (5, 6))
    assert run.ranking()["score"].tolist() == [5 / 6]


def test_mapped_score_is_independent_of_other_systems(tmp_path):
    gold = write_vertical(tmp_path / "gold.tsv", GERMAN)
    fine = write_vertical(tmp_path / "fine.tsv", replace_tags(GERMAN, VAFIN="VVFIN"))
    coarse = write_vertical(
        tmp_path / "coarse.tsv",
        replace_tags(GERMAN, VAFIN="VFIN", VVFIN="VFIN", PIAT="PROAT", PIDAT="PALL", PAV="ADV", APPRART="APPR"),
    )
    alone, together = benchkit.score(gold, fine), benchkit.score(gold, [fine, coarse])
    assert (
        get_score_counts(alone, "fine")
        == get_score_counts(together, "fine")
        == get_score_counts(alone, "fine", variant="shared")
        == (21, 22)
    )
    assert (
        get_score_counts(together, "fine", variant="shared")
        == get_score_counts(together, "coarse", variant="shared")
        == (22, 22)
    )


def test_custom_rule_file_extends_the_default(scorer):
    rules = '[[rewrite]]\ntags = { NOMEN = "NN" }\n[[merge]]\nvariant = "verbs"\ntags = ["VVFIN", "VAFIN"]'
    run = scorer(GERMAN, replace_tags(GERMAN, NE="NOMEN", PAV="PROAV", VAFIN="VVFIN"), rules)
    assert [get_score_counts(run, variant=name)[0] for name in ("raw", "mapped", "nn-ne", "verbs")] == [19, 20, 21, 21]


def test_custom_rule_file_can_replace_the_default(scorer):
    run = scorer(
        GERMAN, replace_tags(GERMAN, PAV="PROAV", NE="NN"), 'extends = []\n[[accept]]\ngold = "NE"\nalso = "NN"'
    )
    assert (get_score_counts(run), get_score_counts(run, variant="nn-ne")) == ((21, 22), None)
    assert run.gold().systems[0].uncovered == {"PROAV": 1}


def test_custom_tagset_is_detected_and_scored(scorer):
    rules = """
        [[tagset]]
        name = "tiny"
        tags = ["N", "V", "O"]
        [[rewrite]]
        from = "penn"
        to = "tiny"
        tags = { NNS = "N", NNP = "N", VBP = "V", DT = "O", IN = "O", "." = "O" }
    """
    run = scorer(["The/O cats/N sleep/V in/O Paris/O ./O"], ENGLISH[:1], rules)
    assert (run.gold().tagset, get_score_counts(run)) == ("tiny", (5, 6))


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ('[[rewrite]]\ntags = { PIDAT = "PIAT" }', r"would merge PIAT and PIDAT, which gold distinguishes"),
        ('[[rewrite]]\nform = "A.*"\ntags = { NE = "NN" }', r"would merge NE and NN"),
        ('[[rewrite]]\nfrom = "stts-tigr"\ntags = {}', r"no tagset 'stts-tigr'. Did you mean 'stts-tiger'"),
        ('[[rewrite]]\ntag = { A = "B" }', r"rewrite no. 1, tag: there is no such key"),
        ('[[accept]]\ngold = "A"\nalso = "B"\nform = "("', r"not a valid regular expression"),
        ('[[merge]]\nvariant = "mapped"\ntags = ["A", "B"]', r"is reserved; use another name"),
        ("[[rewrite]]\ntags = { A = B }", r"not valid TOML.*line 2"),
        ('extends = "defualt"', r"Did you mean 'default'"),
        ('[[attachment]]\nname = "x"\nexchange = ["subj", "nope"]', r"declares the relation 'nope'"),
    ],
)
def test_invalid_rules_are_rejected(scorer, rules, message):
    with pytest.raises(benchkit.BenchkitError, match=message):
        scorer(GERMAN, GERMAN, rules)


SPLIT = "1 Wir _ _ PPER\n2 gehen _ _ VVFIN\n3-4 zum\n3 zu _ _ APPR\n4 dem _ _ ART\n5 Markt _ _ NN"
JOINED = "1 Wir _ _ PPER\n2 gehen _ _ VVFIN\n3 zum _ _ APPRART\n4 Markt _ _ NN"


@pytest.mark.parametrize(("gold", "system", "raw", "words"), [(SPLIT, JOINED, 3, 5), (JOINED, SPLIT, 3, 4)])
def test_contractions_in_output_count_in_both_directions(tmp_path, gold, system, raw, words):
    run = benchkit.score(
        write_conllu_text(tmp_path / "gold.conllu", gold), write_conllu_text(tmp_path / "system.conllu", system)
    )
    assert get_score_counts(run, variant="raw") == (raw, words)
    assert get_score_counts(run) == get_score_counts(run, metric="precision") == (words, words)
    assert run.confusions.empty


def test_incorrect_contraction_tag_matches_no_part(tmp_path):
    system = write_conllu_text(tmp_path / "system.conllu", JOINED.replace("APPRART", "APPR"))
    assert get_score_counts(benchkit.score(write_conllu_text(tmp_path / "gold.conllu", SPLIT), system)) == (3, 5)
