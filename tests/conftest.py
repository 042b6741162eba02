"""Shared fixtures, which also isolate the tests from the network and the user's cache."""

import gc
import os
import string
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from fork_server import ForkServerPool
from samples import GERMAN, OTHER_GERMAN, write_vertical

import benchkit
from benchkit.execution import subprocess_executor

# Tests run in parallel, where PyTorch's threads would waste CPU time in spin-waits.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_WAIT_POLICY="PASSIVE")

_MIRROR_DIRECTORY = Path(
    os.environ.get("BENCHKIT_MIRROR") or Path(__file__).parents[2] / "shared" / "corpora"
).absolute()
_MODULES_WITH_SPAWNED_WORKERS = {
    "test_declared_remote",
    "test_execution",
    "test_faults",
    "test_profile",
    "test_stale_results",
}
"""These test start-up, signals, measurements or file tracking, so each worker is a new interpreter."""


def pytest_configure(config):
    gc.set_threshold(50_000)
    # Hypothesis checks its own generator with gc.get_referrers, which omits frozen objects.
    config.addinivalue_line("filterwarnings", "ignore:It looks like `register_random` was passed an object")


def pytest_collection_finish():
    gc.freeze()  # each full collection would scan the objects of PyTorch, spaCy and Stanza


def pytest_unconfigure():
    gc.unfreeze()  # Triton would report its frozen objects as leaks


@pytest.fixture(scope="session")
def _fork_servers():
    with closing(ForkServerPool()) as pool:
        yield pool


@pytest.fixture(scope="module", autouse=True)
def _forked_workers(request, _fork_servers):
    with pytest.MonkeyPatch.context() as patch:
        if sys.platform == "linux" and request.path.stem not in _MODULES_WITH_SPAWNED_WORKERS:
            replacement = SimpleNamespace(**vars(subprocess) | {"Popen": _fork_servers.start_supervisor})
            patch.setattr(subprocess_executor, "subprocess", replacement)
        yield


@pytest.fixture(scope="session", autouse=True)
def _isolated_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCHKIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("BENCHKIT_MIRROR", str(tmp_path_factory.mktemp("empty-mirror")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield


@pytest.fixture
def mirror(monkeypatch):
    """The mirror directory of the public corpora. The test is skipped if it does not exist."""
    if not _MIRROR_DIRECTORY.is_dir():
        pytest.skip("needs the public corpora: set BENCHKIT_MIRROR to their directory")
    monkeypatch.setenv("BENCHKIT_MIRROR", str(_MIRROR_DIRECTORY))
    return _MIRROR_DIRECTORY


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The directory of a tiny BERT with random weights, a character vocabulary and a maximum length of 64."""
    import torch
    import transformers

    directory = tmp_path_factory.mktemp("encoder")
    letters = string.ascii_letters + string.digits + "äöüß"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *string.punctuation]
    pieces += [f"##{letter}" for letter in letters]
    vocabulary = {piece: token_id for token_id, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(directory)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(pieces), max_position_embeddings=64, **sizes)
    transformers.BertModel(config).save_pretrained(directory)
    return directory


@pytest.fixture
def run_on_tiny_gold(tmp_path):
    """A function that calls ``benchkit.run`` with one trial on a tiny gold corpus."""
    gold, train = write_vertical(tmp_path / "gold.tsv", GERMAN), write_vertical(tmp_path / "train.tsv", OTHER_GERMAN)
    return lambda plugins, **options: benchkit.run(plugins, gold, **{"train": train, "trials": 1, **options})
