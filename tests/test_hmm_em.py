"""Tests of hmm-em: its kernels against brute force and NLTK, its initialisation, input files and model file."""

import gc
import math
import re
import tracemalloc
from itertools import chain, pairwise, product
from pathlib import Path

import numpy as np
import pydantic
import pytest
from samples import find_score_row

import benchkit
from benchkit_plugins.taggers.hmm_em import HmmEm, HmmEmOptions
from benchkit_plugins.taggers.hmm_em.biases import read_biases
from benchkit_plugins.taggers.hmm_em.classes import AmbiguityClasses
from benchkit_plugins.taggers.hmm_em.kernels import HmmParameters, run_forward_backward, run_viterbi
from benchkit_plugins.taggers.hmm_em.lexicon import read_lexicon
from benchkit_plugins.taggers.hmm_em.model import Model
from benchkit_plugins.taggers.hmm_em.training import run_baum_welch

ROOT = Path(__file__).parents[1]
STTS_BIASES = ROOT / "gold" / "biases" / "stts.toml"
STARTS = {"counts": {}, "none": {"start": "none"}, "biases": {"start": "biases", "biases": STTS_BIASES}}
TRAIN, TEST = (
    tuple(map(benchkit.read_corpus(name).by_sentence, ("form", "xpos"))) for name in ("starter:train", "starter:test")
)
SMALL_CORPUS = [["the", "can", "rusts"], ["we", "can", "go"]], [["D", "N", "V"], ["P", "M", "V"]]
LEXICON = "the\tD\ncan\tN M\nNew York\tN\n#\tN\ngrößer\tV\n"


@pytest.fixture
def train_tagger(tmp_path):
    def train_and_load(data, unlabelled=(), **options):
        tagger = HmmEm(tmp_path / "model", HmmEmOptions(**options))
        tagger.unlabelled = unlabelled
        tagger.train(*data)
        tagger = HmmEm(tagger.folder, tagger.options)
        tagger.load()
        return tagger

    return train_and_load


@pytest.fixture
def write_file(tmp_path):
    def write_content(content, name="lexicon.tsv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write_content


def compute_accuracy(tagger):
    return np.mean(np.array(list(chain(*tagger.tag(TEST[0])))) == list(chain(*TEST[1])))


def create_random_problem(seed):
    """Return a model, its dense emission matrix (state, class), and a text that contains every class."""
    rng = np.random.default_rng(seed)
    members = [[0], [1], [1, 2], [2, 3], [1, 2, 3], [3]]
    dense = np.zeros((4, len(members)))
    for symbol, states in enumerate(members):
        dense[states, symbol] = rng.uniform(0.1, 1, len(states))
    dense /= dense.sum(axis=1, keepdims=True)
    symbols, states = np.nonzero(dense.T)
    starts = np.cumsum([0, *map(len, members)])
    hmm = HmmParameters(starts, states.copy(), dense[states, symbols], rng.dirichlet(np.ones(4), 4))
    text = [0, *rng.permutation(5) + 1, 0, *rng.integers(1, 6, 1), 0, *rng.integers(1, 6, 3), 0]
    return hmm, dense, np.array(text, np.uint32)


@pytest.mark.parametrize("seed", range(8))
def test_the_kernels_agree_with_brute_force(seed):
    hmm, dense, text = create_random_problem(seed)
    paths = {
        path: math.prod(hmm.transitions[pair] for pair in pairwise(path)) * dense[path, text].prod()
        for path in product(*(np.flatnonzero(dense[:, symbol]) for symbol in text))
    }
    total = sum(paths.values())
    posteriors, emission_counts, transition_counts = np.zeros((len(text), 4)), np.zeros_like(dense), np.zeros((4, 4))
    for path, probability in paths.items():
        posteriors[range(1, len(text)), path[1:]] += probability / total
        np.add.at(emission_counts, (path[1:], text[1:]), probability / total)
        np.add.at(transition_counts, (path[:-1], path[1:]), probability / total)

    actual = np.zeros_like(hmm.emissions), np.zeros_like(transition_counts), np.zeros_like(posteriors)
    assert run_forward_backward(hmm, text, *actual) == pytest.approx(math.log(total))
    for array, expected in zip(actual, (emission_counts.T[dense.T > 0], transition_counts, posteriors), strict=True):
        assert array == pytest.approx(expected)

    best_path = np.zeros(len(text), np.int64)
    run_viterbi(hmm._replace(emissions=np.log(hmm.emissions), transitions=np.log(hmm.transitions)), text, best_path)
    assert paths[tuple(best_path)] == pytest.approx(max(paths.values()), rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", range(3))
def test_baum_welch_agrees_with_nltk(seed):
    from nltk.probability import DictionaryConditionalProbDist, DictionaryProbDist
    from nltk.tag.hmm import HiddenMarkovModelTagger, HiddenMarkovModelTrainer

    def build_distribution(table):
        return DictionaryConditionalProbDist({i: DictionaryProbDist(dict(enumerate(p))) for i, p in enumerate(table)})

    hmm, dense, text = create_random_problem(seed)
    states, symbols, sequence = list(range(4)), list(range(6)), [(symbol, None) for symbol in text.tolist()]
    reference = HiddenMarkovModelTagger(
        symbols, states, build_distribution(hmm.transitions), build_distribution(dense), DictionaryProbDist({0: 1})
    )
    initial_probability = reference.probability(sequence)
    reference = HiddenMarkovModelTrainer(states, symbols).train_unsupervised(
        [sequence], model=reference, max_iterations=2
    )

    actual, likelihoods = run_baum_welch(hmm, [text], iterations=2, step=1)
    assert [likelihoods[0], likelihoods[-1]] == pytest.approx(
        np.log([initial_probability, reference.probability(sequence)]), rel=1e-4
    )
    expected = np.array([[reference._transitions[i].prob(j) for j in states] for i in states])
    assert actual.transitions == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("step", [None, 1])
@pytest.mark.parametrize("start", STARTS)
def test_likelihood_increases_monotonically(train_tagger, start, step):
    likelihoods = Model.from_directory(
        train_tagger(TRAIN, TEST[0], iterations=30, step=step, **STARTS[start]).folder
    ).likelihoods
    assert len(likelihoods) == 31
    assert np.diff(likelihoods).min() > 0


def test_accuracy_increases_from_no_initialisation_to_biases_to_counts(train_tagger):
    none, biases, counts = (
        compute_accuracy(train_tagger(TRAIN, **STARTS[start])) for start in ("none", "biases", "counts")
    )
    assert none < biases < counts


def test_unlabelled_text_resolves_ambiguous_words(train_tagger, write_file):
    options = {"lexicon": write_file("the\tD\ndog\tN\nwe\tP\ngo\tV\nwalk\tN V\n"), "augment": False, "start": "none"}
    for text, expected in (("the dog|we go", ["N", "V"]), ("the go|we dog", ["V", "N"])):
        unlabelled = [sentence.split() for sentence in f"{text}|the walk|we walk".split("|")]
        assert [tags[1] for tags in train_tagger(SMALL_CORPUS, unlabelled, **options).tag(unlabelled[2:])] == expected


def test_training_is_deterministic_and_defaults_to_training_words_as_unlabelled_text(train_tagger):
    models = [(train_tagger(TRAIN, text).folder / "hmm-em.npz").read_bytes() for text in ((), [[]], TRAIN[0], TEST[0])]
    assert models[0] == models[1] == models[2] != models[3]


def test_untagged_text_is_not_kept_as_strings(train_tagger, monkeypatch):
    def generate_sentences():
        for sentence_index in range(5000):
            gc.collect(0)  # full-size chunks would trigger this collection
            yield [f"w{sentence_index}-{index}" for index in range(20)]

    monkeypatch.setattr("benchkit_plugins.taggers.hmm_em.classes._CHUNK_WORD_COUNT", 2000)
    train_tagger(SMALL_CORPUS)
    tracemalloc.start()
    train_tagger(SMALL_CORPUS, generate_sentences())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * 100_000


def test_default_options_outperform_baseline():
    run = benchkit.run("baseline,hmm-em", trials=1)
    assert find_score_row(run, "hmm-em")["value"] > find_score_row(run, "baseline")["value"] + 0.03


def test_the_guesser_uses_suffix_and_case(train_tagger):
    words = ["Gesamtverwurstung", "zerknurpsten", "Zerknurpsten", "4711"]
    tags = train_tagger(TRAIN).tag([["die", word, "Katze"] if word.islower() else ["die", word] for word in words])
    assert [sentence[1] for sentence in tags] == ["NN", "ADJA", "NN", "CARD"]


def test_a_known_word_is_found_in_capitals_and_at_the_start_of_a_sentence(train_tagger):
    assert train_tagger(SMALL_CORPUS).tag([["The", "CAN"], ["We", "CAN"]]) == [["D", "N"], ["P", "M"]]


def test_nbest_ranks_the_tags_of_the_class(train_tagger):
    [], [the, can, _] = train_tagger(SMALL_CORPUS).tag_nbest([[], ["the", "can", "go"]], 5)
    assert the == [("D", pytest.approx(1))]
    assert [tag for tag, _ in can] == ["N", "M"]
    assert sum(value for _, value in can) == pytest.approx(1)


@pytest.mark.parametrize("options", [{}, {"start": "none", "step": 1, "iterations": 200}])
def test_edge_case_input_is_tagged(train_tagger, options):
    tagger = train_tagger(SMALL_CORPUS, [["the", "can"]], **options)
    sentences = [[], ["", "\0", "😀", "İ", "a b"], ["can", "we", "?"] * 10_000, []]
    assert list(map(len, tagger.tag(sentences))) == [0, 5, 30_000, 0]
    assert [sum(dict(word).values()) for word in chain(*tagger.tag_nbest(sentences, 9))] == pytest.approx([1] * 30_005)
    assert tagger.tag([]) == tagger.tag_nbest([], 1) == []
    assert train_tagger(([["a"]], [["X"]]), **options).tag([["b", "a"]]) == [["X", "X"]]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + LEXICON,
        LEXICON.replace("\n", "\r\n"),
        LEXICON.replace("\n", "\r"),
        LEXICON.replace("\n", " \t\n\t\n").replace("\t", " \t "),
        LEXICON.replace("N M", "M\tN").rstrip(),
        LEXICON.replace("N M", "N") + "can\tM\nthe\tD D\n",
    ],
)
def test_read_lexicon_accepts_format_variants(write_file, content):
    expected = {"the": {"D"}, "can": {"N", "M"}, "New York": {"N"}, "#": {"N"}, "größer": {"V"}}
    assert read_lexicon(write_file(content), set("DNMV")) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("the\tD\ncan N M\n", "line 2: .*has no tab"),
        ("the\tD\n\ncan\t\n", "line 3: .*has no tag"),
        ("\tD\n", "line 1: .*has no word"),
        ("word\ttags\nthe\tD\n", "line 1: the training data has no tag 'tags'"),
        ("the\tD\nrusts\tV\trust\ncan\tN,M\n", "line 2: .*All such tags: rust N,M"),
        (LEXICON.encode("latin-1"), "line 5: this is not UTF-8"),
        (LEXICON.encode("utf-16"), "line 1: this is not UTF-8"),
        ('"\tD\n"3,5"\tN\n', "line 2: .*is in quotes"),
        ("\n", "has no words"),
    ],
)
def test_invalid_lexicon_is_rejected(train_tagger, write_file, content, message):
    with pytest.raises(benchkit.BenchkitError, match=rf"lexicon\.tsv.*{message}"):
        train_tagger(SMALL_CORPUS, lexicon=write_file(content))


def test_read_lexicon_applies_nfc_normalisation(write_file):
    assert read_lexicon(write_file("gro\u0308ßer\tV\n"), {"V"}) == {"größer": {"V"}}


def test_augment_controls_merging_of_lexicon_file_and_training_data(train_tagger, write_file):
    options = {"lexicon": write_file("can\tV\noh\tI\n"), "extra_tags": "I"}
    for augment, expected in ((True, {"M", "N", "V"}), (False, {"V"})):
        [[can, oh]] = train_tagger(SMALL_CORPUS, augment=augment, **options).tag_nbest([["can", "oh"]], 9)
        assert (set(dict(can)), set(dict(oh))) == (expected, {"I"})


def test_only_training_needs_the_files(train_tagger, write_file):
    biases = write_file('[[symbol]]\nclass = "N M"\ntags = "M"', "biases.toml")
    options = {"lexicon": write_file(LEXICON), "start": "biases", "biases": biases}
    model_directory = train_tagger(SMALL_CORPUS, **options).folder
    for name in ("biases", "lexicon"):
        options[name].unlink()
        with pytest.raises(benchkit.BenchkitError, match=f"{options[name].name} cannot be read"):
            train_tagger(SMALL_CORPUS, **options)
    tagger = HmmEm(model_directory, HmmEmOptions(**options))
    tagger.load()
    assert tagger.tag([["New York", "größer"]]) == [["N", "V"]]


def test_overlapping_bias_weights_are_multiplied(write_file):
    classes = AmbiguityClasses.from_lexicons({"a": {"*", "N", "NE"}, "b": {"N", "NE"}, "c": {"N"}}, {})
    content = """
    transition = [{ from = "<s> *", to = "N*" }, { from = ["*"], to = ["N"], weight = 0.5 }]
    symbol = [{ class = "N NE", tags = "N", weight = 3 }, { class = "* NE", tags = "NE" }]
    """
    entries, transitions = read_biases(write_file(content), classes)
    assert transitions == pytest.approx(np.array([[1, 1, 10, 10], [1, 1, 5, 10], [1] * 4, [1] * 4]))
    class_weights = [entries[classes.entry_classes == classes.known[word]].round(9).tolist() for word in "abc"]
    assert class_weights == [[1, 3, 10], [3, 1], [1]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('transition = [{ from = "D", to = "NN" }]', "transition no. 1: no tag of the lexicon matches 'NN'"),
        ('transition = [{ from = "D", to = "N", weight = 0 }]', "weight: Input should be greater"),
        ('transition = [{ from = "D", to = "N", wieght = 2 }]', "wieght: there is no such key"),
        ('symbol = [{ class = "N M", tags = "V" }]', "symbol no. 1: its tags must be among those of its class"),
        ("", "there is no"),
    ],
)
def test_invalid_biases_are_rejected(train_tagger, write_file, content, message):
    with pytest.raises(benchkit.BenchkitError, match=rf"biases\.toml: .*{message}"):
        train_tagger(SMALL_CORPUS, start="biases", biases=write_file(content, "biases.toml"))


def test_documented_biases_improve_accuracy(train_tagger, write_file):
    [example] = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / "taggers.md").read_text("utf-8"), re.DOTALL)
    assert compute_accuracy(train_tagger(TRAIN, start="biases", biases=write_file(example))) > compute_accuracy(
        train_tagger(TRAIN, start="none")
    )


@pytest.mark.parametrize("options", [{"start": "biases"}, {"biases": "b.toml"}, {"augment": False}])
def test_options_that_would_have_no_effect_are_rejected(options):
    with pytest.raises(pydantic.ValidationError, match="=FILE"):
        HmmEmOptions(**options)


@pytest.mark.parametrize("name", ["starts", "states", "known", "guessed", "emissions", "transitions"])
@pytest.mark.parametrize("corrupt_array", [lambda array: array[:-1], lambda array: array + 99, lambda array: -array])
def test_model_with_invalid_arrays_is_rejected(train_tagger, name, corrupt_array):
    path = train_tagger(SMALL_CORPUS).folder / "hmm-em.npz"
    with np.load(path) as archive:
        arrays = dict(archive)
    np.savez(path, **arrays | {name: corrupt_array(arrays[name])})
    with pytest.raises(benchkit.BenchkitError, match="is damaged"):
        HmmEm(path.parent).load()
