"""The supervisor process, which terminates a worker's descendants when the worker or the parent run exits.

``python supervisor.py DIRECTORY COMMAND...`` runs the command and prints its exit status. The parent holds the
supervisor's standard input open, so end-of-file signals any kind of parent exit. A thread in the worker could not do
this: a compiled tool may hold the GIL for minutes, or crash the interpreter. For a fast start, the supervisor runs
without site packages.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """On Linux, make this process a subreaper, so that orphaned descendants such as daemons stay in its tree."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _supervise_worker(job_directory: str, command: list[str]) -> None:
    adopt_orphans()
    worker = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, start_new_session=True)
    parent_exited = threading.Event()

    def wait_for_parent_exit() -> None:
        os.read(0, 1)
        parent_exited.set()
        worker.kill()

    threading.Thread(target=wait_for_parent_exit, daemon=True).start()
    # Imported while the worker starts, so that it does not add to the load time. Without site, the path lacks benchkit.
    sys.path.append(os.path.abspath(f"{__file__}/../../.."))  # noqa: PTH100
    from benchkit.processes import terminate_descendants, terminate_process_group

    exit_status = worker.wait()
    terminate_process_group(worker)
    if sys.platform != "win32" and _has_children():
        import site

        site.main()  # for psutil
        terminate_descendants()
    if parent_exited.is_set():
        import shutil

        shutil.rmtree(job_directory, ignore_errors=True)
    with suppress(OSError):
        os.write(1, str(exit_status).encode())


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


if __name__ == "__main__":
    _supervise_worker(sys.argv[1], sys.argv[2:])
    os._exit(0)
