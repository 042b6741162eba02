"""Space-separated columns, native tool output, explicit columns and the checks on a detected format."""

import csv
import random

import openpyxl
import pytest

import benchkit

CONLL_2003 = (
    "-DOCSTART- -X- -X- O\n\nPay VB B-VP O\n# # B-NP O\nRome NNP I-NP B-LOC\n\n-DOCSTART- -X- -X- O\n\nGo VB B-VP O\n"
)
MECAB = (
    "東京\t名詞,固有名詞,地域,一般,*,*,東京,トウキョウ,トーキョー\n"
    "行っ\t動詞,自立,*,*,五段,連用タ接続,行く,イッ,イッ\nEOS\n"
    ",\t名詞,サ変接続,*,*,*,*,*\nEOS\n"
)
UDPIPE_TABLE = (
    '"doc_id","sentence_id","sentence","token_id","token","lemma","xpos","head_token_id"\n'
    '"d",1,"NA wins","1","NA","NA","NNP","2"\n"d",1,"NA wins","2","wins",NA,NA,"0"\n'
)
CONLLU = "1\tRome\tRome\tPROPN\tNNP\t_\t0\troot\t_\tB-LOC\n2\tfell\tfall\tVERB\tVBD\t_\t1\tdep\t_\tO\n"
TAGGED_ROWS = "".join(f"Haus{index}\tNN\n" for index in range(30))


def read_text(tmp_path, text, **options):
    (tmp_path / "corpus.txt").write_text(text, encoding="utf-8")
    return benchkit.read_corpus(tmp_path / "corpus.txt", **options)


def get_columns(corpus, names):
    return {name: corpus.column(name).to_pylist() for name in names}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CONLL_2003, {"form": ["Pay", "#", "Rome", "Go"], "xpos": ["VB", "#", "NNP", "VB"], "line": [3, 4, 5, 9]}),
        ("De Art O\nstad N O\nGent N B-LOC\n", {"form": ["De", "stad", "Gent"], "xpos": ["Art", "N", "N"]}),
        ("La O\nCoruña B-LOC\ngana O\n", {"xpos": ["O", "B-LOC", "O"]}),
        ("Die d ART I-NC O\nHunde Hund NN I-NC O\nbellen bellen VVFIN I-VC O\n", {"xpos": ["ART", "NN", "VVFIN"]}),
        ("1\tHunde\tNN\n2\tbellen\tVVFIN\n\n1\tJa\tITJ\n", {"form": ["Hunde", "bellen", "Ja"]}),
        (
            "1\tAl\tAl\tNNP\tPERSON\t2\tnsubj\n2\twas\tbe\tVBD\tO\t0\tROOT\n",
            {"lemma": ["Al", "be"], "xpos": ["NNP", "VBD"], "deprel": ["nsubj", "ROOT"]},
        ),
        ("was\tVBD be 0.9\tNN was 0.1\nxy\tNN <unknown> 1.0\n", {"xpos": ["VBD", "NN"], "lemma": ["be", None]}),
        ("was\tVBD 0.9\tNN 0.1\nit\tPP 1.000000\n", {"xpos": ["VBD", "PP"]}),
        (MECAB, {"xpos": ["名詞-固有名詞-地域-一般", "動詞-自立", "名詞-サ変接続"], "lemma": ["東京", "行く", None]}),
        (UDPIPE_TABLE, {"form": ["NA", "wins"], "lemma": ["NA", None], "xpos": ["NNP", None]}),
        ("ART\tDie\tdie\nNN\tHunde\tHund\nVVFIN\tbellen\tbellen\n", {"xpos": ["ART", "NN", "VVFIN"]}),
        ("Wir fahren morgen in die USA\n", {"form": ["Wir", "fahren", "morgen", "in", "die", "USA"]}),
    ],
)
def test_layout_is_detected(tmp_path, text, expected):
    assert get_columns(read_text(tmp_path, text), expected) == expected


def test_boundary_markers_delimit_documents_and_sentences(tmp_path):
    assert read_text(tmp_path, CONLL_2003).document_of_sentence.tolist() == [0, 1]
    assert read_text(tmp_path, MECAB).lengths.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("text", "columns", "tags"),
    [
        (CONLL_2003, "xpos=4", ["O", "O", "B-LOC", "O"]),
        ("Rome\tNN\tNNP\nfell\tNNP\tNN\n", "xpos=3", ["NNP", "NN"]),
        ("x\tNNP\tRome\ny\tVBD\tfell\n", "form=3,xpos=2", ["NNP", "VBD"]),
        ("Vokabel\tKlasse\nRome\tNNP\nfell\tVBD\n", "form=Vokabel,xpos=Klasse", ["NNP", "VBD"]),
        ("Vokabel Klasse\nRome n\nfell v\n", "form=Vokabel,xpos=Klasse", ["n", "v"]),
        ("Titel\nKlasse;Vokabel\nNNP;Rome\nVBD;fell\n", "form=Vokabel,xpos=Klasse", ["NNP", "VBD"]),
        ("word,pos,ner\nRome,NNP,B-LOC\nfell,VBD,O\n", "xpos=ner", ["B-LOC", "O"]),
        ("word,pos,ner\nRome,NNP,B-LOC\nfell,VBD,O\n", "xpos=3", ["B-LOC", "O"]),
        ("Rome,NNP\nfell,VBD\n", "form=1,xpos=2", ["NNP", "VBD"]),
        (CONLLU, "xpos=10", ["B-LOC", "O"]),
        (CONLLU.replace("\n", "\tx\n"), "form=2,xpos=10", ["B-LOC", "O"]),
        ("# global.columns = ID FORM XPOS NER\n1\tRome\tNNP\tB-LOC\n", "xpos=NER", ["B-LOC"]),
    ],
)
def test_explicit_columns_are_read(tmp_path, text, columns, tags):
    corpus = read_text(tmp_path, text, columns=columns)
    assert corpus.column("xpos").to_pylist() == tags
    assert "Rome" in corpus.column("form").to_pylist()


@pytest.mark.parametrize(("header", "columns"), [([["A", "B"]], "form=B,xpos=A"), ([], "form=2,xpos=1")])
def test_explicit_columns_are_read_from_xlsx(tmp_path, header, columns):
    workbook = openpyxl.Workbook()
    for row in [*header, ["NNP", "Rome"], ["VBD", "fell"]]:
        workbook.active.append(row)
    workbook.save(tmp_path / "corpus.xlsx")
    corpus = benchkit.read_corpus(tmp_path / "corpus.xlsx", columns=columns)
    assert (corpus.by_sentence(), corpus.by_sentence("xpos")) == ([["Rome", "fell"]], [["NNP", "VBD"]])


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        (CONLL_2003, "xpos=5", "the last column is number 4"),
        (CONLLU, "xpos=11", "the last column is number 10"),
        (CONLLU, "xpos=ner", "no header row has the specified titles"),
        ("word,pos\nRome,NNP\n", "xpos=ner", "the header has only word, pos"),
        ("word,pos\nRome,NNP\n", "form=word,xpos=1", "also specified as form"),
        ("Rome\tNNP\n", "xpos=1", "Add form=NUMBER"),
        ("Rome\tNN\tNNP\nfell\tNNP\tNN\n", None, "--columns xpos=NUMBER"),
        ("word,pos,tag\nRome,NNP,NNP\n", None, "--columns xpos=TITLE"),
        (CONLL_2003 + "New York NNP B-NP B-LOC\n", None, "line 10: expected 4 space-separated columns, found 5"),
    ],
)
def test_invalid_or_ambiguous_columns_are_rejected(tmp_path, text, columns, message):
    with pytest.raises(benchkit.BenchkitError, match=message):
        read_text(tmp_path, text, columns=columns)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("".join(f"s1_{index}\tHaus\n" for index in range(9)), "line 1: .*numbers or IDs"),
        ("".join(f"k{index % 5}\tHaus{index}\n" for index in range(300)), "300 distinct tags but 5 distinct forms"),
        (f"Vokabel\tKlasse\n{TAGGED_ROWS}", "line 1: .*a header is among the words: 'Vokabel Klasse'"),
        (f"{TAGGED_ROWS}token\ttag\n{TAGGED_ROWS}".replace("tag\n", "class\n"), "line 31: .*a header"),
        (f"My first corpus\n{TAGGED_ROWS}", "line 1: .*a title"),
        ("<s>\tXY\nHaus\tNN\n</s>\tXY\n" * 5, "line 3: .*markup"),
    ],
)
def test_implausible_reading_is_rejected_unless_specified(tmp_path, text, message):
    with pytest.raises(benchkit.BenchkitError, match=f"(?s){message}.*--columns.*--format vertical"):
        read_text(tmp_path, text)
    for options in ({"format": "vertical"}, {"columns": "form=1,xpos=2"}):
        assert read_text(tmp_path, text, **options).n_words == text.count("\n")


@pytest.mark.parametrize("seed", range(10))
def test_permuted_columns_round_trip(tmp_path, seed):
    generator = random.Random(seed)
    forms = ["".join(generator.choices("aß€,;:'(東", k=generator.randint(1, 5))) for _ in range(40)]
    columns = {"form": forms, "xpos": generator.choices(["NN", "$,", "^"], k=40), "lemma": forms[::-1]}
    names = generator.sample(list(columns), 3)
    with (tmp_path / "corpus.txt").open("w", encoding="utf-8", newline="") as output:
        writer = csv.writer(output, delimiter=" \t,;"[seed % 4])
        writer.writerows([[f"my_{name}" for name in names], *zip(*map(columns.get, names), strict=True)])
    corpus = benchkit.read_corpus(tmp_path / "corpus.txt", columns=",".join(f"{name}=my_{name}" for name in names))
    assert get_columns(corpus, columns) == columns


def test_directory_reads_split_suffixes(tmp_path):
    (tmp_path / "corpus.train").write_text("Hunde\tNN\n")
    (tmp_path / "corpus.test").write_text("Katzen\tNN\n")
    assert benchkit.read_corpus(tmp_path).by_sentence() == [["Katzen"], ["Hunde"]]
