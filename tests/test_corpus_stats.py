"""Corpus statistics and inter-annotator agreement, checked against literal values, simulation and scikit-learn."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from samples import run_cli, write_conllu_text, write_vertical
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import cohens_kappa as statsmodels_kappa

import benchkit
from benchkit.analysis.corpus_statistics import compute_expected_type_token_ratio
from benchkit.analysis.kappa import compute_cohens_kappa

TEXT = ["die/ART Frau/NN ,/$, die/PRELS lacht/VVFIN", "die/ART Frau/NN geht/VVFIN"]
JOINED = ["Er/PPER geht/VVFIN zum/APPRART Haus/NN", "Sie/PPER lacht/VVFIN laut/ADJD"]
SPLIT = "1 Er _ _ PPER\n2 geht _ _ VVFIN\n3-4 zum\n3 zu _ _ APPR\n4 dem _ _ ART\n5 Haus _ _ NN\n\n"
SPLIT += "1 Sie _ _ PPER\n2 lacht _ _ VVFIN\n3 laut _ _ ADV"


def test_statistics_of_a_small_corpus(tmp_path):
    train = write_vertical(tmp_path / "t.tsv", ["Die/ART Frau/NN lacht/VVFIN"])
    [row] = benchkit.corpus_stats(write_vertical(tmp_path / "a.tsv", TEXT), train, sample=8).to_dict("records")
    assert row == {
        "corpus": "a",
        "slice": "all",
        "sentences": 2,
        "words": 8,
        "vocabulary": 5,
        "ttr": 5 / 8,
        "tags": 5,
        "ambiguous_words": 3 / 8,
        "ambiguous_types": 1 / 5,
        "mean_length": 4,
        "median_length": 4,
        "max_length": 5,
        f"oov:{train}": 5 / 8,
    }


def test_the_type_token_ratio_is_the_mean_of_random_samples():
    generator = np.random.default_rng(0)
    words = generator.zipf(1.3, 5000)
    frequencies = np.unique(words, return_counts=True)[1]
    sample_mean = np.mean([len(set(generator.choice(words, 300, replace=False))) / 300 for _ in range(1000)])
    assert compute_expected_type_token_ratio(frequencies, 300) == pytest.approx(sample_mean, abs=0.003)
    assert compute_expected_type_token_ratio(frequencies, 5001) is None


def test_corpus_name_selects_test_split_if_train_is_set():
    table = benchkit.corpus_stats("starter", "starter")
    test, train = (benchkit.read_corpus(f"starter:{part}").column("form").to_pylist() for part in ("test", "train"))
    assert set(table["corpus"]) == {"starter:test"}
    assert table["words"][0] == len(test) == table["words"][1:].sum()
    assert table["oov:starter"][0] == (~pd.Series(test).isin(train)).mean()
    assert benchkit.corpus_stats("starter")["words"][0] == len(test) + len(train)


def test_training_data_follows_the_contractions_of_the_corpus(tmp_path):
    table = benchkit.corpus_stats(
        write_vertical(tmp_path / "a.tsv", JOINED), write_conllu_text(tmp_path / "b.conllu", SPLIT)
    )
    assert table.iloc[0, -1] == 0


def test_slices_by_metadata(tmp_path):
    text = "# year = 1650\n1 a\n2 b\n\n# year = 1799\n1 a\n\n# year = 1699\n1 c\n\n1 d"
    file = write_conllu_text(tmp_path / "a.conllu", text)
    table = benchkit.corpus_stats(file, by="century").set_index("slice")
    assert table["words"].to_dict() == {"all": 5, "century=(none)": 1, "century=17": 3, "century=18": 1}
    assert table[["tags", "ambiguous_words", "ttr"]].isna().all(axis=None)
    with pytest.raises(benchkit.BenchkitError, match="Did you mean 'year'"):
        benchkit.corpus_stats(file, by="yaer")


def test_raw_text_is_tokenised(tmp_path):
    (tmp_path / "raw.txt").write_text("Sie lacht, und er lacht. Beide gehen heim.\n", encoding="utf-8")
    with pytest.raises(benchkit.BenchkitError, match="--language"):
        benchkit.corpus_stats(tmp_path / "raw.txt")
    row = benchkit.corpus_stats(tmp_path / "raw.txt", language="de").iloc[0]
    assert (row["sentences"], row["words"], row["vocabulary"]) == (2, 11, 9)
    assert benchkit.corpus_stats(tmp_path / "raw.txt", format="tokenised")["words"][0] == 8


def test_kappa_and_its_interval_agree_with_other_libraries():
    generator = np.random.default_rng(1)
    first = generator.choice(4, 3000, p=[0.6, 0.2, 0.1, 0.1])
    second = np.where(generator.random(3000) < 0.7, first, generator.integers(5, size=3000))
    result = compute_cohens_kappa(first, second, np.arange(3000), seed=0)
    table = np.zeros((5, 5))
    np.add.at(table, (first, second), 1)
    expected = statsmodels_kappa(table)
    assert result.kappa == pytest.approx(cohen_kappa_score(first, second))
    assert (result.ci_low, result.ci_high) == pytest.approx((expected.kappa_low, expected.kappa_upp), abs=0.004)

    tenfold = compute_cohens_kappa(first.repeat(10), second.repeat(10), np.arange(3000).repeat(10), seed=0)
    assert tenfold.ci_high - tenfold.ci_low == pytest.approx(result.ci_high - result.ci_low)


def test_kappa_on_degenerate_input():
    same, mixed = np.zeros(4, np.int64), np.array([0, 1, 0, 1])
    assert compute_cohens_kappa(same, same, np.arange(4), 0).kappa is None
    assert compute_cohens_kappa(same, same + 1, np.arange(4), 0).kappa == 0
    single_sentence = compute_cohens_kappa(mixed, mixed, same, 0)
    assert (single_sentence.kappa, single_sentence.ci_low) == (1, None)


def test_agreement_is_symmetric_and_equals_scikit_learn():
    a = benchkit.read_corpus("starter:test")
    tags = a.column("xpos").to_pylist()
    other_tags = [
        None if index % 50 == 0 else "NE" if tag == "NN" and index % 3 else tag for index, tag in enumerate(tags)
    ]
    b = a.without_labels().with_words(xpos=other_tags)
    result, swapped = benchkit.agreement(a, b), benchkit.agreement(b, a)
    pd.testing.assert_frame_equal(result.scores, swapped.scores, check_exact=True)
    [row], [disagreement] = result.scores.to_dict("records"), result.disagreements.to_dict("records")
    labelled_pairs = [pair for pair in zip(tags, other_tags, strict=True) if pair[1]]
    assert row["kappa"] == pytest.approx(cohen_kappa_score(*zip(*labelled_pairs, strict=True)))
    assert (row["words"], row["unlabelled"]) == (len(labelled_pairs), other_tags.count(None))
    assert (disagreement["first"], disagreement["second"], disagreement["first_in_a"]) == ("NE", "NN", 0)
    assert swapped.disagreements["first_in_a"][0] == disagreement["words"] == labelled_pairs.count(("NN", "NE"))


def test_unpaired_words_are_excluded_and_counted(tmp_path):
    a, b = write_vertical(tmp_path / "a.tsv", JOINED), write_conllu_text(tmp_path / "b.conllu", SPLIT)
    result, swapped = benchkit.agreement(a, b), benchkit.agreement(b, a)
    assert (result.unpaired, swapped.unpaired) == ((1, 2), (2, 1))
    assert result.scores["observed"][0] == 5 / 6
    pd.testing.assert_frame_equal(result.scores, swapped.scores)


def test_agreement_is_reported_by_level_and_variant(tmp_path):
    a = write_conllu_text(tmp_path / "a.conllu", "1 Damit damit ADV PAV\n2 Kinder Kind NOUN NN Case=Nom|Number=Plur")
    b = write_conllu_text(tmp_path / "b.conllu", "1 Damit da ADV PROAV\n2 Kinder Kind NOUN NN Number=Plur|Case=Nom")
    assert benchkit.agreement(a, b).scores.set_index(["level", "variant"])["observed"].to_dict() == {
        ("xpos", "raw"): 0.5,
        ("xpos", "shared"): 1,
        ("upos", "raw"): 1,
        ("morph", "raw"): 1,
        ("lemma", "raw"): 0.5,
    }


def test_incomparable_annotations_are_rejected(tmp_path):
    a, half = write_vertical(tmp_path / "a.tsv", TEXT), write_vertical(tmp_path / "half.tsv", TEXT[:1])
    with pytest.raises(benchkit.BenchkitError, match="--incomplete"):
        benchkit.agreement(half, a)
    assert benchkit.agreement(half, a, incomplete=True).unpaired == (0, 3)
    with pytest.raises(benchkit.BenchkitError, match="not of the same text"):
        benchkit.agreement(a, write_vertical(tmp_path / "other.tsv", JOINED))
    with pytest.raises(benchkit.BenchkitError, match="No word has a label"):
        benchkit.agreement(a, benchkit.read_corpus(a).without_labels())


def test_stats_and_agreement_commands_print_tables_and_csv(tmp_path):
    a = write_vertical(tmp_path / "=a.tsv", [*TEXT, "=)/XY ja/ITJ"])
    b = write_vertical(tmp_path / "b.tsv", [*TEXT, "=)/ITJ ja/ITJ"])
    output = run_cli("data", "stats", a, "--train", b, cwd=tmp_path).stdout
    assert output.splitlines()[2].split() == ["=a", "3", "10", "7", "n/a", "7", "30.00", "3.3", "0.00"]
    [row] = csv.DictReader(io.StringIO(run_cli("data", "stats", a, "--csv", cwd=tmp_path).stdout))
    assert (row["corpus"], row["words"], row["ttr"]) == ("'=a", "10", "")
    output = run_cli("data", "agreement", a, b, cwd=tmp_path).stdout
    assert "90.00" in output
    assert output.splitlines()[-1].split() == ["xpos", "ITJ", "XY", "=)", "1", "0"]
    csv_output = run_cli("data", "agreement", a, b, "--disagreements", "--csv", cwd=tmp_path).stdout
    assert csv_output.splitlines()[1] == "xpos,raw,ITJ,XY,1,0,'=)"
