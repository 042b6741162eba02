"""Tests of svm: spelling keys, the tag dictionary, context counts, and the solver against scikit-learn."""

import random
from collections import Counter
from itertools import chain

import numpy as np
import pytest
from samples import parse_tagged_sentences, train_and_load_tagger
from scipy import sparse
from sklearn.svm import LinearSVC

import benchkit
from benchkit_plugins.taggers.features.examples import Examples
from benchkit_plugins.taggers.features.hashing import ABSENT, NO_KEY, build_hash_table
from benchkit_plugins.taggers.features.spelling import KIND, SHAPE, SQUEEZED, TOKEN_KINDS, WORD, compute_spelling_keys
from benchkit_plugins.taggers.features.tag_dictionary import ATTRIBUTES, JackknifedAttributes
from benchkit_plugins.taggers.sentences import get_sentence_lengths, index_strings
from benchkit_plugins.taggers.svm import Svm, training
from benchkit_plugins.taggers.svm.contexts import ContextCounts
from benchkit_plugins.taggers.svm.features import (
    OFFSETS,
    WINDOW_RADIUS,
    append_padding_row,
    compute_joint_keys,
    compute_unary_keys,
    pad_sentences,
    replace_keys_with_rows,
)
from benchkit_plugins.taggers.svm.online import OnlineContextCounts
from benchkit_plugins.taggers.svm.posteriors import PosteriorModel, jackknife_posteriors
from benchkit_plugins.taggers.svm.related_words import jackknife_related_words

TRAIN, TEST = (benchkit.read_corpus(f"starter:{part}") for part in ("train", "test"))
WORDS, TAGS = TRAIN.by_sentence(), TRAIN.by_sentence("xpos")


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("hashtag", "#tatort #Ü30 #2fast"),
        ("mention", "@anna @a_b @anna@example.org"),
        ("url", "https://example.org/a?b=c www.example.org example.de t.co/x"),
        ("email", "anna.b@example.org"),
        ("emoticon", ":-) ;) :DDD =( xD <3 ^^ o_O -.- :'( (:"),
        ("emoji", "😀 ❤️ 👩‍👩‍👧"),
        ("number", "7 -1,5 1.000"),
        ("letters", "Straße Do XL 中文"),
        ("other", "# #1 @ z.B. : ... E-Mail 12:30"),
    ],
)
def test_token_kinds_are_classified(kind, words):
    assert [TOKEN_KINDS[key - 1] for key in compute_spelling_keys(words.split())[:, KIND]] == [kind] * len(
        words.split()
    )


@pytest.mark.parametrize(
    ("column", "same", "other"),
    [(WORD, "Über über ÜBER", "uber"), (SQUEEZED, "so sooo SOoo", "sos"), (SHAPE, "Ab-1 Übung-99", "ab-1")],
)
def test_spelling_keys_merge_equivalent_forms(column, same, other):
    *keys, other_key = compute_spelling_keys([*same.split(), other])[:, column]
    assert len(set(keys)) == 1
    assert other_key not in keys


def test_jackknifing_excludes_a_tokens_own_tag():
    examples = Examples.from_sentences(WORDS, TAGS)
    words, counts = (
        JackknifedAttributes.from_examples(examples),
        Counter(word.lower() for word in chain(*examples.sentences)),
    )
    is_hapax = np.array([counts[word.lower()] == 1 for word in chain(*examples.sentences)])
    assert (words.attributes[words.type_ids[is_hapax], WORD] == NO_KEY).all()
    [[top]] = words.tag_dictionary.look_up_attributes(compute_spelling_keys(["UND"]))[:, [ATTRIBUTES.index("top")]]
    assert examples.tags[top - 1] == "KON"


def count_neighbours(sentences, indicators):
    """Return the counts of each word's neighbours, keyed by side and column name."""
    counts = {}
    for words in ([word.lower() for word in sentence] for sentence in sentences):
        column_names = ["edge", *(word if word in indicators else "other" for word in words), "edge"]
        for index, word in enumerate(words):
            counts.setdefault(word, Counter()).update([(0, column_names[index]), (1, column_names[index + 2])])
    return counts


def compute_context_vector(counts, indicators, axes):
    sides = np.array([[counts[side, name] for name in ["edge", "other", *indicators]] for side in (0, 1)], float)
    log_counts = np.where(sides > 0, 1 + np.log(np.maximum(sides, 1)), 0)
    return np.einsum("sw,swd->sd", log_counts / np.linalg.norm(log_counts, axis=1, keepdims=True), axes).ravel()


def test_offline_and_online_context_vectors_match_reference_counts():
    rng = random.Random(0)
    training_text, online_text = (
        [rng.choices(letters, range(len(letters), 0, -1), k=rng.randrange(6)) for _ in range(size)]
        for letters, size in (("abcdeA", 400), ("abcdefg", 12))
    )
    contexts = ContextCounts.from_texts([training_text[:100], training_text[100:]], indicators=3, dimensions=4)
    indicators = [word for word, _ in Counter(word.lower() for word in chain(*training_text)).most_common(3)]
    for word, counts in count_neighbours(training_text, indicators).items():
        [row] = contexts.find_rows(compute_spelling_keys([word])[:, WORD])
        assert contexts.vectors[row] == pytest.approx(
            compute_context_vector(counts, indicators, contexts.axes), abs=1e-5
        )

    online_counts = OnlineContextCounts(contexts)
    actual = np.vstack(
        [
            online_counts.update_vectors(compute_spelling_keys(list(chain(*part)))[:, WORD], get_sentence_lengths(part))
            for part in (online_text[:5], online_text[5:])
        ]
    )
    expected = [
        compute_context_vector(
            count_neighbours(training_text + online_text[: index + 1], indicators)[word], indicators, contexts.axes
        )
        for index, words in enumerate(online_text)
        for word in words
    ]
    assert actual == pytest.approx(np.array(expected), abs=1e-5)


def build_design_matrix(model, forms, attributes, types, lengths, posteriors):
    """Return the kernels' implicit feature matrix, with a row for each word and a column for each weight row.

    The second result has each word's own posterior values.
    """
    attributes, text = append_padding_row(attributes), pad_sentences(types, lengths, len(forms))
    vectors = model.contexts.vectors[np.append(model.contexts.find_rows(compute_spelling_keys(forms)[:, WORD]), ABSENT)]
    window = text.types[text.positions[:, None] + np.arange(-WINDOW_RADIUS, WINDOW_RADIUS + 1)]
    unary_keys = compute_unary_keys(attributes)[window[:, OFFSETS + WINDOW_RADIUS], np.arange(len(OFFSETS))]
    rows = replace_keys_with_rows(
        np.hstack([unary_keys, compute_joint_keys(attributes, text)]), build_hash_table(model.features), 0
    )
    word, column = np.nonzero(rows != ABSENT)
    binary = sparse.csr_matrix((np.ones(len(word)), (word, rows[word, column])), (len(rows), len(model.features)))
    values = sparse.csr_array(posteriors[::-1], (len(text.types), len(model.tags)))
    neighbours = [values[text.positions + offset] for offset in (-1, 0, 1)]
    matrix = sparse.hstack([vectors[window].reshape(len(rows), -1), *neighbours, binary]).tocsr()
    return sparse.csr_matrix((matrix.data, matrix.indices, matrix.indptr), matrix.shape), neighbours[1].toarray()


def test_scores_equal_matrix_product_and_accuracy_matches_liblinear(tmp_path):
    tagger = train_and_load_tagger(Svm, tmp_path, WORDS, TAGS, dimensions=4)
    model, examples = tagger._predictor._model, Examples.from_sentences(WORDS, TAGS)
    forms, types = index_strings(TEST.by_sentence())
    attributes = np.hstack(
        [
            model.tag_dictionary.look_up_attributes(compute_spelling_keys(forms)),
            model.related_words.look_up_attributes(forms),
        ]
    )
    posteriors = PosteriorModel(model.hmm_counts, model.tags).compute_posteriors(TEST.by_sentence())
    matrix, priors = build_design_matrix(model, forms, attributes, types, TEST.lengths, posteriors)
    [(scores, _)] = tagger._predictor._iter_scores(TEST.by_sentence())
    assert scores == pytest.approx(matrix @ model.weights + priors, abs=1e-4)

    words = JackknifedAttributes.from_examples(examples)
    training_matrix, _ = build_design_matrix(
        model,
        [words.forms[index] for index in words.form_ids],
        np.hstack([words.attributes, jackknife_related_words(words, examples.tag_ids)[1]]),
        words.type_ids,
        examples.lengths,
        jackknife_posteriors(examples, words.type_folds[words.type_ids[np.cumsum(examples.lengths) - 1]])[1],
    )
    reference_model = LinearSVC(multi_class="crammer_singer", C=0.03, tol=0.1, random_state=0)
    reference_tags = reference_model.fit(training_matrix, np.array(model.tags)[examples.tag_ids]).predict(matrix)
    actual_tags, gold = (
        np.array(list(chain(*tags))) for tags in (tagger.tag(TEST.by_sentence()), TEST.by_sentence("xpos"))
    )
    assert (actual_tags == reference_tags).mean() > 0.94
    assert (actual_tags == gold).mean() > (reference_tags == gold).mean() - 0.003


def test_unlabelled_and_online_contexts_predict_unknown_words(tmp_path):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefgh", k=6)) for _ in range(240)]
    tags = ["N", "V"] * 120
    text = [[{"N": "the", "V": "to"}[tag], word] for word, tag in zip(words, tags, strict=True)] * 3
    data = [[word] for word in words[:200]], [[tag] for tag in tags[:200]]

    def count_correct_tags(tagger):
        return sum(
            predicted == [tag]
            for predicted, tag in zip(tagger.tag([[w] for w in words[200:]]), tags[200:], strict=True)
        )

    assert count_correct_tags(train_and_load_tagger(Svm, tmp_path / "plain", *data)) < 30
    assert (
        count_correct_tags(train_and_load_tagger(Svm, tmp_path / "read", *data, attributes={"unlabelled": text})) == 40
    )
    online = train_and_load_tagger(
        Svm, tmp_path / "online", *data, attributes={"unlabelled": text[:200] * 3}, online=True
    )
    assert count_correct_tags(online) < 30
    online.tag(text)
    assert count_correct_tags(online) == 40


def test_online_tags_are_independent_of_batching(tmp_path):
    sentences, tagger = (
        TEST.by_sentence()[:60],
        train_and_load_tagger(Svm, tmp_path, WORDS[::4], TAGS[::4], online=True),
    )
    batch_tags = tagger.tag(sentences)
    tagger.load()
    assert [tagger.tag([sentence])[0] for sentence in sentences] == batch_tags


def test_large_tagset_respects_max_weight_count(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_MAX_WEIGHT_COUNT", 600 * 5000)
    rng = random.Random(0)
    words, tags = parse_tagged_sentences(
        *(" ".join(f"w{n}/{chr(0x4E00 + n)}" for n in rng.sample(range(600), 10)) for _ in range(600))
    )
    tagger = train_and_load_tagger(Svm, tmp_path, words, tags, dimensions=0)
    assert len(tagger._predictor._model.features) <= 5000
    assert np.mean(np.array(tagger.tag(words)) == np.array(tags)) > 0.98


def test_folds_option_sets_the_number_of_jackknife_folds(tmp_path, monkeypatch):
    fold_counts = []

    def record_folds(examples, sentence_folds):
        fold_counts.append(len(set(sentence_folds)))
        return jackknife_posteriors(examples, sentence_folds)

    monkeypatch.setattr(training, "jackknife_posteriors", record_folds)
    Svm(tmp_path, Svm.Options(folds=3, epochs=1, dimensions=0)).train(WORDS[:30], TAGS[:30])
    assert fold_counts == [3]
