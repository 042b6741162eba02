"""Loading of models from the Hugging Face hub or a directory, without running remote code or loading pickles."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import transformers

import benchkit


def fetch_config(source: str) -> Any:
    """Return the configuration of the model ``source``, without loading its weights."""
    with _guard_loading(source):
        return _load_config(source)


def load_pretrained(source: str, tags: Sequence[str] | None, layer_limit: int | None = None) -> tuple[Any, Any]:
    """Load a tokenizer and a network.

    Args:
        source: A hub name or a directory.
        tags: The labels of a new output layer, or None if the model must have a trained output layer.
        layer_limit: The maximum number of encoder layers to load, from the lowest, or None for all.

    Returns:
        The tokenizer and the network.

    Raises:
        BenchkitError: If the model cannot be loaded, or lacks weights or a tokenizer.
    """
    with _guard_loading(source):
        config = _load_config(source, tags, layer_limit)
        network, loading_info = transformers.AutoModelForTokenClassification.from_pretrained(
            source,
            config=config,
            use_safetensors=True,
            trust_remote_code=False,
            dtype="float32",
            ignore_mismatched_sizes=bool(tags),
            output_loading_info=True,
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            source, config=config, trust_remote_code=False, add_prefix_space=True
        )
    uninitialised_keys = {*loading_info["missing_keys"], *(key for key, *_ in loading_info["mismatched_keys"])}
    if missing_keys := [
        key for key in uninitialised_keys if not tags or key.startswith(f"{network.base_model_prefix}.")
    ]:
        remedy = "The model cannot be fine-tuned." if tags else "To fine-tune it, set the option encoder instead."
        raise benchkit.BenchkitError(f"The model '{source}' has no weights for {min(missing_keys)}. {remedy}")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise benchkit.BenchkitError(f"The model '{source}' has no tokenizer. Save one in the model's directory.")
    return tokenizer, network


def _load_config(source: str, tags: Sequence[str] | None = None, layer_limit: int | None = None) -> Any:
    """Load the configuration, inferring ``model_type`` if necessary.

    ``AutoConfig`` requires that key, but older models such as GBERT declare only their architecture.
    """
    config_dict, _ = transformers.PreTrainedConfig.get_config_dict(source)
    if not config_dict:
        raise OSError("config.json is missing")
    if "model_type" not in config_dict:
        config_dict["model_type"] = getattr(transformers, config_dict["architectures"][0]).config_class.model_type
    if tags:
        config_dict |= {"id2label": dict(enumerate(tags)), "label2id": {tag: index for index, tag in enumerate(tags)}}
        config_dict["num_labels"] = len(tags)
    config = transformers.AutoConfig.for_model(**config_dict)
    if layer_limit and layer_limit < config.num_hidden_layers:
        config.num_hidden_layers = layer_limit
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[:layer_limit]
    return config


@contextmanager
def _guard_loading(source: str) -> Iterator[None]:
    """Disable library logging and weight conversion, and convert loading errors to ``BenchkitError``."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # For a hub model with only pickled weights, transformers would send its name to a conversion service and load the
    # resulting unmerged pull request. This variable is the library's only switch for that.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    try:
        yield
    except Exception as error:  # the hub, the tokenizers and safetensors raise unrelated exception types
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise benchkit.BenchkitError(
            f"The model '{source}' cannot be loaded: {cause[:250]}\n"
            "Name a model on the Hugging Face hub, or a directory, with weights in safetensors."
        ) from error
