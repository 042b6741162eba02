"""The filter of self-training, the stream of unlabelled text, and its rounds."""

import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest
from experiment_samples import NEWS, TEST, get_mean_accuracy, read_training_log, write_design, write_project
from statsmodels.stats.contingency_tables import mcnemar

import benchkit
from benchkit.corpus.columns import Corpus, compute_offsets
from benchkit.ensembles.vote_matrix import build_vote_matrix
from benchkit.execution.unlabelled import StoredText, UnlabelledSentences
from benchkit.experiments import pseudo_labelling
from benchkit.experiments.consensus import compute_consensus
from benchkit.experiments.design import SelfTraining
from benchkit.labels.rules import load_rules

TWO_TAGGERS_HEADER = 'plugins = ["memory.py", "other=memory.py"]\noptions.other.guess = "NE"'


def compute_test_consensus(forms, lengths, predictions, disagreement, punctuation, tagsets=("stts",) * 3):
    text, rules = Corpus.from_columns({"form": forms}, {}, compute_offsets(np.array(lengths))), load_rules()
    members = {str(index): (pa.array(tags, pa.string()), tagsets[index]) for index, tags in enumerate(predictions)}
    votes = build_vote_matrix(members, text.column("form"), rules, tagsets[0])
    return compute_consensus(text, votes, disagreement, punctuation, rules)


@pytest.mark.parametrize(("disagreement", "punctuation"), [("0", "1"), ("0.1", "0.6"), ("0.3", "0.3")])
def test_consensus_filter_matches_published_definition(disagreement, punctuation):
    rng, tags = random.Random(0), ["NN", "ADV", "$.", "$,"]
    lengths = [rng.choice([1, 5, 10, 20]) for _ in range(400)]
    gold_tags = rng.choices(tags, k=sum(lengths))
    predictions = [[rng.choice(tags) if rng.random() < 0.05 else tag for tag in gold_tags] for _ in range(3)]
    consensus = compute_test_consensus(
        ["w"] * len(gold_tags), lengths, predictions, float(disagreement), float(punctuation)
    )

    words, expected = iter(zip(*predictions, strict=True)), []
    for length in lengths:
        sentence = [next(words) for _ in range(length)]
        disagreement_count, punctuation_count = (
            sum(len(set(word_tags)) > 1 for word_tags in sentence),
            sum(any(tag[0] == "$" for tag in word_tags) for word_tags in sentence),
        )
        expected.append(
            disagreement_count <= Fraction(disagreement) * length
            and punctuation_count <= Fraction(punctuation) * length
        )
    assert consensus.is_accepted.tolist() == expected
    assert 0 < sum(expected) < len(expected)
    for majority_tag, *votes in zip(consensus.text.column("xpos").to_pylist(), *predictions, strict=True):
        assert votes.count(majority_tag) == max(Counter(votes).values())


def test_missing_prediction_is_disagreement_but_coarser_tag_is_not():
    predictions = [["PTKIFG", "PTKIFG", "NN"], ["PTKIFG", "PTKMA", "NN"], ["ADV", "ADV", None]]
    consensus = compute_test_consensus(
        ["sehr", "mal", "Haus"], [1, 1, 1], predictions, 0, 1, ("stts-ibk", "stts-ibk", "stts")
    )
    assert consensus.is_accepted.tolist() == [True, False, False]
    assert consensus.text.column("xpos")[0].as_py() == "PTKIFG"


def test_punctuation_is_detected_by_characters_without_known_tagset():
    consensus = compute_test_consensus(["!", "?!", "a", "!"], [2, 2], [["p", "p", "w", "p"]] * 2, 0, 0.6, (None, None))
    assert consensus.is_accepted.tolist() == [False, True]


def test_rounds_partition_text_into_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(pseudo_labelling, "BLOCK_WORDS", 50)
    (tmp_path / "text").write_text("".join(f"{number}\t.\n" for number in range(3000)))
    text = UnlabelledSentences((StoredText(tmp_path / "text"),), 6000, "")

    def list_round_sentences(**keys):
        method = SelfTraining(base="a", unlabelled="b", rounds=3, **keys)
        blocks = [list(pseudo_labelling.iterate_blocks(text, method, round_index, 0)) for round_index in range(3)]
        assert max(block.text.n_words for round_blocks in blocks for block in round_blocks) == 50
        return [
            [int(words[0]) for block in round_blocks for words in block.text.by_sentence()] for round_blocks in blocks
        ]

    assert sorted(number for round_sentences in list_round_sentences() for number in round_sentences) == list(
        range(3000)
    )
    for round_sentences in list_round_sentences(words=400):
        assert len(round_sentences) == pytest.approx(200, abs=50)
        assert np.mean(round_sentences) == pytest.approx(1500, abs=200)


@pytest.fixture
def directory(tmp_path):
    lines = ["Die Stadt baut den Plan .", "Der Rat lobt den Paul .", "Oh nein , Lena !", "Das Amt baut eine Brücke ."]
    lines += [" ".join(word.split("/")[0] for word in TEST[1].split()), "Der Rat prüft Berlin ."]
    (tmp_path / "text.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return write_project(tmp_path)


def run_self_training(directory, keys, options=""):
    body = 'unlabelled_format = "tokenised"\ntraining.news = "news.tsv"\n'
    body += f'[self_training.auto]\nbase = "news"\nunlabelled = "text.txt"\n{keys}'
    results = benchkit.experiment(write_design(directory, body, header=TWO_TAGGERS_HEADER, options=options))
    return results, [sentence for sentence in read_training_log(directory)[-1]["sentences"] if sentence not in NEWS]


def test_only_unanimous_sentences_are_kept(directory):
    results, added_sentences = run_self_training(directory, "")
    assert added_sentences == [
        "Die/ART Stadt/NN baut/VVFIN den/ART Plan/NN ./$.",
        "Das/ART Amt/NN baut/VVFIN eine/ART Brücke/NN ./$.",
    ]
    first = results.rounds.iloc[0]
    assert (first.labelled, first.passed, first.kept, first.kept_words) == (5, 2, 2, 12)
    assert {
        system.name: system.own_training and system.own_training.model_labelled for system in results.run.gold().systems
    } == {
        **dict.fromkeys(["memory@news", "other@news"]),
        **dict.fromkeys(["memory@auto", "other@auto"], True),
    }


def test_rounds_accumulate_without_gold_overlap_and_gain_is_tested(directory):
    results, added_sentences = run_self_training(directory, "rounds = 2\ndisagreement = 1")
    assert len(added_sentences) == 5
    assert not any("sehen" in sentence for sentence in added_sentences)
    rounds = results.rounds.query("slice == 'all' and tagger == 'memory'")
    assert list(rounds["previous"]) == ["news", "auto-1"]
    assert rounds["kept"].sum() == 5
    # Ties go to NE, so the tagger that guesses NN learns Paul (twice in gold), Lena (twice) and Berlin.
    assert rounds["difference"].sum() == pytest.approx(
        get_mean_accuracy(results, "auto-2") - get_mean_accuracy(results, "news")
    )
    assert rounds["difference"].sum() == pytest.approx(5 / 21)
    for row in rounds.itertuples():
        assert row.mcnemar_p == pytest.approx(mcnemar([[0, round(21 * row.difference)], [0, 0]]).pvalue)


def test_sample_is_independent_of_block_size(directory, monkeypatch):
    _, single_block_sample = run_self_training(directory, "disagreement = 1\nkeep = 2")
    monkeypatch.setattr(pseudo_labelling, "BLOCK_WORDS", 12)
    results, _ = run_self_training(directory, "disagreement = 1\nkeep = 2")
    assert len(single_block_sample) == results.rounds["kept"][0] == 2
    assert len(read_training_log(directory)) == 2  # the second experiment found both models in the cache


def test_teacher_failure_affects_only_its_rounds(directory):
    results, _ = run_self_training(directory, "rounds = 2", 'fails_on = "Rathaus"')
    assert get_mean_accuracy(results, "news", "other") > 0
    assert results.run.failed == ["memory@auto-1", "memory@auto-2", "memory@news", "other@auto-1", "other@auto-2"]
    assert "memory could not label the unlabelled text" in results.failures["cause"].iloc[-1]
