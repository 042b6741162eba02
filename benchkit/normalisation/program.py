"""A normaliser that runs an external program."""

import html
import os
import subprocess
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from benchkit.errors import BenchkitError, ToolFailedError
from benchkit.normalisation.interface import Normaliser, Sentences
from benchkit.plugin.external.description import InputLayout, OutputLayout, find_placeholders, validate_encoding
from benchkit.plugin.external.input_writer import encode_sentences
from benchkit.plugin.external.output_parser import OutputParser
from benchkit.plugin.external.subprocesses import LaunchConfig, run_stages
from benchkit.plugin.requirements import Program
from benchkit.processes import terminate_process_tree


class ProgramNormaliser(Normaliser):
    """Runs a command once for each call, without a shell.

    The program reads one word per line, with an empty line after each sentence. For each word it prints either the
    new spelling, or the word, a tab and the new spelling.

    Args:
        command: The argument list. The placeholders ``{input}`` and ``{output}`` replace the standard streams by
            files.
        encoding: The encoding of the program's input and output.
        working_directory: The program's working directory; by default the current directory.
        timeout: The time in seconds after which one call is terminated.

    Raises:
        BenchkitError: If ``command`` or ``encoding`` is invalid.
    """

    starts_process_per_call = True

    def __init__(
        self,
        command: Sequence[str | os.PathLike[str]],
        *,
        encoding: str = "utf-8",
        working_directory: Path | None = None,
        timeout: float = 600,
    ) -> None:
        if isinstance(command, str | os.PathLike) or not command:
            raise BenchkitError('Give the normaliser as a list of arguments, such as ["normalise", "--model", "de"].')
        self._command = [os.fspath(argument) for argument in command]
        if unknown := find_placeholders(*self._command) - {"input", "output"}:
            raise BenchkitError(
                f"The normaliser has no placeholder {{{min(unknown)}}}. Double a brace to use it literally."
            )
        try:
            self._encoding = validate_encoding(encoding)
        except ValueError as error:
            raise BenchkitError(f"The normaliser's encoding: {error}.") from error
        self._working_directory, self.timeout = (working_directory or Path()).absolute(), timeout

    def require_installed(self) -> None:
        """Raise ``BenchkitError`` if the executable is not found."""
        if missing := Program(
            self._create_launch_config().resolve_executable(self._command[0]), "correct the key 'command'."
        ).describe_missing():
            raise BenchkitError(f"The normaliser cannot run: its command {missing}")

    def _create_launch_config(self) -> _TimeoutLaunchConfig:
        return _TimeoutLaunchConfig(
            self._working_directory,
            directory=".",
            environment={},
            launcher=(),
            placeholder_values={},
            timeout=self.timeout,
        )

    def _run_program(self, data: bytes) -> bytes:
        launch_config, start_time = self._create_launch_config(), time.monotonic()
        try:
            return run_stages(launch_config, [self._command], data)
        except BenchkitError:
            if time.monotonic() - start_time < self.timeout:
                raise
            raise ToolFailedError(
                f"{Path(self._command[0]).name} was still running after {self.timeout:g} s. "
                "Increase the key 'timeout' of the normaliser."
            ) from None
        finally:
            for timer in launch_config.timers:
                timer.cancel()

    def propose(self, sentences: Sentences) -> list[list[str | None]]:
        request, name = (
            encode_sentences(sentences, None, InputLayout(separator=None), self._encoding),
            Path(self._command[0]).name,
        )
        if not request.words:
            return [[] for _ in sentences]
        output = self._run_program(request.data).replace(b"\r", b"")
        try:
            text = output.decode(self._encoding).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            raise BenchkitError(f"The output of {name} is not {self._encoding}. Set the key 'encoding'.") from error
        # The output format is that of a lemmatiser.
        layout = OutputLayout(separator="\t", columns=("form", "lemma") if "\t" in text else ("lemma",))
        spellings = OutputParser(name, "lemmatize", layout).parse_predictions(text, request, itemgetter("lemma"))
        predictions = zip(request.words, spellings, strict=True)
        return [
            [
                _restore_spelling(word, *prediction)
                for word, prediction in zip(sentence, islice(predictions, len(sentence)), strict=True)
            ]
            for sentence in sentences
        ]


@dataclass(frozen=True)
class _TimeoutLaunchConfig(LaunchConfig):
    """Terminates each started process and its descendants after ``timeout`` seconds."""

    timeout: float
    timers: list[threading.Timer] = field(default_factory=list)

    def start_process(self, arguments: list[str], stdin: Any, stdout: Any) -> subprocess.Popen[bytes]:
        process = super().start_process(arguments, stdin, stdout)
        self.timers.append(threading.Timer(min(self.timeout, threading.TIMEOUT_MAX), terminate_process_tree, [process]))
        self.timers[-1].start()
        return process


def _restore_spelling(word: str, sent_word: str, spelling: str | None) -> str | None:
    """Undo the substitution that ``sent_word`` applied to a ``word`` with spaces or unencodable characters."""
    if sent_word == word or spelling is None:
        return spelling
    return None if spelling == sent_word else html.unescape(spelling)
