"""Helpers that load an adapter in the test process and check it on edge-case input."""

import pytest

import benchkit

EDGE_CASE_WORDS = [
    "New York",
    "10\u00a0000",
    "_",
    "#",
    "/",
    "a/b",
    "<utt>",
    "😀",
    "👩‍👩‍👧",
    "\0",
    "a\x01b",
    "\x1b",
    "\ud800",
    "x" * 10_000,
]
REFERENCE_SENTENCE = ["Anna", "geht", "zu", "dem", "Haus", "."]


def load_adapter(name, model_directory, language="de", /, **options):
    tool = benchkit.find_tool(name)
    for missing in filter(None, (requirement.describe_missing() for requirement in tool.requires)):
        pytest.skip(f"{tool.name} {missing}")
    parsed_options = tool.Options(**options)
    instance = tool.for_options(parsed_options)(model_directory, parsed_options, 0, language)
    instance.load()
    return instance


def assert_handles_edge_cases(tool, tag="NN", max_length=10_000):
    """Assert that each step returns one prediction per word, and that edge cases do not affect later sentences."""
    edge_cases = [sentence for token in EDGE_CASE_WORDS for sentence in ([token], ["Anna", token, "geht"])]
    sentences = [[], *edge_cases, [], (REFERENCE_SENTENCE * max_length)[:max_length], [], REFERENCE_SENTENCE, []]
    for step in (step for step in ("tag", "lemmatize", "parse") if hasattr(tool, step)):

        def run_step(batch, step=step):
            tags = [[tag] * len(sentence) for sentence in batch]
            return getattr(tool, step)(*([batch] if step == "tag" else [batch, tags]))

        predictions = run_step(sentences)
        assert list(map(len, predictions)) == list(map(len, sentences))
        assert predictions[-2] == run_step([REFERENCE_SENTENCE])[0]
        assert (run_step([]), run_step([[]])) == ([], [[]])
        if step == "parse":
            arcs = [(word_id, head, len(tree)) for tree in predictions for word_id, (head, _) in enumerate(tree, 1)]
            assert all(0 <= head <= length and head != word_id for word_id, head, length in arcs)
    if hasattr(tool, "segment"):
        texts = ["", " \n\n ", *(" ".join(sentence) for sentence in sentences)]
        joined_tokens = ["".join(token for sentence in text for token in sentence) for text in tool.segment(texts)]
        assert list(map(_strip_invisible_characters, joined_tokens)) == list(map(_strip_invisible_characters, texts))
        assert tool.segment([]) == []


def _strip_invisible_characters(text):
    return "".join(character for character in text if character.isprintable() and character not in " \ufffd")
