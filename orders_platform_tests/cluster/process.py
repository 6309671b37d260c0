"""A server process on loopback that is waited for, and always stopped."""

import os
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

LOOPBACK = "127.0.0.1"
START_TIMEOUT_SECONDS = 180
# Test JVMs are short-lived, so the optimizing compiler and a concurrent collector cost more than they save.
QUICK_JVM = [
    "-XX:TieredStopAtLevel=1",
    "-XX:ReservedCodeCacheSize=256m",
    "-XX:+UseSerialGC",
    "-Djava.net.preferIPv4Stack=true",
]


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


class Server:
    """Runs `command` in `folder`, with its output in server.log there, until `is_ready()` and then until stopped."""

    def __init__(self, command, folder, is_ready, environment=None):
        self.command = [str(part) for part in command]
        self.folder = folder
        self.log = folder / "server.log"
        self.is_ready = is_ready
        self.environment = environment or {}
        self.process = None

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env=os.environ | self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            self._wait_until_ready()
        except BaseException:
            self.kill()
            raise

    def kill(self):
        """Ends the server and its children at once, as a lost machine would."""
        if self.process is None:
            return
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process = None

    def _wait_until_ready(self):
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The server did not start. {self.log} ends:\n{self.log.read_text()[-3000:]}")
            time.sleep(0.1)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


def wait_for(condition, process):
    """Until `condition()` holds, which it must while `process` still runs."""
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
