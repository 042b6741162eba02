"""Ensembles in ``score``, ``run``, ``rescore`` and ``tag``."""

import io
import os
import shutil
import time
from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from samples import GERMAN, OTHER_GERMAN, get_score_counts, make_word_tagger, run_cli, write_conllu_text, write_vertical

import benchkit
from benchkit.ensembles.specs import parse_ensemble_specs
from benchkit.ensembles.trust import RuleTrustModel
from benchkit.ensembles.vote_matrix import build_vote_matrix
from benchkit.ensembles.voting import select_majority_tags
from benchkit.evaluation.ensemble_timing import sum_member_timings
from benchkit.inference.results import SystemResult
from benchkit.labels.rules import load_rules
from benchkit.schema.records import SystemRecord

RULES = load_rules()


def compute_majority_vote(**members):
    tags = {
        name: (pa.array([tag.strip("_") or None for tag in tag_text.split()], pa.string()), tagset)
        for name, (tag_text, tagset) in members.items()
    }
    word_count = len(next(iter(tags.values()))[0])
    votes = build_vote_matrix(tags, pa.array(["so"] * word_count), RULES)
    return select_majority_tags(votes, np.array([0, word_count])).to_pylist(), votes.tagset


def get_system_records(run):
    return {record.name: record for record in run.gold().systems}


def get_predicted_tags(run, name):
    return run.answers().tags[name].to_pylist()


def test_vote_selects_most_frequent_tag_regardless_of_member_order():
    columns = [" ".join(row) for row in np.random.default_rng(0).choice(["A", "B", "C", "_"], (4, 300))]
    results = [
        compute_majority_vote(**{name: (column, None) for name, column in zip("wxyz", order, strict=True)})[0]
        for order in permutations(columns)
    ]
    assert all(result == results[0] for result in results)
    for tag, member_tags in zip(results[0], zip(*map(str.split, columns), strict=True), strict=True):
        votes = Counter(member_tag for member_tag in member_tags if member_tag != "_")
        assert votes[tag] == max(votes.values()) if votes else tag is None


def test_vote_breaks_ties_by_sentence_agreement_then_alphabetically():
    assert compute_majority_vote(a=("X X A", None), b=("X Y B", None), c=("X Y C", None))[0] == ["X", "Y", "B"]


def test_coarse_tag_counts_as_vote_for_its_fine_tags():
    members = {"a": ("PTKIFG ADJA", "stts-ibk"), "b": ("ADJD NN", "stts-ibk"), "c": ("ADV ADJ(A)", "stts-hanta")}
    assert compute_majority_vote(**members) == (["PTKIFG", "ADJA"], "stts-ibk")
    assert compute_majority_vote(a=("NN", "stts"), b=("NE", "stts"), c=("NOUN", "upos")) == (["NOUN"], "upos")


def test_ensemble_specs_are_parsed_to_canonical_form():
    spec_texts = [
        spec.text for spec in parse_ensemble_specs([" Vote , oracle:b+a,trusted=a,b.toml,confidence,", "vote"])
    ]
    assert spec_texts == ["vote", "oracle:a+b", "trusted=a,b.toml", "confidence"]


@pytest.fixture(scope="module")
def file_scorer(tmp_path_factory):
    """A function that scores synthetic predictions. Only `nouns` is correct on nouns, and only `verbs` on verbs."""
    directory = tmp_path_factory.mktemp("files")
    tags_by_system = {"gold": "NN VVFIN ADV", "nouns": "NN ADJA ADV", "verbs": "NE VVFIN ADV", "poor": "NE ADJA ADJD"}
    for text in ("test", "dev"):
        for name, tags in tags_by_system.items():
            sentences = [
                " ".join(f"{text}{index}{suffix}/{tag}" for suffix, tag in zip("abc", tags.split(), strict=True))
                for index in range(20)
            ]
            write_vertical(directory / text / f"{name}.tsv", sentences)

    def score_files(text="test", names=("nouns", "verbs", "poor"), **options):
        return benchkit.score(
            directory / text / "gold.tsv", [directory / text / f"{name}.tsv" for name in names], **options
        )

    score_files.dev_run = score_files("dev", out=directory / "dev-run").folder
    return score_files


def test_score_combines_files_and_does_not_rank_upper_bounds(file_scorer):
    run = file_scorer(ensemble=f"vote,oracle,oracle:nouns+poor,trusted={file_scorer.dev_run}")
    correct_counts = [get_score_counts(run, name)[0] for name in ("vote", "oracle", "oracle:nouns+poor", "trusted")]
    assert correct_counts == [20, 60, 40, 60]
    records = get_system_records(run)
    assert [(records[name].group, records[name].combines) for name in ("oracle", "trusted")] == [
        ("bound", ["nouns", "poor", "verbs"]),
        ("main", ["nouns", "poor", "verbs"]),
    ]
    system_names = {
        *run.ranks["system"],
        *run.pairs["system"],
        *run.pairs["other"],
        *run.ranking().index,
        *run.answers().tags,
    }
    assert system_names == {"nouns", "verbs", "poor", "vote", "trusted"}
    assert run.timing.empty


def test_trusted_never_trains_on_scored_words(file_scorer, tmp_path):
    with pytest.raises(benchkit.BenchkitError, match="is not held out: 60 words"):
        file_scorer("dev", ensemble=f"trusted={file_scorer.dev_run}")
    run = file_scorer(ensemble="trusted")
    assert (get_score_counts(run, "trusted"), get_system_records(run)["trusted"].group) == ((60, 60), "cross-validated")

    tags_by_system = {"gold": ["NN", "ADV"], "one": ["NN", "XY"], "two": ["XY", "ADV"]}  # each is correct in one fold
    gold, *prediction_paths = (
        write_vertical(tmp_path / f"{name}.tsv", [f"a/{a}", f"b/{b}"]) for name, (a, b) in tags_by_system.items()
    )
    assert get_score_counts(benchkit.score(gold, prediction_paths, ensemble="trusted"), "trusted") == (0, 2)


def test_trust_rules_apply_and_rescore_without_their_file(file_scorer, tmp_path):
    rules = tmp_path / "trust.toml"
    rules.write_text('[[trust]]\ntagger = "nouns"\ntags = "NN"\n[[trust]]\ntagger = "verbs"\nform = "TEST1.b"\n')
    run = file_scorer(ensemble=["vote", f"trusted={rules}"], out=tmp_path / "run")
    assert get_score_counts(run, "trusted")[0] == 50
    rules.write_text('[[trust]]\ntagger = "nouns"\ntags = "NNN"\n')
    with pytest.raises(benchkit.BenchkitError, match="has no tag 'NNN'"):
        benchkit.rescore(run, ensemble=f"trusted={rules}")
    rules.unlink()
    pd.testing.assert_frame_equal(benchkit.rescore(run).scores, run.scores)
    rescored = benchkit.rescore(run, ensemble="none,oracle")
    assert list(get_system_records(rescored)) == ["nouns", "verbs", "poor", "oracle"]


def test_merging_runs_recomputes_the_vote(file_scorer, tmp_path):
    first = file_scorer(names=("nouns", "verbs"), ensemble="vote", out=tmp_path / "first")
    merged = benchkit.rescore([first, file_scorer(names=("poor",), out=tmp_path / "second")])
    assert (get_system_records(merged)["vote"].combines, get_score_counts(merged, "vote")[0]) == (
        ["nouns", "poor", "verbs"],
        20,
    )


@pytest.mark.parametrize(
    ("ensemble", "message"),
    [
        ("votes", "Did you mean 'vote'"),
        ("vote:nouns", "two or more different members"),
        ("vote:nouns+nuns", "needs 'nuns'"),
        ("vote=x.toml", "only trusted"),
        ("confidence", "none from nouns, poor, verbs"),
        ("oracle-nbest", "needs a tagger with n-best tags"),
        ("trusted=nowhere", "holds no finished run"),
        ("trusted,trusted=x.toml", "Two ensembles would be called"),
    ],
)
def test_score_rejects_invalid_ensemble(file_scorer, ensemble, message):
    with pytest.raises(benchkit.BenchkitError, match=message):
        file_scorer(ensemble=ensemble)


def test_members_with_different_tokenisation_and_probabilities(tmp_path):
    gold = write_conllu_text(
        tmp_path / "gold.conllu", "1-2 zum\n1 zu _ _ APPR\n2 dem _ _ ART\n3 See _ _ NN\n4 hin _ _ ADV"
    )
    pad = "_ _ _ _"
    joined = f"1 zum _ _ APPRART {pad} Tag1=APPRART|Prob1=0.9\n2 Seehin _ _ NE {pad} Tag1=NE|Prob1=1"
    split = f"""1-2 zum\n1 zu _ _ PTKZU {pad} Tag1=PTKZU|Prob1=0.8\n2 dem _ _ PDS {pad} Tag1=PDS|Prob1=0.95
                3 See _ _ NN {pad} Tag1=NN|Prob1=0.1\n4 hin _ _ PTKVZ {pad} Tag1=PTKVZ|Prob1=0.5|Tag2=ADV|Prob2=0.4"""
    prediction_paths = [
        write_conllu_text(tmp_path / "joined.conllu", joined),
        write_conllu_text(tmp_path / "split.conllu", split),
    ]
    run = benchkit.score(gold, prediction_paths, ensemble="confidence,oracle,oracle-nbest,oracle-nbest:split")
    assert get_predicted_tags(run, "confidence") == ["APPR", "PDS", "NN", "PTKVZ"]
    assert [get_score_counts(run, name)[0] for name in ("oracle", "oracle-nbest", "oracle-nbest:split")] == [3, 4, 2]


def make_nbest_method(side_effect):
    def tag_nbest(self, sentences, n):
        side_effect()
        return [[[("NN", 0.75), ("NE", 0.25)] for _ in words] for words in sentences]

    return tag_nbest


def allocate_memory():
    buffer = b"x" * 300_000_000
    time.sleep(0.35)
    return buffer


def test_nbest_tags_do_not_affect_tag_cost_and_failed_members_are_excluded(run_on_tiny_gold, tmp_path):
    taggers = [
        make_word_tagger("hog", lambda word: "NN", tag_nbest=make_nbest_method(allocate_memory)),
        make_word_tagger("fragile", lambda word: "ART", tag_nbest=make_nbest_method(lambda: os._exit(3))),
        make_word_tagger("broken", lambda word: 1 / 0),
    ]
    run = run_on_tiny_gold(taggers, ensemble="vote,vote:hog+broken,oracle-nbest", out=tmp_path / "run")
    timing = run.timing.query("step == 'tag'").set_index("system")
    assert timing.at["hog", "peak_rss_mb"] < 200
    assert "Tag1=NN|Prob1=0.7500|Tag2=NE|Prob2=0.2500" in (run.folder / "predictions/hog/gold.conllu").read_text()
    assert "no n-best tags are stored" in timing.at["fragile", "note"]
    assert run.failed == ["broken", "vote:broken+hog"]
    assert (get_system_records(run)["vote"].combines, get_system_records(run)["vote"].caveat) == (
        ["fragile", "hog"],
        "lacks broken, which failed",
    )
    assert get_score_counts(run, "oracle-nbest")[0] == 9
    assert benchkit.rescore(run).failed == run.failed


def test_run_rejects_invalid_ensemble_before_any_tagger_starts(run_on_tiny_gold):
    reported_steps = []
    with pytest.raises(benchkit.BenchkitError, match="needs two or more taggers, and there is only baseline"):
        run_on_tiny_gold("baseline", ensemble="vote", progress=lambda task, step, *_: reported_steps.append(step))
    assert reported_steps == ["preparing the training data"]


def test_ensemble_with_cross_validated_member_is_in_cross_validated_group(tmp_path):
    gold = write_vertical(tmp_path / "gold.tsv", [*GERMAN[:1], *OTHER_GERMAN[:1]])
    run = benchkit.run(["baseline", make_word_tagger("nouns", lambda word: "NN")], gold, trials=1, ensemble="vote")
    assert get_system_records(run)["vote"].group == "cross-validated"


@pytest.fixture(scope="module")
def ensemble_run(tmp_path_factory):
    """The directory, three trained models, the test corpus, and a run with ensembles of those models."""
    directory = tmp_path_factory.mktemp("live")
    corpus = benchkit.read_corpus("starter:train")
    for name, parity in (("even", 0), ("odd", 1)):
        benchkit.train("hmm", corpus.select(np.arange(corpus.n_sentences) % 2 == parity), out=directory / name)
    benchkit.train("baseline", corpus, out=directory / "third")
    gold, models = benchkit.read_corpus("starter:test"), [directory / name for name in ("even", "odd", "third")]
    test, dev = (gold.select(np.arange(gold.n_sentences) % 2 == parity) for parity in (0, 1))
    run = benchkit.run(models, test, trials=1, ensemble="vote,confidence", out=directory / "run")
    predictions = {}
    for model in models:
        with benchkit.load_tagger(model) as tagger:
            tags = [tag for sentence in tagger.tag(dev.by_sentence()) for tag in sentence]
        predictions[model.name] = dev.without_labels().with_words(xpos=tags)
    held_out = benchkit.score(dev, predictions, out=directory / "held-out").folder
    return (
        directory,
        models,
        test,
        benchkit.rescore(run, ensemble=f"trusted={held_out},oracle,oracle-nbest", out=directory / "more"),
    )


def test_ensemble_cpu_time_is_sum_of_members(ensemble_run):
    cpu_seconds = ensemble_run[3].timing.set_index(["step", "system"])["cpu_s"]
    assert cpu_seconds["tag"]["vote"] == pytest.approx(cpu_seconds["tag"][["even", "odd", "third"]].sum())
    assert cpu_seconds["tag"]["confidence"] == pytest.approx(cpu_seconds["nbest"][["even", "odd"]].sum())


def test_ensemble_cpu_time_is_unknown_if_a_member_is_untimed(ensemble_run, tmp_path):
    run = benchkit.open_run(shutil.copytree(ensemble_run[0] / "run", tmp_path / "run"))
    for name in ("timing", "register_timing"):
        getattr(run, name).query("step != 'nbest'").to_csv(run.folder / f"{name}.csv", index=False)
    [row] = benchkit.rescore(run.folder).timing.query("system == 'confidence'").to_dict("records")
    assert np.isnan(row["cpu_s"]) and "no time was taken for the n-best tags of even" in row["note"]


def test_oracles_are_upper_bounds(ensemble_run):
    run, any_correct_mask = ensemble_run[3], np.zeros(ensemble_run[2].n_words, bool)
    for name in ("even", "odd", "third"):
        any_correct_mask |= np.array(get_predicted_tags(run, name)) == np.array(
            ensemble_run[2].column("xpos").to_pylist()
        )
    assert (
        get_score_counts(run, "vote")[0]
        < get_score_counts(run, "oracle")[0]
        == any_correct_mask.sum()
        < get_score_counts(run, "oracle-nbest")[0]
    )


@pytest.mark.parametrize("method", ["vote", "confidence", "trusted"])
def test_loaded_ensemble_predicts_same_tags_as_run(ensemble_run, method):
    _, models, test, run = ensemble_run
    members = models[1::-1] if method == "confidence" else models[::-1]
    with benchkit.load_tagger(members, ensemble=get_system_records(run)[method].ensemble) as tagger:
        tags = [tag for sentence in tagger.tag(test.by_sentence()) for tag in sentence]
        assert tags == get_predicted_tags(run, method)
        with pytest.raises(benchkit.BenchkitError, match="gives no n-best"):
            tagger.tag_nbest([["Haus"]], 2)


def test_tag_command_applies_ensemble_with_patterns_and_member_option(ensemble_run):
    (ensemble_run[0] / "in.txt").write_text("Die Katze schläft :-)\n", encoding="utf-8")
    arguments = ["--patterns", "in.txt", "--format", "tokenised", "--ensemble", "vote", "--option", "odd.beam=50"]
    process = run_cli("tag", "even,odd,third", *arguments, cwd=ensemble_run[0])
    tags = [line.split("\t")[4] for line in process.stdout.splitlines() if line[:1].isdigit()]
    assert tags[:2] + tags[3:] == ["ART", "NN", "XY"], process.stderr


@pytest.mark.parametrize(
    ("ensemble", "message"),
    [("oracle", "Without gold"), ("trusted", "Without gold"), ("confidence", "third gives none"), (None, "several")],
)
def test_tag_rejects_invalid_ensemble(ensemble_run, ensemble, message):
    with pytest.raises(benchkit.BenchkitError, match=message):
        benchkit.tag(",".join(map(str, ensemble_run[1])), io.BytesIO(b"Haus"), out=io.BytesIO(), ensemble=ensemble)


@pytest.mark.parametrize(
    ("column", "value", "expected_note"),
    [
        ("is_waiting", True, "mostly waiting"),
        ("is_comparable", False, "not comparable"),
        ("machine_note", "timed on another machine (Z80)", "timed on another machine (Z80)"),
    ],
)
def test_summed_timing_inherits_member_flags(column, value, expected_note):
    def build_member(name, **columns):
        row = dict.fromkeys(("trial", "tokens", "cpu_s", "wall_s", "cpu_s_per_1k", "peak_rss_mb"), 1)
        row |= dict.fromkeys(("register", "note", "load_step", "machine_note"))
        row |= {"step": "tag", "is_comparable": True, "is_cached": False, "is_waiting": False}
        return SystemResult(SystemRecord(name=name, description=""), stored_timing_rows=[row | columns])

    [row] = sum_member_timings([build_member("a"), build_member("b", **{column: value})], (), only_nbest=False)
    assert (row["cpu_s"], row[column]) == (2, value)
    assert row["note"].startswith(f"the sum of its members; {expected_note}")


def test_trust_rule_in_nfd_matches_nfc_form(tmp_path):
    (tmp_path / "trust.toml").write_text('[[trust]]\ntagger = "b"\nform = "ha\u0308tt"\n', encoding="utf-8")
    forms = pa.array(["hätt"])
    votes = build_vote_matrix({"a": (pa.array(["NN"]), None), "b": (pa.array(["VAFIN"]), None)}, forms, RULES)
    trust_model = RuleTrustModel.from_file(str(tmp_path / "trust.toml"))
    assert trust_model.compute_vote_weights(votes, forms).tolist() == [[0], [1]]
