"""Tests of hmm: its kernels against brute force, its predictions, edge cases and its model file."""

import json
import math
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import pydantic
import pytest

import benchkit
from benchkit_plugins.taggers.hmm import Hmm, HmmOptions, register_tools
from benchkit_plugins.taggers.hmm.context import estimate_context, pack_table
from benchkit_plugins.taggers.hmm.counts import BOUNDARY, count_trigrams
from benchkit_plugins.taggers.hmm.lexicon import estimate_lexicon
from benchkit_plugins.taggers.hmm.search import MARGIN, Context, Lattice, compute_posteriors, find_best_path
from benchkit_plugins.taggers.hmm.settings import DEFAULT_SETTINGS
from benchkit_plugins.taggers.hmm.smoothing import estimate_witten_bell

MODEL_FILE = "hmm.npz"

Train = Callable[..., Hmm]

CORPUS = [
    "the/D dog/N barked/V ./.",
    "the/D cat/N walked/V slowly/R ./.",
    "a/D bird/N jumped/V quickly/R ./.",
    "we/P can/M walk/V ./.",
    "they/P can/M jump/V ./.",
    "the/D can/N rusted/V ./.",
    "we/P liked/V a/D walk/N ./.",
    "we/P saw/V Anna/E ./.",
    "they/P saw/V Boris/E ./.",
    "they/P saw/V Clara/E ./.",
    "we/P saw/V 12/C ./.",
    "they/P saw/V 345/C ./.",
    "we/P saw/V badly/R ./.",
]


def parse_tagged_lines(lines: list[str]) -> tuple[list[list[str]], list[list[str]]]:
    """Return the words and the tags of ``lines`` of word/tag pairs."""
    pairs = [[pair.rpartition("/") for pair in line.split()] for line in lines]
    return [[word for word, _, _ in line] for line in pairs], [[tag for _, _, tag in line] for line in pairs]


@pytest.fixture
def train_tagger(tmp_path: Path) -> Train:
    def train_and_load(sentences: benchkit.Sentences, tags: benchkit.Sentences, **options: float) -> Hmm:
        Hmm(tmp_path).train(sentences, tags)
        tagger = Hmm(tmp_path, HmmOptions.model_validate(options))
        tagger.load()
        return tagger

    return train_and_load


@pytest.fixture
def tagger(train_tagger: Train) -> Hmm:
    return train_tagger(*parse_tagged_lines(CORPUS))


class RandomProblem:
    """A random lattice and context for the kernels, with a brute-force reference implementation."""

    STATE_COUNT = 70  # more than one block of bits
    ROW_COUNT = 9
    LENGTHS = np.array([3, 0, 1, 5, 2])

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.tables = [
            estimate_witten_bell(
                rng.integers(self.ROW_COUNT - 1, size=300),
                rng.integers(self.STATE_COUNT, size=300),
                rng.integers(1, 50, size=300),
                np.ones(300),
                self.ROW_COUNT,
                smoothing=0.01,
            )[0]
            for _ in range(3)
        ]
        square = (self.STATE_COUNT, self.STATE_COUNT)
        self.context = Context(
            rng.uniform(0.01, 1, square).astype(np.float32),
            rng.integers(self.ROW_COUNT, size=square, dtype=np.uint32),
            *(pack_table(table, self.STATE_COUNT) for table in self.tables),
        )
        columns = [[BOUNDARY]] * MARGIN
        self.spans = []
        for length in self.LENGTHS:
            self.spans.append(range(len(columns) - MARGIN, len(columns) + length + 1))
            columns += [list(1 + rng.permutation(self.STATE_COUNT - 1)[: rng.integers(1, 5)]) for _ in range(length)]
            columns += [[BOUNDARY]] * MARGIN
        tags = np.concatenate(columns).astype(np.uint32)
        self.lattice = Lattice(
            np.cumsum([0, *map(len, columns)]),
            tags,
            rng.integers(self.ROW_COUNT, size=len(tags), dtype=np.uint32),
            rng.uniform(0.1, 1, len(tags)).astype(np.float32),
        )
        # The final boundary pair has the same probability after every tag, as in an estimated model.
        self.context.histories[:, BOUNDARY] = self.ROW_COUNT - 1

    def enumerate_paths(self) -> list[dict[tuple[int, ...], float]]:
        """Return the probability of every candidate sequence of each sentence."""
        starts, tags, entries, weights = self.lattice
        shares = self.tables[0].to_dense(np.zeros(self.STATE_COUNT))
        left, right = (table.to_dense(np.ones(self.STATE_COUNT)) for table in self.tables[1:])

        def score_step(a: int, b: int, c: int) -> float:
            history = self.context.histories[tags[a], tags[b]]
            transition = (
                shares[history, tags[c]]
                + self.tables[0].backoff_weights[history] * self.context.bigrams[tags[b], tags[c]]
            )
            return float(transition * weights[c] * left[entries[c], tags[b]] * right[entries[b], tags[c]])

        return [
            {
                path[MARGIN:-1]: math.prod(map(score_step, path, path[1:], path[2:], strict=False))
                for path in product(*(range(starts[column], starts[column + 1]) for column in span))
            }
            for span in self.spans
        ]


@pytest.mark.parametrize("seed", range(20))
def test_best_path_matches_enumeration(seed: int) -> None:
    problem = RandomProblem(seed)
    expected = [candidate for paths in problem.enumerate_paths() for candidate in max(paths, key=paths.__getitem__)]
    actual = find_best_path(problem.lattice, problem.context, problem.LENGTHS, math.inf)
    assert actual.tolist() == problem.lattice.tags[expected].tolist()


@pytest.mark.parametrize("seed", range(20))
def test_posteriors_match_enumeration(seed: int) -> None:
    problem = RandomProblem(seed)
    expected = np.zeros(len(problem.lattice.tags))
    for paths in problem.enumerate_paths():
        for path, probability in paths.items():
            expected[list(path)] += probability / sum(paths.values())
    actual = compute_posteriors(problem.lattice, problem.context, problem.LENGTHS)
    is_word = problem.lattice.tags != BOUNDARY
    assert actual[is_word] == pytest.approx(expected[is_word], rel=1e-4)


def test_narrow_beam_prunes_some_best_paths() -> None:
    def find_paths(beam: float) -> list[list[int]]:
        return [
            find_best_path(problem.lattice, problem.context, problem.LENGTHS, beam).tolist()
            for problem in map(RandomProblem, range(5))
        ]

    assert find_paths(1.0) != find_paths(1e30) == find_paths(math.inf)


def test_witten_bell_takes_frequencies_from_totals_and_confidence_from_distinct_counts() -> None:
    table, cell = estimate_witten_bell(
        np.array([0, 0, 0]), np.array([2, 0, 2]), np.array([4, 2, 2]), np.ones(3), 2, 0.5
    )
    assert cell.tolist() == [1, 0, 1]
    retained_mass = 3 / (3 + 0.5 * 2)
    expected = [[retained_mass / 4, 1 - retained_mass, retained_mass * 3 / 4], [0, 1, 0]]
    assert table.to_dense(np.array([0.0, 1.0, 0.0])) == pytest.approx(np.array(expected))


def test_counts_match_reference_counter() -> None:
    sentences, tags = parse_tagged_lines([*CORPUS, "", CORPUS[0], CORPUS[0]])
    counts = count_trigrams(sentences, tags)
    names = ["", *counts.tags]
    rows = zip(counts.form, counts.previous, counts.tag, counts.following, counts.total, strict=True)
    assert {(counts.forms[w], names[a], names[b], names[c]): n for w, a, b, c, n in rows} == Counter(
        row
        for words, labels in zip(sentences, tags, strict=True)
        for row in zip(words, ["", *labels], labels, [*labels[1:], ""], strict=False)
    )
    assert counts.distinct.sum() == sum(len(line.split()) for line in CORPUS)


def test_transitions_sum_to_one() -> None:
    counts = count_trigrams(*parse_tagged_lines(CORPUS))
    context = estimate_context(counts, estimate_lexicon(counts, DEFAULT_SETTINGS, 16, 100)[1], DEFAULT_SETTINGS)
    trigrams = context.trigrams
    retained_mass = [shares.sum() for shares in np.split(trigrams.values[:-1], trigrams.ranks[1:, 0])]
    assert context.bigrams.sum(axis=1) == pytest.approx(1)
    assert retained_mass + trigrams.backoff_weights == pytest.approx(1)


@pytest.mark.parametrize(
    "line",
    [
        pytest.param("we/P can/M walk/V ./.", id="context: modal and verb"),
        pytest.param("the/D can/N liked/V a/D walk/N ./.", id="context: nouns"),
        pytest.param("we/P saw/V oddly/R ./.", id="suffix"),
        pytest.param("we/P saw/V Xerxes/E ./.", id="capital"),
        pytest.param("we/P saw/V Ωμέγα/E ./.", id="capital in another script"),
        pytest.param("we/P saw/V 9876/C ./.", id="shape"),
        pytest.param("The/D DOG/N barked/V ./.", id="case folding"),
    ],
)
def test_tag_uses_context_affixes_and_case(tagger: Hmm, line: str) -> None:
    sentences, tags = parse_tagged_lines([line])
    assert tagger.tag(sentences) == tags


def test_guesser_uses_prefixes(train_tagger: Train) -> None:
    tagger = train_tagger(*parse_tagged_lines(["#ab/H", "#cd/H", "#ef/H", "@ab/A", "@cd/A", "@ef/A"]))
    assert tagger.tag([["#xy"], ["@xy"]]) == [["H"], ["A"]]


def test_transitions_use_trigram_context(train_tagger: Train) -> None:
    lines = ["a/A x/X y/P", "b/B x/X y/Q"]
    assert train_tagger(*parse_tagged_lines(lines)).tag(parse_tagged_lines(lines)[0]) == parse_tagged_lines(lines)[1]


def test_emissions_depend_on_adjacent_tags(train_tagger: Train) -> None:
    lines = ["a/A y/P", "b/A y/Q", "y/P a/A", "y/Q b/A"]
    assert train_tagger(*parse_tagged_lines(lines)).tag(parse_tagged_lines(lines)[0]) == parse_tagged_lines(lines)[1]


def test_repeating_all_training_data_preserves_posteriors(train_tagger: Train) -> None:
    sentences = [["the", "Zork", "can", "glimmered", "7"]]
    original, repeated = (
        train_tagger(*parse_tagged_lines(CORPUS * copies)).tag_nbest(sentences, 5)[0] for copies in (1, 50)
    )
    assert [dict(word) for word in repeated] == [pytest.approx(dict(word)) for word in original]


@pytest.mark.parametrize("repeated_tag", ["A", "B"])
def test_repeating_a_sentence_increases_its_weight(train_tagger: Train, repeated_tag: str) -> None:
    assert train_tagger(*parse_tagged_lines(["x/A", "x/B", f"x/{repeated_tag}"])).tag([["x"]]) == [[repeated_tag]]


def test_nbest_is_a_sorted_distribution_truncated_to_n(tagger: Hmm) -> None:
    sentences = [["the", "zork", "can"], [], ["blip"]]
    all_candidates = tagger.tag_nbest(sentences, 100)
    assert list(map(len, all_candidates)) == [3, 0, 1]
    assert len(all_candidates[2][0]) > 2
    for word in all_candidates[0] + all_candidates[2]:
        probabilities = [probability for _, probability in word]
        assert probabilities == sorted(probabilities, reverse=True)
        assert sum(probabilities) == pytest.approx(1)
    assert tagger.tag_nbest(sentences, 2) == [[word[:2] for word in sentence] for sentence in all_candidates]


def test_nbest_rejects_n_below_one(tagger: Hmm) -> None:
    with pytest.raises(benchkit.BenchkitError, match="at least 1"):
        tagger.tag_nbest([["the"]], 0)


@pytest.mark.parametrize(("options", "width"), [({"max_tags": 3, "tag_beam": 1e300}, 3), ({"tag_beam": 1}, 1)])
def test_options_keep_only_the_best_candidates(train_tagger: Train, options: dict[str, float], width: int) -> None:
    [[word]] = train_tagger(*parse_tagged_lines(CORPUS), **options).tag_nbest([["dog"]], 100)
    assert len(word) == width
    assert "N" in dict(word)


@pytest.mark.parametrize("options", [{"beam": 0.5}, {"max_tags": 0}, {"max_tags": 101}, {"tag_beam": 0}])
def test_options_are_validated(options: dict[str, float]) -> None:
    with pytest.raises(pydantic.ValidationError):
        HmmOptions.model_validate(options)


def test_sentences_do_not_affect_each_other(tagger: Hmm) -> None:
    sentences = [["can", "walk"], [], ["Zork"], ["walk", "can", "blip"]]
    assert tagger.tag(sentences) == [tagger.tag([sentence])[0] for sentence in sentences]
    assert tagger.tag_nbest(sentences, 3) == [tagger.tag_nbest([sentence], 3)[0] for sentence in sentences]


@pytest.mark.parametrize("sentences", [[], [[]], [[], []]])
def test_empty_input_returns_empty_output(tagger: Hmm, sentences: list[list[str]]) -> None:
    assert tagger.tag(sentences) == tagger.tag_nbest(sentences, 2) == sentences


def test_words_and_tags_may_contain_any_character(train_tagger: Train) -> None:
    edge_case_words = [
        "",
        " ",
        "a b",
        "\0",
        "\0\0",
        "a\0",
        "a",
        "\n",
        "👩‍👩‍👧",
        "\ud800",
        "İ",
        "中文",
        "\U0010ffff",
        "x" * 10_000,
    ]
    sentences = [[word] for word in edge_case_words]
    tagger = train_tagger(sentences, sentences)
    assert tagger.tag(sentences) == sentences
    assert len(tagger.tag([[word + "?" for word in edge_case_words]])[0]) == len(edge_case_words)


def test_a_very_long_sentence_does_not_underflow(tagger: Hmm) -> None:
    sentence = ["the", "zork", "barked", "."] * 25_000
    expected = ["D", "N", "V", "."] * 25_000
    assert tagger.tag([sentence]) == [expected]
    assert [word[0][0] for word in tagger.tag_nbest([sentence], 1)[0]] == expected


@pytest.mark.parametrize("words", [["a"], [""], ["a", "B", "c"], ["a"] * 100])
def test_single_tag_tagset_is_supported(train_tagger: Train, words: list[str]) -> None:
    tagger = train_tagger([words], [["X"] * len(words)])
    assert tagger.tag([["a", "New", ""]]) == [["X"] * 3]
    assert tagger.tag_nbest([["new"]], 3) == [[[("X", pytest.approx(1))]]]


def test_large_tagset_is_supported(train_tagger: Train) -> None:
    rng = random.Random(0)
    word_ids = [rng.sample(range(1500), 10) for _ in range(1000)]
    sentences, tags = ([[f"{prefix}{n}" for n in row] for row in word_ids] for prefix in "wT")
    tagger = train_tagger(sentences, tags)
    assert tagger.tag(sentences[:50]) == tags[:50]
    assert len(tagger.tag_nbest([["unknown"]], 100)[0][0]) == tagger.options.max_tags


@pytest.mark.parametrize(
    ("sentences", "tags", "message"),
    [([], [], "at least one"), ([[]], [[]], "at least one"), ([["a", "b"]], [["X"]], "one tag for each word")],
)
def test_invalid_training_data_is_rejected(
    train_tagger: Train, sentences: list[list[str]], tags: list[list[str]], message: str
) -> None:
    with pytest.raises(benchkit.BenchkitError, match=message):
        train_tagger(sentences, tags)


def test_training_is_deterministic_across_processes_and_does_not_import_numba(tagger: Hmm, tmp_path: Path) -> None:
    script = f"""
import pathlib, sys
from benchkit_plugins.taggers.hmm import Hmm
assert "numpy" not in sys.modules
Hmm(pathlib.Path(sys.argv[1])).train(*{parse_tagged_lines(CORPUS)!r})
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "other"], check=True)
    assert (tmp_path / "other" / MODEL_FILE).read_bytes() == (tagger.folder / MODEL_FILE).read_bytes()


def test_a_missing_model_is_rejected(tmp_path: Path) -> None:
    with pytest.raises(benchkit.BenchkitError, match="no hmm model"):
        Hmm(tmp_path).load()


@pytest.mark.parametrize(
    "corrupt_bytes",
    [lambda data: b"", lambda data: b"text", lambda data: data[:-100], lambda data: data.replace(b"dog", b"dug")],
    ids=["empty", "not an archive", "truncated", "modified"],
)
def test_corrupt_model_file_is_rejected(tagger: Hmm, corrupt_bytes: Callable[[bytes], bytes]) -> None:
    path = tagger.folder / MODEL_FILE
    path.write_bytes(corrupt_bytes(path.read_bytes()))
    with pytest.raises(benchkit.BenchkitError, match="damaged"):
        tagger.load()


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"format": 0}, "has format 0"), ({"tags": ["D"]}, "damaged"), ({"forms": [1]}, "damaged")],
)
def test_invalid_header_is_rejected(tagger: Hmm, changes: dict[str, object], message: str) -> None:
    arrays = dict(np.load(tagger.folder / MODEL_FILE))
    header = json.dumps(json.loads(arrays["header"].tobytes()) | changes)
    np.savez(tagger.folder / MODEL_FILE, header=np.frombuffer(header.encode(), np.uint8), table=arrays["table"])
    with pytest.raises(benchkit.BenchkitError, match=message):
        tagger.load()


@pytest.mark.parametrize(("column", "value"), [*((column, -1) for column in range(6)), *((c, 999) for c in range(4))])
def test_out_of_range_values_are_rejected(tagger: Hmm, column: int, value: int) -> None:
    arrays = dict(np.load(tagger.folder / MODEL_FILE))
    arrays["table"][column, 0] = value
    np.savez(tagger.folder / MODEL_FILE, **arrays)
    with pytest.raises(benchkit.BenchkitError, match="damaged"):
        tagger.load()


def test_register_tools_registers_hmm() -> None:
    registered: list[type[benchkit.Tagger]] = []
    register_tools(registered.append)
    assert registered == [Hmm]
