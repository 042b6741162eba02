"""Corpus size, lexical diversity and tag ambiguity, as in Table 1 of Rehbein, Ruppenhofer and Zimmermann (2018)."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchkit.corpus.columns import Corpus, Indices, Mask, compute_offsets, convert_to_mask, encode_values

DEFAULT_SAMPLE_SIZE = 3000
NO_VALUE = "(none)"


def compute_expected_type_token_ratio(frequencies: Indices, sample_size: int) -> float | None:
    """Return the mean type-token ratio of all samples of ``sample_size`` words without replacement (Hurlbert 1971).

    ``frequencies`` has the token count of each type. The result is None if their sum is below ``sample_size``.
    """
    total = int(frequencies.sum())
    if total < sample_size:
        return None
    remaining_counts = total - np.arange(frequencies.max())
    # The probability that a sample contains none of a type's first 1, 2, ... tokens.
    miss_probabilities = np.cumprod(np.maximum(0, remaining_counts - sample_size) / remaining_counts)
    return float((1 - miss_probabilities[frequencies - 1]).sum() / sample_size)


def compute_corpus_statistics(
    corpus: Corpus, level: str, groups: Mapping[str, pa.Array], vocabularies: Mapping[str, pa.Array], sample_size: int
) -> Iterator[dict[str, Any]]:
    """Yield a row of statistics for the whole corpus, and one for each value of each key in ``groups``.

    Args:
        corpus: The corpus.
        level: The name of the tag column, which may be empty.
        groups: By metadata key, the value of each sentence.
        vocabularies: By name, the known word forms. Each adds a column ``oov:NAME``.
        sample_size: The number of words for the type-token ratio.
    """
    encoded_forms, lengths = corpus.encoded("form"), corpus.lengths
    forms, tags = encoded_forms.indices.to_numpy().astype(np.int64), encode_values(corpus.encoded(level))[0]
    oov_masks: dict[str, Mask] = {
        f"oov:{name}": ~convert_to_mask(pc.is_in(encoded_forms.dictionary, vocabulary))
        for name, vocabulary in vocabularies.items()
    }

    def build_row(name: str, sentences: Indices) -> dict[str, Any]:
        sentence_lengths = lengths[sentences]
        word_indices = np.arange(sentence_lengths.sum()) + np.repeat(
            corpus.offsets[sentences] - compute_offsets(sentence_lengths)[:-1], sentence_lengths
        )
        types, frequencies = np.unique(forms[word_indices], return_counts=True)
        return {
            "slice": name,
            "sentences": len(sentence_lengths),
            "words": len(word_indices),
            "vocabulary": len(types),
            "ttr": compute_expected_type_token_ratio(frequencies, sample_size),
            **_compute_ambiguity(forms[word_indices], tags[word_indices]),
            "mean_length": float(sentence_lengths.mean()),
            "median_length": float(np.median(sentence_lengths)),
            "max_length": int(sentence_lengths.max()),
            **{column: frequencies[is_oov[types]].sum() / len(word_indices) for column, is_oov in oov_masks.items()},
        }

    yield build_row("all", np.arange(corpus.n_sentences))
    for key, values in groups.items():
        codes, names = encode_values(values.fill_null(NO_VALUE))
        sentence_groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        for name, sentences in sorted(
            zip(names, sentence_groups, strict=True), key=lambda pair: _get_natural_sort_key(pair[0])
        ):
            yield build_row(f"{key}={name}", sentences)


def _get_natural_sort_key(name: str) -> tuple[int, str]:
    return len(name) if name.isdecimal() else 0, name


def _compute_ambiguity(forms: Indices, tags: Indices) -> dict[str, float | None]:
    """Return, for the tagged words, the number of tags and the shares of tokens and types with several tags."""
    forms, tags = forms[tags >= 0], tags[tags >= 0]
    if not len(tags):
        return dict.fromkeys(("tags", "ambiguous_words", "ambiguous_types"))
    tag_count = tags.max() + 1
    pairs, counts = np.unique(forms * tag_count + tags, return_counts=True)
    _, pair_form_indices, tags_per_form = np.unique(pairs // tag_count, return_inverse=True, return_counts=True)
    return {
        "tags": len(np.unique(pairs % tag_count)),
        "ambiguous_words": counts[tags_per_form[pair_form_indices] > 1].sum() / len(tags),
        "ambiguous_types": float((tags_per_form > 1).mean()),
    }
