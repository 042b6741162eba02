"""The trained hmm-em model: tagging, saving and loading."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

import benchkit

from ..model_file import ModelFile, validate_strings
from ..sentences import decode_tags, get_sentence_lengths, iter_chunks, select_nbest, validate_nbest_size
from .classes import AmbiguityClasses
from .kernels import BOUNDARY, HmmParameters, run_forward_backward, run_viterbi

MODEL_FILE = ModelFile("hmm-em", format_version=1)
_MAX_POSTERIORS_PER_CHUNK = 2_000_000
"""Bounds memory use independently of the tagset size: each word has one posterior for each tag."""


@dataclass(frozen=True)
class Model:
    classes: AmbiguityClasses
    hmm: HmmParameters
    likelihoods: list[float]
    """The log-likelihood of the untagged text initially, and after each Baum-Welch iteration."""

    @cached_property
    def _log_parameters(self) -> HmmParameters:
        return self.hmm._replace(emissions=np.log(self.hmm.emissions), transitions=np.log(self.hmm.transitions))

    def tag(self, sentences: benchkit.Sentences) -> list[list[str]]:
        text = self.classes.encode_sentences(sentences)
        path = np.empty(len(text), np.int64)
        run_viterbi(self._log_parameters, text, path)
        return decode_tags(path[text != BOUNDARY] - 1, self.classes.tags, get_sentence_lengths(sentences))

    def tag_nbest(self, sentences: benchkit.Sentences, n: int) -> benchkit.NBest:
        validate_nbest_size(n)
        chunks = iter_chunks(sentences, _MAX_POSTERIORS_PER_CHUNK // self.classes.n_states)
        return [sentence for chunk in chunks for sentence in self._tag_chunk_nbest(chunk, n)]

    def _tag_chunk_nbest(self, sentences: benchkit.Sentences, n: int) -> benchkit.NBest:
        text, hmm = self.classes.encode_sentences(sentences), self.hmm
        posteriors = np.zeros((len(text), self.classes.n_states))
        run_forward_backward(hmm, text, np.zeros_like(hmm.emissions), np.zeros_like(hmm.transitions), posteriors)
        nbest = select_nbest(
            posteriors[text != BOUNDARY, 1:].clip(max=1), self.classes.tags, get_sentence_lengths(sentences), n
        )
        return [[[pair for pair in word if pair[1] > 0] for word in sentence] for sentence in nbest]

    def write_files(self, directory: Path) -> None:
        tables = {"known": self.classes.known, "guessed": self.classes.guessed}
        header = {"tags": self.classes.tags, **{name: list(table) for name, table in tables.items()}}
        symbols = {name: np.fromiter(table.values(), np.int64) for name, table in tables.items()}
        MODEL_FILE.write_archive(directory, header | {"likelihoods": self.likelihoods}, self.hmm._asdict() | symbols)

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        with MODEL_FILE.open_archive(directory) as (header, arrays):
            starts, states, *symbols = (
                arrays[name].astype(np.int64, casting="safe").ravel()
                for name in ("starts", "states", "known", "guessed")
            )
            known, guessed = (
                dict(zip(validate_strings(header[name]), class_ids.tolist(), strict=True))
                for name, class_ids in zip(("known", "guessed"), symbols, strict=True)
            )
            classes = AmbiguityClasses(validate_strings(header["tags"]), known, guessed, starts, states)
            hmm = HmmParameters(
                starts, states, *(arrays[name].astype(np.float64) for name in ("emissions", "transitions"))
            )
            _validate_model(classes, hmm)
            return cls(classes, hmm, header["likelihoods"])


def _validate_model(classes: AmbiguityClasses, hmm: HmmParameters) -> None:
    """Raise ValueError unless the model is safe for the kernels, which do not check their indices."""
    if hmm.starts[:2].tolist() != [0, 1] or hmm.starts[-1] != len(hmm.states) or np.diff(hmm.starts).min() < 1:
        raise ValueError("the class offsets do not match the entries")
    if hmm.states[0] != BOUNDARY or hmm.states[1:].min() < 1 or hmm.states.max() >= classes.n_states:
        raise ValueError("a tag ID is out of range")
    symbols = {*classes.known.values(), *classes.guessed.values()}
    if "" not in classes.guessed or min(symbols) < 1 or max(symbols) >= len(classes):
        raise ValueError("a class is missing or out of range")
    for table, shape in ((hmm.emissions, hmm.states.shape), (hmm.transitions, (classes.n_states,) * 2)):
        if table.shape != shape or not ((table > 0) & (table <= 1)).all():
            raise ValueError("a probability is missing or out of range")
