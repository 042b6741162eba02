"""``plugins check`` finds each kind of violation with a minimal input, and accepts conforming tools."""

import json
import os
import random
import time
import zlib
from itertools import chain, islice

import pytest
from samples import run_cli

import benchkit
from benchkit.conformance.samples import parse_plain_sentences

LEXICON = dict(chain(*parse_plain_sentences("de")))


def look_up_tags(words):
    return [LEXICON.get(word, "XY") for word in words]


def pad_or_truncate(tags, words):
    """Force ``tags`` to the length of ``words``, as a faulty adapter might."""
    return [*tags, *["XY"] * len(words)][: len(words)]


def create_tool_class(base=benchkit.Tagger, **attributes):
    return type("GeneratedTool", (base,), {"name": "generated", "__module__": "__main__", **attributes})


def collect_findings(tool, **options):
    return [(finding.kind, finding.input) for finding in benchkit.check_plugin(tool, **options)]


def hash_to_tag(*parts):
    return "ABC"[zlib.crc32(repr(parts).encode()) % 3]


def draw_random_tags(words):
    return [random.choice("AB") for _ in words]


def tag_with_quote_state(words):
    """Tag correctly, but change all predictions after a quotation mark."""
    return ["IN" if '"' in words[:index] else tag for index, tag in enumerate(look_up_tags(words))]


def alternate_tags(words):
    """Alternate two tags, with a phase that one token flips, which resembles a shift."""
    return ["AB"[(index + ("#" in words)) % 2] for index in range(len(words))]


@pytest.mark.parametrize(
    "function",
    [
        lambda words: [hash_to_tag(words, index) for index in range(len(words))],
        lambda words: [hash_to_tag(words[max(0, index - 2) : index + 3]) for index in range(len(words))],
        lambda words: [LEXICON.get(word) for word in words],
        lambda words: ["NN" if index else "ART" for index in range(len(words))],
        draw_random_tags,
        tag_with_quote_state,
        alternate_tags,
    ],
)
def test_context_sensitive_tagger_has_no_findings(function):
    assert benchkit.check_plugin(function) == []


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda words: look_up_tags(word for word in words if word != "<s>"), ("dropped", [["<s>"]])),
        (lambda words: look_up_tags("\0".join(words).replace("#\0", "#").split("\0")), ("merged", [["#", "kauft"]])),
        (lambda words: look_up_tags(chain(*(word.split("|") for word in words if word))), ("split", [["|"]])),
        (lambda words: [{"😀": "EMOJI"}.get(word, "NN") for word in words], ("tagset", [["😀"]])),
        (lambda words: [1 / 0 if word == "%%" else "NN" for word in words], ("failed", [["%%"]])),
        (lambda words: [(word, "NN", word) for word in words], ("malformed", [["Die"]])),
        (lambda words: os._exit(3) if "\\" in words else look_up_tags(words), ("failed", [["\\"]])),
    ],
)
def test_finding_has_a_minimal_input(function, expected):
    assert collect_findings(function, options={"tagset": "stts"})[0] == expected


@pytest.mark.parametrize(
    ("transform_words", "token", "expected_message"),
    [
        (lambda words: [part for word in words for part in word.split(" ")], "New York", "1 word too late"),
        (lambda words: [word for word in words if word != "<s>"], "<s>", "1 word too early"),
    ],
)
def test_shift_with_correct_length_is_detected(transform_words, token, expected_message):
    finding = benchkit.check_plugin(lambda words: pad_or_truncate(look_up_tags(transform_words(words)), words))[0]
    assert (finding.kind, finding.input[0][2]) == ("shifted", token)
    assert expected_message in finding.message
    assert len(finding.input[0]) < 15


def test_shift_is_detected_with_a_binary_tagset():
    def tag_by_capitalisation(words):
        return pad_or_truncate(["NN" if part.istitle() else "ADV" for word in words for part in word.split(" ")], words)

    assert collect_findings(tag_by_capitalisation)[0][0] == "shifted"


def test_constant_shift_is_detected():
    [finding] = benchkit.check_plugin(lambda words: pad_or_truncate(look_up_tags(["<bos>", *words]), words))
    assert (finding.kind, finding.message) == ("shifted", "all predictions are 1 word too late")


def test_shift_into_the_next_sentence_is_detected():
    def tag(self, sentences):
        tags = iter(look_up_tags(word for words in sentences for word in words or [""]))
        return [list(islice(tags, len(words))) for words in sentences]

    [(kind, (empty, _))] = collect_findings(create_tool_class(tag=tag))
    assert (kind, empty) == ("shifted", [])


def test_reordered_sentences_are_detected():
    def tag(self, sentences):
        order = sorted(sentences[:2]) if len(sentences) == 2 and all(sentences) else sentences
        return list(map(look_up_tags, order))

    assert "predictions of another" in benchkit.check_plugin(create_tool_class(tag=tag))[0].message


def test_dropped_empty_sentence_is_detected():
    tool = create_tool_class(tag=lambda self, sentences: [look_up_tags(words) for words in sentences if words])
    assert collect_findings(tool) == [("dropped", [[]])]


@pytest.mark.parametrize(("postprocess_tags", "length"), [(lambda tags, words: tags, 513), (pad_or_truncate, 612)])
def test_truncated_long_sentence_is_detected(postprocess_tags, length):
    [(kind, [words])] = collect_findings(lambda words: postprocess_tags(look_up_tags(words[:512]), words))
    assert (kind, len(words)) == ("dropped", length)


def test_hang_is_detected():
    def tag(self, sentences):
        while not sentences:
            time.sleep(1)
        return list(map(look_up_tags, sentences))

    [finding] = benchkit.check_plugin(create_tool_class(tag=tag), timeout=2)
    assert (finding.input, finding.message) == ([], "the call timed out after 2 s; increase --timeout")


def test_unrepeatable_output_is_detected():
    assert collect_findings(lambda words: [f"T{os.getpid()}"] * len(words)) == [("unrepeatable", [["Die"]])]


def create_trainable_tagger(train):
    return create_tool_class(
        benchkit.TrainableTagger,
        train=lambda self, words, tags: (self.folder / "tag").write_text(json.dumps(train(words, tags))),
        load=lambda self: setattr(self, "constant_tag", json.loads((self.folder / "tag").read_text())),
        tag=lambda self, sentences: [[self.constant_tag] * len(words) for words in sentences],
    )


def test_training_violations_are_detected():
    findings = benchkit.check_plugin(create_trainable_tagger(lambda words, tags: f"T{os.getpid()}"))
    assert [(finding.step, finding.kind) for finding in findings] == [("tag", "tagset"), ("train", "unrepeatable")]
    [training_finding] = benchkit.check_plugin(
        create_trainable_tagger(lambda words, tags: 1 / 0 if "<s>" in chain(*words) else "NN")
    )
    assert (training_finding.step, training_finding.kind, training_finding.input) == (
        "train",
        "failed",
        [["Die", "alte", "<s>", "kauft"]],
    )


def test_segment_nbest_lemmatize_and_parse_are_checked():
    class FaultyTool(benchkit.Segmenter, benchkit.Tagger, benchkit.Lemmatizer, benchkit.Parser):
        name = "faulty"

        def segment(self, texts):
            return [[text.replace("😀", "").split()] for text in texts]

        def tag(self, sentences):
            return list(map(look_up_tags, sentences))

        def tag_nbest(self, sentences, n):
            return [[[("XY", 0.1), (tag, 0.9)] for tag in tags] for tags in self.tag(sentences)]

        def lemmatize(self, sentences, tags):
            return [pad_or_truncate([word for word in words if word != "_"], words) for words in sentences]

        def parse(self, sentences, tags):
            return [[(min(index + 1, len(words)), "dep") for index in range(len(words))] for words in sentences]

    findings = benchkit.check_plugin(FaultyTool)
    assert [(finding.step, finding.kind) for finding in findings] == [
        ("segment", "dropped"),
        ("tag_nbest", "malformed"),
        ("lemmatize", "shifted"),
        ("parse", "shifted"),
    ]
    assert findings[0].input == ["😀"]


def test_cli_exits_with_status_1_on_findings(tmp_path):
    (tmp_path / "lossy.py").write_text("def tag(words):\n    return ['NN' for word in words if word != '#']\n")
    result = run_cli("plugins", "check", "lossy.py", "--option", "tagset=stts", cwd=tmp_path)
    assert result.returncode == 1, result.stderr
    expected = "lossy.tag(), dropped: returned 0 predictions for a sentence of length 1\n    input: [['#']]"
    assert expected in result.stdout


def test_load_failure_is_a_finding():
    [finding] = benchkit.check_plugin(create_tool_class(tag=lambda self, sentences: [], load=lambda self: 1 / 0))
    assert (finding.step, finding.kind) == ("load", "failed")
    assert "ZeroDivisionError" in finding.message
