"""Terminating a process together with all that it has started.

psutil is imported on use: the supervisor runs without site packages, and plugin discovery does not need it.
"""

import os
import signal
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil


def list_process_tree(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    """List a child process and its descendants.

    Args:
        process: The root of the tree.

    Returns:
        The root followed by its descendants, or an empty list if the root has exited.
    """
    import psutil

    with suppress(psutil.Error):
        if process.poll() is None:
            root = psutil.Process(process.pid)
            return [root, *root.children(recursive=True)]
    return []


def terminate_process_tree(process: subprocess.Popen[bytes], known_descendants: Iterable[psutil.Process] = ()) -> None:
    """Kill a child process and its descendants, and wait for the child.

    Args:
        process: The root of the tree. It may have exited.
        known_descendants: Descendants that were listed earlier, and may have been orphaned since.
    """
    _kill_processes([*list_process_tree(process), *known_descendants])
    process.wait()


def terminate_process_group(process: subprocess.Popen[bytes]) -> None:
    """Kill a child process and its process group, which includes orphaned descendants, and wait for the child.

    Args:
        process: A process that was started with ``start_new_session=True``. It may have exited.
    """
    with suppress(AttributeError, OSError):  # Windows has no process groups
        os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


def terminate_descendants() -> None:
    """Kill and reap all descendants of this process, including those that appear meanwhile. POSIX only."""
    import psutil

    with suppress(ChildProcessError):  # raised when no child is left
        while True:
            _kill_processes(psutil.Process().children(recursive=True))
            os.wait()


def _kill_processes(processes: Iterable[psutil.Process]) -> None:
    import psutil

    for process in processes:
        with suppress(psutil.Error):
            process.kill()
