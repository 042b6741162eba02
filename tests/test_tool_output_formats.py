"""The output of CoreNLP, MeCab, TreeTagger and TnT, Penn Treebank files, and Hugging Face data sets."""

import io
import json
import random

import pyarrow as pa
import pytest

import benchkit

SENTENCES = [
    [("Dogs", "NNS", "dog"), ("]", "-RRB-", "]"), ("--", ":", "--")],
    [("1 1/2", "CD", "1 1/2"), ("x=y", "NN", "x=y")],
]
MECAB_WORDS = [[("走ら", "動詞-自立", "走る"), ("名詞", "名詞-一般", "名詞")], [("。", "記号-句点", "。")]]
MECAB_ROWS = {
    "chasen": "{0}\tヨミ\t{2}\t{1}\t特殊・タ\t未然形\n",
    "unidic": "{0}\tヨミ\tヨミ\t{2}\t{1}\t\t\n",
    "unidic-lite": "{0}\tヨミ\tヨミ\t{2}\t{1}\t助動詞-タ\t終止形-一般\t0\n",
    "juman": "{0}\t{3},子音動詞ラ行,未然形,{2},よみ,代表表記:走る/はしる\n",
    "naist": "{0}\t{3},*,*,*,*,{2},ヨミ,ヨミ,,\n",
}


def format_corenlp_text(token_separator):
    token = "[Text={} CharacterOffsetBegin=0 CharacterOffsetEnd=1 PartOfSpeech={} Lemma={} NamedEntityTag=O]"
    return "Document: ID=a.txt (2 sentences, 5 tokens)\n" + "".join(
        f"\nSentence #{number} ({len(words)} tokens):\nThe text.\n\nTokens:\n"
        + token_separator.join(token.format(*word) for word in words)
        + "\n\nDependency Parse (enhanced plus plus dependencies):\nroot(ROOT-0, Dogs-1)\n"
        for number, words in enumerate(SENTENCES, 1)
    )


def format_corenlp_json(sentences, indent=None):
    keys = ("word", "pos", "lemma", "characterOffsetBegin")
    records = [{"tokens": [dict(zip(keys, (*word, 0), strict=True)) for word in words]} for words in sentences]
    return json.dumps({"sentences": records}, indent=indent) + "\n"


def format_corenlp_xml():
    token = "<token><word>{}</word><POS>{}</POS><lemma>{}</lemma></token>\n"
    tokens = ("".join(token.format(*word) for word in words) for words in SENTENCES)
    sentences = "".join(f"<sentence><tokens>{text}</tokens></sentence>" for text in tokens)
    coreference = "<coreference><mention><sentence>1</sentence></mention></coreference>"
    return f"<root><document><sentences>{sentences}</sentences>{coreference}</document></root>"


def format_mecab_output(row):
    return "".join(
        "".join(row.format(*word, word[1].replace("-", ",")) for word in words) + "EOS\n" for words in MECAB_WORDS
    )


SAMPLES = {
    "corenlp-text": (format_corenlp_text("\n"), SENTENCES),
    "corenlp-text-one-line": (format_corenlp_text(" "), SENTENCES),
    "corenlp-json": (format_corenlp_json(SENTENCES, 2), SENTENCES),
    "corenlp-json-lines": ("".join(format_corenlp_json([words]) for words in SENTENCES), SENTENCES),
    "corenlp-xml": (format_corenlp_xml(), SENTENCES),
    **{f"mecab-{name}": (format_mecab_output(row), MECAB_WORDS) for name, row in MECAB_ROWS.items()},
    "treetagger": (
        "Dogs\tNNS dog 0.9\tVVZ dog 0.1\nyip\tVVP <unknown> 1.000000\n",
        [[("Dogs", "NNS", "dog"), ("yip", "VVP", None)]],
    ),
    "tnt": (
        "%% lang=de\n50\tCARD\n%%\tXY\n\n%% a b\nja\tITJ\n",
        [[("50", "CARD", None), ("%%", "XY", None)], [("ja", "ITJ", None)]],
    ),
    "penn-pos": (
        "[ dogs/NNS ]\n\n[ that/WDT ]\nbark/VBP\n\n[ Title/NN ]\n\n\n[ Inc/NNP ./. ]\n\n[ It/PRP ]\n",
        [
            [("dogs", "NNS", None), ("that", "WDT", None), ("bark", "VBP", None)],
            [("Title", "NN", None)],
            [("Inc", "NNP", None), (".", ".", None)],
            [("It", "PRP", None)],
        ],
    ),
    "penn-trees": ("*x*  (C) 1995  *x*\n*x*x*x*\n\n( (S (UH Oh) ))\n", [[("Oh", "UH", None)]]),
    "conll-2003": (
        "-DOCSTART- -X- -X- O\n\nDogs NNS B-NP O\n# # I-NP O\n\nBonn NNP B-NP B-LOC\n",
        [[("Dogs", "NNS", None), ("#", "#", None)], [("Bonn", "NNP", None)]],
    ),
}


def list_words(corpus):
    columns = (corpus.by_sentence(name) for name in ("form", "xpos", "lemma"))
    return [list(zip(*sentence, strict=True)) for sentence in zip(*columns, strict=True)]


def read_text(text):
    return benchkit.read_corpus(io.StringIO(text))


def build_labelled_table():
    features = {"pos_tags": {"feature": {"names": ["NN", "VVFIN"], "_type": "ClassLabel"}, "_type": "List"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    return pa.table({"tokens": [["Hunde", "bellen"]], "pos_tags": [[0, 1]]}, metadata=metadata)


@pytest.mark.parametrize("name", SAMPLES)
def test_output_is_detected_and_read(name):
    text, expected = SAMPLES[name]
    assert list_words(read_text(text)) == expected
    assert list_words(read_text(text.replace("\n", "  \n"))) == expected
    assert list_words(read_text("\ufeff" + text.replace("\n", "\r\n"))) == expected


@pytest.mark.parametrize("name", SAMPLES)
def test_mutated_output_gives_a_consistent_corpus_or_a_benchkit_error(name):
    generator, text = random.Random(0), SAMPLES[name][0]
    for _ in range(40):
        start = generator.randrange(len(text))
        end = start + generator.choice([0, 1, 1, 5, 40, len(text)])
        try:
            corpus = read_text(text[:start] + generator.choice(["", *'<>"\t\n ,#0[]{ä']) + text[end:])
        except benchkit.BenchkitError:
            continue
        assert corpus.lengths.min() > 0
        assert corpus.lengths.sum() == len(corpus.words)
        assert all(corpus.column("form").to_pylist())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_corenlp_text("\n").replace("[Text=x=y", ""), "line 14: the header states 2 tokens, but 1 follow"),
        (format_corenlp_json(SENTENCES)[:-5], "not valid JSON"),
        (format_corenlp_json(SENTENCES).replace('"Dogs"', "7"), "not CoreNLP's JSON"),
        ('<!DOCTYPE x [<!ENTITY a "b">]>' + format_corenlp_xml(), "an XML entity is declared"),
        (f"```json\n{format_corenlp_json(SENTENCES, 2)}```\n", "not valid JSON"),
        ("( (S (NP-SBJ The old dog)\n  (VP barks\n  (PP at\n  (NP cats)))\n .))\n", "these are trees"),
    ],
    ids=["truncated-text", "truncated-json", "number-as-word", "entity", "code-fence", "trees-without-tags"],
)
def test_invalid_output_is_rejected(text, message):
    with pytest.raises(benchkit.BenchkitError, match=message):
        read_text(text)


def test_arrow_stream_and_table_have_label_names(tmp_path):
    table, path = build_labelled_table(), tmp_path / "data-00000-of-00001.arrow"
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table)
    (tmp_path / "dataset_info.json").write_text("{}")
    for source in (tmp_path, table):
        assert benchkit.read_corpus(source).by_sentence("xpos") == [["NN", "VVFIN"]]
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(benchkit.BenchkitError, match="not a valid Arrow stream"):
        benchkit.read_corpus(tmp_path)


def test_multiword_token_rows_of_ud_records_are_not_words():
    records = [
        {"tokens": ["zum", "zu", "dem"], "upos": ["_", "ADP", "DET"], "head": ["None", "0", "1"]},
        {"tokens": ["ja"], "upos": ["INTJ"], "head": ["None"]},
    ]
    assert benchkit.read_corpus(records).by_sentence() == [["zu", "dem"], ["ja"]]


def test_line_break_tokens_are_skipped_and_underscore_is_no_lemma():
    corpus = read_text(
        json.dumps({"tokens": ["a", "\n\n", "_"], "lemmas": ["_", "\n\n", "_"], "pos": ["DT", "_SP", "SYM"]})
    )
    assert (list_words(corpus), corpus.whitespace_word_count) == ([[("a", "DT", None), ("_", "SYM", "_")]], 1)


def test_explicit_corenlp_format_reads_json_without_offsets(tmp_path):
    (path := tmp_path / "output.json").write_text('{"sentences": [{"tokens": [{"word": "Go", "pos": "VB"}]}]}')
    corpus = benchkit.read_corpus(path, format="corenlp")
    assert (corpus.by_sentence(), corpus.by_sentence("xpos")) == ([["Go"]], [["VB"]])
