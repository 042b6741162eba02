"""Importing plugins in subprocesses first, since a crash or hang on import would terminate the command."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterable

from benchkit.processes import terminate_process_group

IMPORT_TIMEOUT_S = 60.0
_SUBPROCESS_VARIABLE = "BENCHKIT_TRIAL_IMPORT"
"""Set in the subprocesses, so that a plugin that triggers discovery on import does not fail because of another."""
_COMPLETED_STATUS, _TIMEOUT_STATUS = 73, 1
_IMPORT_SCRIPT = f"""\
import faulthandler, importlib, json, os, sys
module, seconds, sys.path[:] = json.loads(sys.argv[1])
faulthandler.dump_traceback_later(seconds, exit=True)
try:
    importlib.import_module(module)
finally:
    os._exit({_COMPLETED_STATUS})
"""
"""Exits on its own timeout, so no process remains if the command is killed. The real import reports exceptions."""
_error_cache: dict[str, str | None] = {}


def find_fatal_imports(modules: Iterable[str]) -> dict[str, str]:
    """Return an error message for each of ``modules`` whose import crashes, hangs or exits the process."""
    modules = [module for module in modules if module not in sys.modules]
    if _SUBPROCESS_VARIABLE in os.environ:
        return dict.fromkeys(modules, "another plugin's import is being tried")
    processes = {}
    try:
        for module in {*modules} - _error_cache.keys():
            processes[module] = _start_import_process(module)
        _error_cache.update({module: _describe_exit_status(process.wait()) for module, process in processes.items()})
    finally:
        for process in processes.values():
            terminate_process_group(process)
    return {module: error for module in modules if (error := _error_cache[module])}


def _start_import_process(module: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _IMPORT_SCRIPT, json.dumps([module, IMPORT_TIMEOUT_S, sys.path], default=str)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {_SUBPROCESS_VARIABLE: "1"},
        start_new_session=True,
    )


def _describe_exit_status(status: int) -> str | None:
    if status == _COMPLETED_STATUS:
        return None
    if status < 0:
        return f"its import crashes with signal {-status} ({signal.strsignal(-status)})"
    timeout_clause = f" takes over {IMPORT_TIMEOUT_S:g} s, or" * (status == _TIMEOUT_STATUS)
    return f"its import{timeout_clause} ends the process with exit status {status}"
