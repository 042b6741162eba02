"""The job that probes a tool in a worker process, and is restarted after each crash."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchkit.conformance.findings import Finding, Violation
from benchkit.conformance.probes import find_counterexamples
from benchkit.conformance.samples import Sentence
from benchkit.conformance.tool_client import CallLog, Outcome, ToolClient
from benchkit.conformance.validators import OutputValidator, SegmentValidator, TagValidators, WordValidator
from benchkit.execution.executor import SystemFailedError
from benchkit.execution.limits import Limits
from benchkit.execution.subprocess_executor import SubprocessExecutor
from benchkit.execution.system_spec import SystemSpec
from benchkit.settings import create_scratch_directory

if TYPE_CHECKING:
    from benchkit.schema.contraction import Contraction

MAX_FINDINGS = 10
"""The limit per step. Each finding reloads the tool several times, and many findings have the same cause."""
_MAX_CRASHES = 8
"""After this many crashes and hangs, each step stops at its next finding."""
_CALL_TIMEOUT_S, _IDLE_TIMEOUT_S, _TOTAL_TIMEOUT_S = 120, 20, 24 * 3600


def list_checked_methods(system: SystemSpec) -> list[str]:
    """Return the steps of ``system``, and ``tag_nbest`` if the tool implements it."""
    methods = {"tag": ["tag", "tag_nbest"]} if system.tool.has_nbest else {}
    return [method for step in system.tool.steps for method in methods.get(step, [step])]


@dataclass(frozen=True)
class CheckJob:
    """A job that returns the findings, and each method's output for ``plain_sentences`` from a newly loaded tool.

    Attributes:
        system: The tool.
        directory: Its model or scratch directory.
        plain_sentences: Ordinary sentences, which any tool should handle.
        tag_validators: The permitted tags of each field.
        split: The contractions that a saved model expects as their parts.
        timeout: The limit for one call in seconds, or None for the default.
        is_probing: Whether to search for findings. If False, only the outputs are computed.
        call_log: The outcomes of the calls of earlier processes.
        crash_count: The number of crashes and hangs so far.
    """

    system: SystemSpec
    directory: Path
    plain_sentences: list[Sentence]
    tag_validators: TagValidators
    split: Sequence[Contraction]
    timeout: float | None
    is_probing: bool = True
    call_log: CallLog = CallLog(Path())  # noqa: RUF009  (it is frozen)
    crash_count: int = 0

    def __call__(self, _start_time: float) -> tuple[list[Finding], dict[str, Outcome]]:
        client = ToolClient(self.system, self.directory, self.split, self.call_log, self.timeout or _CALL_TIMEOUT_S)
        validators = [self.create_validator(client, method) for method in list_checked_methods(self.system)]
        outputs = {}
        for validator in validators:
            outputs[validator.step] = client.call_step(validator.step, validator.build_inputs(self.plain_sentences))
            if isinstance(outputs[validator.step], Violation):
                client.discard_tool()
        findings = [
            finding for validator in validators if self.is_probing for finding in self._collect_findings(validator)
        ]
        client.close()
        return findings, outputs

    def create_validator(self, client: Any, method: str) -> OutputValidator:
        """Return the validator for ``method``, which calls the tool through ``client``."""
        if method == "segment":
            return SegmentValidator(client, method, self.plain_sentences)
        return WordValidator(client, method, self.plain_sentences, self.tag_validators)

    def _collect_findings(self, validator: OutputValidator) -> list[Finding]:
        findings = []
        for violation, sentences in find_counterexamples(validator):
            findings.append(
                Finding(self.system.name, validator.step, *violation, validator.build_reported_input(sentences))
            )
            if len(findings) >= MAX_FINDINGS or self.crash_count >= _MAX_CRASHES:
                break
        return findings

    def run_with_restarts(self) -> tuple[list[Finding], dict[str, Outcome]]:
        """Run this job in a subprocess, and restart it after each crash or hang. Return the findings and outputs.

        Raises:
            SystemFailedError: If the tool fails outside a call, while it is loaded or closed.
        """
        limits = Limits(_TOTAL_TIMEOUT_S) if self.timeout else Limits(_TOTAL_TIMEOUT_S, _IDLE_TIMEOUT_S)
        with create_scratch_directory() as scratch_directory:
            job = replace(self, call_log=CallLog(Path(scratch_directory, "call-log")))
            while True:
                try:
                    return SubprocessExecutor().run_job(job, limits, self.system.seed)[0]
                except SystemFailedError as error:
                    pending_calls = [
                        (call, entry) for call, entry in job.call_log.read_entries().items() if isinstance(entry, float)
                    ]
                    if not pending_calls:
                        raise
                    [(call, start_time)], timeout_s = pending_calls, self.timeout or _CALL_TIMEOUT_S
                    timeout_message = f"the call timed out after {timeout_s:g} s; increase --timeout"
                    job.call_log.append_entry(
                        call,
                        Violation(
                            "failed", timeout_message if time.time() - start_time >= timeout_s else error.full_message
                        ),
                    )
                    job = replace(job, crash_count=job.crash_count + 1)
