"""Forking the supervisor and worker of each job from a server that has imported their modules. Linux only.

The imports take 0.3 s in a new interpreter, and the tests run over a thousand jobs. A forked job runs the same
supervisor and worker code, with its own process, session, pipes, environment and working directory.
"""

import gc
import importlib
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import threading
import traceback
from pathlib import Path
from types import SimpleNamespace

from benchkit.execution import supervisor, worker

_PRELOADED_MODULES = ("benchkit.execution.jobs", "benchkit.conformance.check_jobs", "cloudpickle", "pytest")
_STARTUP_VARIABLE_PREFIXES = ("PYTHON", "PYDANTIC", "LC_", "LANG", "LD_", "TZ")
"""These variables take effect before the fork, so each combination of their values has separate servers."""
_SERVER_COUNT = 2
"""Consecutive jobs use different servers, so that a repeatability check compares different address space layouts."""
_MAX_MESSAGE_BYTES = 2**20


class ForkServerPool:
    """The fork servers of one test process. Each starts on first use. Close the pool after use."""

    def __init__(self):
        self._servers, self._job_count = {}, 0
        self._lock = threading.Lock()

    def start_supervisor(self, command, *, env, **_options):
        """Replace the ``subprocess.Popen`` call of ``SubprocessExecutor``, which has three pipes and a new session."""
        variables = frozenset(item for item in env.items() if item[0].startswith(_STARTUP_VARIABLE_PREFIXES))
        with self._lock:
            self._job_count += 1
            key = variables, self._job_count % _SERVER_COUNT
            if key not in self._servers:
                self._servers[key] = _ServerConnection(env)
        return _SupervisorProcess(self._servers[key], command, env)

    def close(self):
        for server in self._servers.values():
            server.close()


class _ServerConnection:
    def __init__(self, environment):
        self._socket, server_socket = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._lock = threading.Lock()
        with server_socket:
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__, str(server_socket.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[server_socket.fileno()],
                env=environment,
                start_new_session=True,
            )

    def send_request(self, *request, descriptors=()):
        """Send ``request`` with the file ``descriptors``, and return the integer response."""
        with self._lock:
            socket.send_fds(self._socket, [pickle.dumps(request)], descriptors)
            return int(self._socket.recv(_MAX_MESSAGE_BYTES))

    def close(self):
        self._socket.close()
        self._process.kill()
        self._process.wait()


class _SupervisorProcess:
    """The part of ``subprocess.Popen`` that ``SubprocessExecutor`` uses, for a child of the server."""

    def __init__(self, server, command, environment):
        (child_stdin, stdin), (stdout, child_stdout), (stderr, child_stderr) = os.pipe(), os.pipe(), os.pipe()
        child_descriptors = [child_stdin, child_stdout, child_stderr]
        self.pid = server.send_request("fork", command, environment, Path.cwd(), descriptors=child_descriptors)
        for descriptor in child_descriptors:
            os.close(descriptor)
        self.stdin = os.fdopen(stdin, "wb", 0)
        self.stdout, self.stderr = os.fdopen(stdout, "rb", 0), os.fdopen(stderr, "rb", 0)
        self._server, self._exit_status, self._exit_poller = server, None, select.poll()
        self._exit_poller.register(stdout, select.POLLHUP)  # only the supervisor holds the write end

    def poll(self, timeout=0):
        if self._exit_status is None and self._exit_poller.poll(timeout and 1000 * timeout):
            self._exit_status = self._server.send_request("reap", self.pid)
        return self._exit_status

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired("supervisor", timeout)
        return self._exit_status


class _WorkerProcess:
    """The part of ``subprocess.Popen`` that the supervisor uses, for a worker that it forks."""

    def __init__(self, command, **_options):
        self._exit_status = None
        self.pid = _fork_session(self._run_worker, Path(command[-1]))

    @staticmethod
    def _run_worker(job_directory):
        _replace_descriptors([os.open(os.devnull, os.O_RDWR), os.dup(2)])
        worker._run_worker(job_directory)

    def wait(self):
        if self._exit_status is None:
            self._exit_status = _reap_child(self.pid)
        return self._exit_status

    def kill(self):
        if self._exit_status is None:
            os.kill(self.pid, signal.SIGKILL)


def _fork_session(function, *arguments):
    """Call ``function`` in a child process with a new session, and return the child's PID."""
    if pid := os.fork():
        return pid
    try:
        os.setsid()
        function(*arguments)
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _reap_child(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _replace_descriptors(descriptors):
    """Move ``descriptors`` to the standard streams, starting with standard input."""
    for target, descriptor in enumerate(descriptors):
        os.dup2(descriptor, target)
        os.close(descriptor)


def _run_supervisor(connection, descriptors, command, environment, working_directory):
    connection.close()
    _replace_descriptors(descriptors)
    os.chdir(working_directory)
    os.environ.clear()
    os.environ.update(environment)
    supervisor.subprocess = SimpleNamespace(**vars(subprocess) | {"Popen": _WorkerProcess})
    job_directory, *worker_command = command[command.index(supervisor.__file__) + 1 :]
    supervisor._supervise_worker(job_directory, worker_command)


def _serve_requests(connection):
    for module in _PRELOADED_MODULES:
        importlib.import_module(module)
    gc.freeze()  # a collection in a child would copy the pages of these objects
    while True:
        message, descriptors, _, _ = socket.recv_fds(connection, _MAX_MESSAGE_BYTES, 3)
        if not message:
            return
        action, *arguments = pickle.loads(message)
        if action == "fork":
            response = _fork_session(_run_supervisor, connection, descriptors, *arguments)
        else:
            response = _reap_child(*arguments)
        for descriptor in descriptors:
            os.close(descriptor)
        connection.send(str(response).encode())


if __name__ == "__main__":
    _serve_requests(socket.socket(fileno=int(sys.argv[1])))
