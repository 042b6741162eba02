"""Tagging files and pipes: input formats, preserved columns and error handling."""

import gzip
import io
import os
import re
import subprocess
import sys
import tracemalloc

import conllu as conllu_library
import pytest
from samples import GERMAN, make_word_tagger, run_cli, write_conllu_text, write_vertical
from somajo import SoMaJo

import benchkit
from benchkit.corpus import chunking, stream
from benchkit.corpus.columns import Corpus
from benchkit.corpus.formats.conllu import ConlluFormat
from benchkit.corpus.formats.line_based import LineBasedFormat
from benchkit.corpus.readers import lines, raw_text

CONLLU_TEMPLATE = """\
# newdoc id = d
# text = Anna läuft zum Haus.
#odd comment
1\tAnna\tAnna\tPROPN\t{}\tCase=Nom\t2\tnsubj\t2:nsubj\tZ=1|A=2
2\tläuft\tlaufen\tVERB\t{}\t_\t0\troot\t0:root\t_
2.1\tgeht\tgehen\tVERB\tVVFIN\t_\t_\t_\t2:conj\t_
3-4\tzum\t_\t_\t_\tTypo=Yes\t_\t_\t_\tX=y
3\tzu\tzu\tADP\t{}\t_\t5\tcase\t5:case\t_
4\tdem\tder\tDET\t{}\t_\t5\tdet\t5:det\t_
5\tHaus\tHaus\tNOUN\t{}\t_\t2\tobl\t2:obl\tSpaceAfter=No
6\t.\t.\tPUNCT\t{}\t_\t2\tpunct\t2:punct\t_

"""
UNTAGGED, TAGGED = (
    CONLLU_TEMPLATE.format("old", *"_____"),
    CONLLU_TEMPLATE.format("NE", "VVFIN", "APPR", "ART", "NN", "$."),
)
MODEL_LABELLED_LINE = "# labels = model-labelled\n"
PARTLY_PREDICTED_LINES = f"{MODEL_LABELLED_LINE}# labels_predicted = xpos\n"
TAGGED = TAGGED.replace("#odd comment\n", f"#odd comment\n{PARTLY_PREDICTED_LINES}")
RAW_TEXT = (
    "Anna läuft zum Haus, z.B. heute (oder?) : ) Die Katze\nschläft im Garten.\n\nAlle Kinder haben #keine Zeit!\n"
)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    benchkit.train("baseline", write_vertical(directory / "train.tsv", GERMAN), out=directory / "joined")
    benchkit.train("baseline", directory / "train.tsv", out=directory / "split", contractions="split")
    benchkit.train("hmm", "starter", out=directory / "hmm")
    return directory


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(lines, "_CHUNK_BYTES", 100)
    monkeypatch.setattr(LineBasedFormat, "block_characters", 300)
    monkeypatch.setattr(ConlluFormat, "block_characters", 300)


def tag_text(model, text, **options):
    out = io.BytesIO()
    benchkit.tag(model, io.BytesIO(text if isinstance(text, bytes) else text.encode()), out=out, **options)
    return out.getvalue().decode()


def parse_column(output, name="form"):
    sentences = conllu_library.parse(output)
    return [[word[name] for word in sentence if isinstance(word["id"], int)] for sentence in sentences]


@pytest.mark.parametrize("model", ["joined", "split"])
def test_conllu_output_preserves_all_other_columns(models, model, small_blocks):
    assert tag_text(models / model, UNTAGGED * 9) == TAGGED * 9


@pytest.mark.parametrize("text", [UNTAGGED, RAW_TEXT, "Anna wartet .\nDie Katze schläft .\n", "Anna\nwartet\n\nHaus\n"])
def test_bom_crlf_utf16_and_gzip_do_not_affect_the_output(models, tmp_path, text):
    expected_output = tag_text(models / "joined", text)
    assert tag_text(models / "joined", "\ufeff" + text.rstrip().replace("\n", "\r\n")) == expected_output
    assert tag_text(models / "joined", text.encode("utf-16"), encoding="utf-16") == expected_output
    (tmp_path / "stdin.gz").write_bytes(gzip.compress(f"{text}\n\n".encode()))
    benchkit.tag(models / "joined", tmp_path / "stdin.gz", out=tmp_path / "out")
    assert (tmp_path / "out").read_text(encoding="utf-8") == expected_output


@pytest.mark.parametrize("end", ["", "\n", "\n\n\t\t\n \n"])
def test_trailing_empty_columns_are_preserved(models, end):
    text = "1\tHaus" + "\t" * 8 + end
    assert tag_text(models / "joined", text) == MODEL_LABELLED_LINE + "1\tHaus\t\t\tNN\t\t\t\t\t\n\n"
    assert re.fullmatch(
        MODEL_LABELLED_LINE + r"1\tHaus\t{3}NN\t{5}Tag1=NN\|Prob1=[\d.]+\n\n", tag_text(models / "hmm", text, nbest=1)
    )


def test_loaded_tagger_applies_nfc_validates_language_and_accepts_file_iterables(models, tmp_path):
    (tmp_path / "a.txt").write_text("Anna wartet .", encoding="utf-8")
    with benchkit.load_tagger(models / "joined") as loaded_tagger:
        assert loaded_tagger.tag([["schla\u0308ft"]]) == [["VVFIN"]]
        assert benchkit.tag(loaded_tagger, tmp_path.glob("*.txt"), out=io.BytesIO()) == 3
        with pytest.raises(benchkit.BenchkitError, match="for the language 'de', not 'en'"):
            tag_text(loaded_tagger, RAW_TEXT, language="en")


def test_raw_text_segmentation_matches_somajo(models):
    output = tag_text(models / "joined", RAW_TEXT)
    expected = list(SoMaJo("de_CMC").tokenize_text(RAW_TEXT.split("\n\n")))
    assert parse_column(output) == [[token.text for token in sentence] for sentence in expected]
    assert parse_column(output, "xpos")[0][:3] == ["NE", "VVFIN", "APPRART"]
    last_sentence = conllu_library.parse(output)[-1]
    assert (last_sentence.metadata["text"], last_sentence[-2]["misc"]) == (
        "Alle Kinder haben #keine Zeit!",
        {"SpaceAfter": "No"},
    )
    assert output.count("# newpar") == 2
    assert r"OriginalSpelling=:\s)" in output


@pytest.mark.parametrize("model", ["joined", "split"])
def test_output_with_a_dummy_tree_passes_the_ud_validator(models, tmp_path, model):
    from udtools.validator import Validator

    sentences = conllu_library.parse(tag_text(models / model, RAW_TEXT + "\nEr ist im."))
    for sentence in sentences:
        for word in sentence.filter(id=lambda number: isinstance(number, int)):
            word.update(upos="X", head=int(word["id"] > 1), deprel="dep" if word["id"] > 1 else "root")
    (path := tmp_path / "out.conllu").write_text(
        "".join(sentence.serialize() for sentence in sentences), encoding="utf-8"
    )
    messages = io.StringIO()
    assert Validator(lang="ud", level=2, output=messages).validate_files([str(path)]).passed(), messages.getvalue()
    assert ("3-4\tzum" in path.read_text(encoding="utf-8")) == (model == "split")


def test_long_paragraph_segmentation_matches_somajo(models, monkeypatch):
    text = "Die Katze schläft, wie immer. Anna wartet (lange) darauf! " * 400
    assert len(text) > 2 * raw_text._MAX_BUFFER_CHARACTERS
    assert parse_column(tag_text(models / "joined", text)) == [
        [token.text for token in sentence] for sentence in SoMaJo("de_CMC").tokenize_text([text])
    ]


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("Hallo!", {}, ["Hallo !"]),
        ("Die USA sind groß.", {}, ["Die USA sind groß ."]),
        ("na du\nwie gehts, Anna\n", {}, ["na du", "wie gehts , Anna"]),
        ("na du\nda\n", {"format": "raw"}, ["na du da"]),
        ("Er sagt's , a.b . Gut .\n# 1 !\n", {}, ["Er sagt's , a.b . Gut .", "# 1 !"]),
        ("a, b", {"format": "tokenised"}, ["a, b"]),
        ("Anna\tXY\nim\tXY\n\nHaus\tXY\n", {}, ["Anna im", "Haus"]),
        ("Anna/XY wartet/XY ./$.\n", {}, ["Anna wartet ."]),
        ("sentence,word\n1,Anna\n2,Haus\n", {}, ["Anna", "Haus"]),
        ("@anna_b @paul_x danke!\n", {}, ["@anna_b @paul_x danke !"]),
        ("https://a.de/x https://b.de/y toll\n", {}, ["https://a.de/x https://b.de/y toll"]),
        ("@anna_XY #da_XY\n", {}, ["@anna #da"]),
        ("", {}, []),
    ],
)
def test_input_format_determines_tokenisation(models, text, options, words):
    assert parse_column(tag_text(models / "joined", text, **options)) == [sentence.split() for sentence in words]


@pytest.mark.parametrize("text", ["NE\tAnna\nVVFIN\twartet\n", "71\tGuten Morgen!\n72\tGute Nacht!\n"])
def test_first_column_without_words_is_rejected(models, text):
    with pytest.raises(benchkit.BenchkitError, match="first column holds no words"):
        tag_text(models / "joined", text)


def test_input_tokens_are_preserved_for_a_model_that_splits_contractions(models):
    output = tag_text(models / "split", "Im Garten .\n")
    assert (parse_column(output), parse_column(output, "xpos")[0][1:]) == ([["Im", "Garten", "."]], ["NN", "$."])
    assert parse_column(tag_text(models / "split", "zum Haus im Garten ."), "xpos") == [
        ["APPRART", "NN", "APPRART", "NN", "$."]
    ]


def test_unsupported_language_requires_tokenised_text(tmp_path):
    benchkit.train("baseline", write_vertical(tmp_path / "fi.tsv", ["talo/N on/V"]), out=tmp_path / "fi", language="fi")
    assert parse_column(tag_text(tmp_path / "fi", "on talo"), "xpos") == [["V", "N"]]
    with pytest.raises(benchkit.BenchkitError, match="no rules for 'fi'"):
        tag_text(tmp_path / "fi", "Talo on, kyllä.")


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"Wort{n} und so , ja .\n" for n in range(99)),
        "".join(f"w{n}/NN\nist/VAFIN\n\n" for n in range(99)),
        "tag\tword\n" + "".join(f"NN\tw{n}\nVAFIN\tist\n\n" for n in range(99)).replace("\n\n", "\n</s>\n<s>\n"),
        "<body>\n"
        + "".join(f'<text id="{n}">\n' + "<s>\nR&amp;D\tNN\n\nist\tVAFIN\n</s>\n" * 20 + "</text>\n" for n in range(5))
        + "</body>\n",
        "# global.columns = FORM XPOS NER\n" + "".join(f"w{n}\t_\tO\nist\t_\tO\n\n" for n in range(99)),
    ],
    ids=["tokenised", "slashed", "header", "xml", "plus"],
)
def test_block_size_does_not_affect_the_output(models, tmp_path, text, request):
    (path := tmp_path / "text").write_text(text)
    single_block_output = tag_text(models / "joined", text)
    request.getfixturevalue("small_blocks")
    blocks = [block.corpus for block in stream.TextReader("de").read_blocks(path)]
    assert len(blocks) > 3
    for name in ("form", "line"):
        assert Corpus.concat(blocks).by_sentence(name) == benchkit.read_corpus(path).by_sentence(name)
    assert tag_text(models / "joined", text) == single_block_output


def test_streaming_uses_constant_memory_and_has_no_file_size_limit(models, tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_FILE_BYTES", 1000)
    monkeypatch.setattr(ConlluFormat, "block_characters", 2**17)
    peaks = []
    for copy_count in (5_000, 20_000):
        (tmp_path / "in").write_text(UNTAGGED * copy_count, encoding="utf-8")
        tracemalloc.start()
        assert benchkit.tag(models / "joined", tmp_path / "in", out=tmp_path / "out", overwrite=True) == 6 * copy_count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_overlong_sentence_is_rejected(models, small_blocks, monkeypatch):
    monkeypatch.setattr(chunking, "MAX_SENTENCE_WORDS", 100)
    with pytest.raises(benchkit.BenchkitError, match="line 3: the sentence that starts here"):
        tag_text(models / "joined", "a\n\n" + "b\n" * 1000)


def test_nbest_tags_replace_existing_misc_entries(models):
    output = tag_text(models / "hmm", tag_text(models / "hmm", UNTAGGED, nbest=3), nbest=2)
    with benchkit.load_tagger(models / "hmm") as loaded_tagger:
        [expected] = loaded_tagger.tag_nbest([["Anna", "läuft", "zum", "Haus", "."]], 2)
    [misc], [tags] = parse_column(output, "misc"), parse_column(output, "xpos")
    entries = {
        f"{key}{rank}": value
        for rank, (tag, probability) in enumerate(expected[0], 1)
        for key, value in (("Tag", tag), ("Prob", f"{probability:.4f}"))
    }
    assert misc[0] == {"Z": "1", "A": "2", **entries}
    assert tags == [word_misc["Tag1"] for word_misc in misc]
    assert tags[2:4] == ["APPR", "ART"]
    with pytest.raises(benchkit.BenchkitError, match="gives no n-best"):
        tag_text(models / "joined", UNTAGGED, nbest=2)


def test_plugin_overwrites_all_columns_of_its_levels():
    prediction = benchkit.Word("X", "NOUN", "lemma")
    tool = make_word_tagger(
        "rich", lambda word: None if word == "Anna" else prediction, levels=("xpos", "upos", "lemma")
    )
    output = tag_text(tool, UNTAGGED)
    assert "1\tAnna\t_\t_\t_\tCase=Nom\t" in output
    assert "2\tläuft\tlemma\tNOUN\tX\t_\t" in output


def test_hanta_receives_joined_contractions():
    pytest.importorskip("HanTa")
    assert parse_column(tag_text("hanta", UNTAGGED), "xpos")[0][2:5] == ["APPR", "ART", "NN"]


def test_tool_state_persists_across_blocks_and_options_apply(small_blocks):
    class CallCountingTagger(benchkit.Tagger):
        name, calls = "counting", 0

        class Options(benchkit.Options):
            prefix: str = ""

        def tag(self, sentences):
            self.calls += 1
            return [[f"{self.options.prefix}{self.calls}"] * len(sentence) for sentence in sentences]

    tags = parse_column(tag_text(CallCountingTagger, "a b .\n" * 200, options={"prefix": "T"}), "xpos")
    assert (tags[0][0], tags[-1][0]) == ("T1", "T4")


def test_input_error_preserves_the_target_and_writes_partial_output(models, tmp_path, small_blocks):
    (source := tmp_path / "in.conllu").write_text(UNTAGGED * 9 + "1\tcut\n\n" + UNTAGGED, encoding="utf-8")
    (out := tmp_path / "out").write_text("earlier")
    with pytest.raises(benchkit.BenchkitError, match=r"(?s)in\.conllu, line 109: expected 10.*54 words.*out\.partial"):
        benchkit.tag(models / "joined", source, out=out, overwrite=True)
    assert (out.read_text(), (tmp_path / "out.partial").read_text(encoding="utf-8")) == ("earlier", TAGGED * 9)


def test_decoding_error_preserves_streamed_output(models):
    out, text = io.BytesIO(), (UNTAGGED * 4000).encode() + b"# caf\xe9\n"
    with pytest.raises(benchkit.BenchkitError, match=r"(?s)line 48001: byte E9.*are tagged and written"):
        benchkit.tag(models / "joined", io.BytesIO(text), out=out)
    assert out.getvalue().decode() == TAGGED * (copy_count := out.getvalue().count(b"newdoc"))
    assert copy_count > 3600


def test_output_never_replaces_an_input_and_requires_overwrite(models, tmp_path):
    source, other_file = (
        write_conllu_text(tmp_path / "in.conllu", "1 Anna"),
        write_conllu_text(tmp_path / "other", "1 Anna"),
    )
    with pytest.raises(benchkit.BenchkitError, match="is also an input"):
        benchkit.tag(models / "joined", tmp_path, out=source, overwrite=True)
    with source.open("ab") as append_stream, pytest.raises(benchkit.BenchkitError, match="is also an input"):
        benchkit.tag(models / "joined", source, out=append_stream)
    with pytest.raises(benchkit.BenchkitError, match="add --overwrite"):
        benchkit.tag(models / "joined", source, out=other_file)
    assert source.read_text() == other_file.read_text()


@pytest.mark.parametrize(
    ("model", "expected_message"),
    [
        ("hmm", "has to be trained first"),
        ("somajo", "is not a tagger"),
        ("my-modle", "no directory or plugin"),
        (make_word_tagger("raising", lambda word: 1 / 0), "raised ZeroDivisionError"),
        (make_word_tagger("numbers", len), "malformed"),
    ],
)
def test_unusable_tagger_is_rejected(model, expected_message):
    with pytest.raises(benchkit.BenchkitError, match=expected_message):
        tag_text(model, UNTAGGED)


@pytest.mark.parametrize("sentences", ["Anna wartet", ["Anna", "wartet"], [["Anna", None]], [["Anna", ""]]])
def test_malformed_sentences_are_rejected(models, sentences):
    with (
        benchkit.load_tagger(models / "joined") as loaded_tagger,
        pytest.raises(benchkit.BenchkitError, match="lists of"),
    ):
        loaded_tagger.tag(sentences)


def test_tool_stdout_is_redirected_to_stderr(tmp_path, monkeypatch):
    (tmp_path / "loud.py").write_text(
        "import os, benchkit\n"
        "class Loud(benchkit.Tagger):\n"
        "    name = 'loud'\n"
        "    def tag(self, sentences):\n"
        "        print('noise'); os.write(1, b'more noise')\n"
        "        return [['X'] * len(sentence) for sentence in sentences]\n"
        "register_tools = benchkit.hookimpl(lambda register: register(Loud))\n"
    )
    (metadata := tmp_path / "loud-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: loud\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[benchkit]\nloud = loud\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    (tmp_path / "in").write_text(UNTAGGED, encoding="utf-8")
    result = run_cli("tag", "loud", "in", cwd=tmp_path)
    expected = CONLLU_TEMPLATE.format(*"XXXXXX").replace("#odd comment\n", f"#odd comment\n{PARTLY_PREDICTED_LINES}")
    assert (result.returncode, result.stdout, result.stderr.count("noise")) == (0, expected, 2)


def test_closed_pipe_exits_with_status_141(models, tmp_path):
    (tmp_path / "in").write_text(UNTAGGED * 10_000, encoding="utf-8")
    command, pipe = [sys.executable, "-m", "benchkit", "tag", "joined"], subprocess.PIPE
    with (
        (tmp_path / "in").open("rb") as source,
        subprocess.Popen(command, cwd=models, stdin=source, stdout=pipe, stderr=pipe) as process,
    ):
        assert process.stdout.read(len(TAGGED.encode())).decode() == TAGGED
        process.stdout.close()
        assert (process.stderr.read().strip(), process.wait()) == (b"stdin: read as CoNLL-U", 141)
