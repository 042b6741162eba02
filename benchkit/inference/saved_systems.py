"""A saved model as a system in a run, where it counts as pretrained."""

from pathlib import Path

from benchkit.corpus.columns import Corpus
from benchkit.datasets.dataset import Dataset
from benchkit.datasets.fingerprints import MAX_SEEN_SHARE, count_seen_words
from benchkit.errors import BenchkitError
from benchkit.inference.saved_model import FINGERPRINTS_FILE, SavedModel
from benchkit.labels.contractions import join_listed_forms, split_listed_forms
from benchkit.labels.recognition import has_majority_in_tagset
from benchkit.plugin.tool_spec import ToolSpec
from benchkit.plugin.tools import TrainableTagger


def build_model_spec(model: SavedModel, name: str | None = None) -> ToolSpec:
    """Return the declarations of ``model`` as a system of a run, called ``name`` or else as its directory."""
    if (name := name or model.name).lower() in ("all", "none"):
        raise BenchkitError(f"A system cannot be called '{model.name}'. Rename the directory {model.directory}.")
    return model.build_tool_spec(name)


def get_saved_model(tool: ToolSpec) -> SavedModel | None:
    """Return the saved model that ``tool`` describes, or None if it is a plugin."""
    if tool.manifest and tool.model_directory and issubclass(tool.tool_class, TrainableTagger):
        return SavedModel(tool.model_directory.parent, tool.manifest, tool.tool_class)
    return None


def apply_model_contractions(text: Corpus, model: SavedModel) -> Corpus:
    """Return ``text`` without labels, and with contractions joined or split as in the training data of ``model``."""
    return split_listed_forms(join_listed_forms(text, model.manifest.joined), model.manifest.split)


def count_seen_gold_words(model: SavedModel, gold: Dataset) -> int:
    """Return the number of ``gold`` words in sentences of the training, development or unlabelled data of ``model``."""
    fingerprints, corpus = Path(model.directory, FINGERPRINTS_FILE).read_bytes(), gold.text.corpus
    joined_corpus = join_listed_forms(corpus, model.manifest.split)  # unlabelled text keeps its contractions
    texts = (corpus, apply_model_contractions(corpus, model), joined_corpus)
    return min(corpus.n_words, max(count_seen_words(text, fingerprints) for text in texts))


def get_model_skip_reason(model: SavedModel, gold: Dataset) -> str | None:
    """Return why a score of ``model`` on ``gold`` would be misleading, or None."""
    manifest, word_count = model.manifest, gold.text.corpus.n_words
    if (seen_count := count_seen_gold_words(model, gold)) > MAX_SEEN_SHARE * word_count:
        return (
            f"was trained on this gold: {seen_count:,} of its {word_count:,} words are in sentences that the model has "
            f"seen. It learned from {manifest.trained_on}. Name the plugin {manifest.plugin} instead, which a run "
            "trains without them"
        )
    if manifest.tagset is None and not has_majority_in_tagset(gold.text.labels, manifest.tags):
        return "was trained on a tagset of its own, which has few of gold's tags"
    return None
