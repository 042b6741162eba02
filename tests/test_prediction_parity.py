"""Every entry point gets the same predictions from one tool."""

import io
import json
import sys
from dataclasses import replace
from itertools import chain

import pytest
from experiment_samples import PLUGIN_SOURCE, read_training_log
from samples import make_word_tagger, write_conllu_text, write_vertical

import benchkit
from benchkit.conformance.check import build_check_job
from benchkit.evaluation.selection import select_systems
from benchkit.labels.rules import load_rules
from benchkit.plugin.name_resolution import resolve_setups

LEXICON_PLUGIN = '''
import benchkit

LEXICON = {lexicon}

class LexiconTagger(benchkit.Tagger):
    """Looks up each word."""
    name = "{name}"
    tagset = {tagset!r}

    def tag(self, sentences):
        return [[LEXICON.get(form, {default!r}) for form in forms] for forms in sentences]
'''
RANDOM_PLUGIN = '''
import random
import benchkit

class RandomTagger(benchkit.Tagger):
    """Draws a tag for each word length while it loads."""
    name = "dice"
    tagset = "stts"

    def load(self):
        self.tags = random.choices(["NN", "NE", "ADV", "ADJA", "ADJD", "VVFIN", "XY", "FM"], k=100)

    def tag(self, sentences):
        return [[self.tags[len(form)] for form in forms] for forms in sentences]
'''
STTS = {"Anna": "NE", "wohnt": "VVFIN", "im": "APPRART", "Haus": "NN", "und": "KON", "liest": "VVFIN", ".": "$."}
UPOS = {"Anna": "PROPN", "wohnt": "VERB", "im": "ADP", "Haus": "NOUN", "und": "CCONJ", "liest": "VERB", ".": "PUNCT"}
GOLD = "Anna/NE wohnt/VVFIN im/APPRART Haus/NN vnd/KON liest/VVFIN www.example.org/XY ./$."
FORMS = [word.rpartition("/")[0] for word in GOLD.split()]
SPLIT_GOLD = """
    1 Paul _ _ NE
    2 wohnt _ _ VVFIN
    3-4 im
    3 in _ _ APPR
    4 dem _ _ ART
    5 Haus _ _ NN
    6 . _ _ $.
"""
TRAINING = ["Der/ART Rat/NN tagt/VVFIN in/APPR Bonn/NE ./$."]
PLUGINS = ["lexicon.py", "adverbs.py", "dice.py", "./split-model"]
EXPECTED_TAGS = {
    (False, False): "NE VVFIN APPRART NN FM VVFIN FM $.",
    (True, False): "NE VVFIN APPRART NN KON VVFIN FM $.",
    (False, True): "NE VVFIN APPRART NN FM VVFIN XY $.",
    (True, True): "NE VVFIN APPRART NN KON VVFIN XY $.",
}
"""The output of ``lexicon`` by whether a normaliser and patterns are used."""
VARIANT_OPTIONS = {"normalise": "modern.toml", "patterns": "urls.toml"}


@pytest.fixture(scope="module", autouse=True)
def project(tmp_path_factory):
    """The working directory, with plugins, corpora, a normaliser, patterns and a model that splits contractions."""
    directory = tmp_path_factory.mktemp("parity")
    normaliser = [sys.executable, "-c", "import sys; sys.stdout.write(sys.stdin.read().replace('vnd', 'und'))"]
    files = {
        "lexicon.py": LEXICON_PLUGIN.format(name="lexicon", lexicon=STTS, tagset="stts", default="FM"),
        "adverbs.py": LEXICON_PLUGIN.format(name="adverbs", lexicon={".": "$."}, tagset="stts", default="ADV"),
        "universal.py": LEXICON_PLUGIN.format(name="universal", lexicon=UPOS, tagset=None, default="X"),
        "dice.py": RANDOM_PLUGIN,
        "memory.py": PLUGIN_SOURCE,
        "modern.toml": f"command = {json.dumps(normaliser)}",
        "urls.toml": "[[pattern]]\nname = 'url'\nform = 'www[.].+'\ntags = { stts = 'XY' }",
    }
    for name, content in files.items():
        (directory / name).write_text(content, encoding="utf-8")
    write_vertical(directory / "gold.tsv", [GOLD])
    write_vertical(directory / "train.tsv", TRAINING)
    write_conllu_text(directory / "split.conllu", SPLIT_GOLD)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        benchkit.train("baseline", "split.conllu", out="split-model", tagset="stts")
        yield directory


@pytest.fixture(scope="module")
def scheduler_address():
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 1, "threads_per_worker": 2, "processes": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(host="127.0.0.1", protocol="tcp://", **settings) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(scope="module")
def local_run():
    return benchkit.run(PLUGINS, "gold.tsv", trials=1, ensemble="vote", **VARIANT_OPTIONS)


def get_run_tags(run, system_name):
    return run.answers().tags[system_name].to_pylist()


def tag_file(model, file="gold.tsv", **options):
    output = io.BytesIO()
    benchkit.tag(model, file, out=output, **options)
    rows = [line.split("\t") for line in output.getvalue().decode().splitlines()]
    return [row[4] for row in rows if row[0].isdigit()]


def tag_forms(model, sentences=(FORMS,), **options):
    with benchkit.load_tagger(model, **options) as loaded_tagger:
        return list(chain(*loaded_tagger.tag(sentences)))


def is_cpu_time_omitted(tool, model_directory):
    timing = benchkit.run([tool, model_directory], "gold.tsv", "train.tsv", trials=1).timing
    [is_omitted] = timing.query("system == 'model' and step == 'tag'")["cpu_s"].isna()
    return is_omitted


def run_self_training(directory, teacher, teacher_name, text, gold="gold.tsv", **options):
    """Return the experiment, and the tags of ``text`` in the student's training data, or None if it was not added."""
    (directory / "text.txt").write_text(text + "\n", encoding="utf-8")
    method = {"base": "base", "unlabelled": str(directory / "text.txt"), "taggers": teacher_name}
    design = {
        "plugins": ["memory.py", teacher],
        "gold": gold,
        "unlabelled_format": "tokenised",
        "training": {"base": "train.tsv"},
        "self_training": {"auto": method},
        "options": {"memory": {"log": str(directory / "log")}},
    }
    experiment = benchkit.experiment(design, **options)
    added = set(read_training_log(directory)[-1]["sentences"]) - set(TRAINING)
    return experiment, [word.rpartition("/")[2] for word in added.pop().split()] if added else None


@pytest.mark.parametrize(("has_normaliser", "has_patterns"), EXPECTED_TAGS)
def test_run_tag_and_load_tagger_agree_with_normalisers_and_patterns(local_run, has_normaliser, has_patterns):
    options = {"normalise": "modern.toml" if has_normaliser else None, "patterns": has_patterns and "urls.toml"}
    expected_tags = EXPECTED_TAGS[has_normaliser, has_patterns].split()
    assert get_run_tags(local_run, "lexicon" + "~modern" * has_normaliser + "~patterns" * has_patterns) == expected_tags
    assert tag_file("lexicon.py", **options) == expected_tags
    assert tag_forms("lexicon.py", **options) == expected_tags


def test_run_tag_and_load_tagger_agree_on_an_ensemble(local_run):
    expected_tags = get_run_tags(local_run, "vote")
    assert expected_tags[1:4] == ["VVFIN", "APPRART", "NN"]
    assert tag_file(PLUGINS, ensemble="vote") == tag_forms(PLUGINS, ensemble="vote") == expected_tags


def test_a_loaded_ensemble_rejects_undeclared_upos_tags_among_stts_tags():
    with pytest.raises(benchkit.BenchkitError, match='Set tagset = "upos"'):
        tag_forms(["lexicon.py", "adverbs.py", "universal.py"], ensemble="vote")


def test_a_dask_worker_returns_the_predictions_of_a_local_run(local_run, scheduler_address):
    design = {"plugins": [*PLUGINS, "memory.py"], "gold": "gold.tsv", "training": {"base": "train.tsv"}}
    design["ensemble"] = "vote:lexicon+adverbs+dice+split-model"
    remote_tags = benchkit.experiment(design | VARIANT_OPTIONS, scheduler=scheduler_address).run.answers().tags
    [ensemble_name] = [name for name in remote_tags if name.startswith("vote")]
    assert remote_tags[ensemble_name].to_pylist() == get_run_tags(local_run, "vote")
    local_names = set(local_run.answers().tags) - {"vote"}
    assert {"lexicon~modern~patterns", "dice", "split-model~modern"} <= local_names
    for name in local_names:
        assert remote_tags[name].to_pylist() == get_run_tags(local_run, name)


def test_a_model_that_splits_contractions_gets_their_parts(local_run, tmp_path):
    expected_tags = tag_forms("./split-model")
    assert expected_tags[1:4] == ["VVFIN", "APPRART", "NN"]
    assert tag_file("./split-model") == get_run_tags(local_run, "split-model") == expected_tags
    assert (
        run_self_training(tmp_path, "./split-model", "split-model", "Paul wohnt im Haus")[1][1:] == expected_tags[1:4]
    )


def test_a_tagger_that_joins_contractions_gets_the_surface_form(tmp_path, scheduler_address):
    expected_tags = ["FM", "VVFIN", "APPR", "ART", "NN", "$."]
    assert tag_file("lexicon.py", "split.conllu") == expected_tags
    experiment, added_tags = run_self_training(
        tmp_path, "lexicon.py", "lexicon", "Lena wohnt im Haus", "split.conllu", scheduler=scheduler_address
    )
    assert get_run_tags(experiment.run, "lexicon") == expected_tags
    assert added_tags == expected_tags[:-1]


@pytest.mark.parametrize("plugin", ["lexicon.py", "dice.py", "./split-model"])
def test_plugins_check_validates_the_predictions_of_load_tagger(plugin, tmp_path):
    [system], _ = select_systems(resolve_setups(plugin), {}, 0)
    sentence = tuple((form, "NN") for form in FORMS)
    job = build_check_job(system, tmp_path, [sentence], {}, load_rules(), None)
    assert replace(job, is_probing=False).run_with_restarts()[1]["tag"] == [tag_forms(plugin)]


def test_every_load_seeds_random_as_a_run_does(local_run):
    assert tag_forms("dice.py") == tag_forms("dice.py") == tag_file("dice.py") == get_run_tags(local_run, "dice")


def test_self_training_adds_no_undeclared_upos_tags_to_stts_data(tmp_path):
    experiment, added_tags = run_self_training(tmp_path, "universal.py", "universal", "Haus wohnt Haus liest")
    assert added_tags is None
    [cause] = experiment.failures["cause"]
    assert cause.startswith("universal could not label the unlabelled text") and "no rules lead" in cause


def test_a_saved_model_keeps_runs_elsewhere(tmp_path):
    remote_tool = type(
        "RemoteTagger",
        (make_word_tagger("remote", lambda _: "NN"), benchkit.TrainableTagger),
        {"runs_elsewhere": True, "train": lambda *_: None, "__module__": "__main__"},
    )
    benchkit.train(remote_tool, "train.tsv", out=tmp_path / "model")
    assert is_cpu_time_omitted(remote_tool, tmp_path / "model")


def test_a_saved_model_keeps_runs_elsewhere_that_its_options_set(tmp_path):
    class ConfiguredTagger(make_word_tagger("configured", lambda _: "NN"), benchkit.TrainableTagger):
        class Options(benchkit.Options):
            is_remote: bool = False

        @classmethod
        def for_options(cls, options):
            return type("RemoteTagger", (cls,), {"runs_elsewhere": options.is_remote, "__module__": "__main__"})

        def train(self, sentences, tags):
            """The tagger has no parameters."""

    benchkit.train(ConfiguredTagger, "train.tsv", out=tmp_path / "model", options={"is_remote": True})
    assert is_cpu_time_omitted(ConfiguredTagger, tmp_path / "model")
