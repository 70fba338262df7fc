"""The grader's end: start kernels, talk to them in plain data, and hold them to their limits."""

import json
import os
import select
import shutil
import site
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil
from platformdirs import user_cache_path

from missinglab.checking import serialise
from missinglab.checking.verdict import CheckerFault, Outcome, Unusable
from missinglab.classroom.course.limits import MEGABYTE, Limits
from missinglab.classroom.grading.running import sandbox

POLL_SECONDS = 0.2
PATIENCE = 5
"""A step that sleeps uses no processor, and is given this multiple of its limit by the clock."""
SAMPLING_SHARE = 5
"""A right model with discrete unknowns can take minutes over the checker's longest run."""
MOST_PROCESSES = 64
COMPILER_SETTINGS = {
    # For models this small, compiling takes far longer than sampling.
    "NUMBA_OPT": "1",
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
}
PYTENSOR_FLAGS = "cxx=,traceback__limit=0"
"""Numba needs no C compiler, and no message shows the stack that each node would record."""
LARGEST_REPLY = 256 * MEGABYTE
NEARLY_FULL = 10 * MEGABYTE


class Stopped(Exception):
    """A kernel died, or broke a limit. The message completes the sentence "It …"."""


class Server:
    """Starts loading at once, and keeps its first caller waiting until it has."""

    def __init__(self, secrets: Sequence[Path], sandboxed: bool = True):
        if not hasattr(os, "fork"):
            raise ValueError("Grading does not run on Windows itself. Run it under WSL 2.")
        if sandboxed and (reason := sandbox.trouble()):
            raise ValueError(
                f"Students' code cannot be confined here: {reason}. Grade on Linux 6.2 or later "
                "with libseccomp (a virtual machine or WSL 2 will do). Or, on a machine that holds "
                "nothing you would mind students reading or changing, pass --no-sandbox "
                "(for nbgrader, set c.GradingExporter.sandbox = False)."
            )
        self.scratch = Path(tempfile.mkdtemp(prefix="missinglab-"))
        self.control, theirs = socket.socketpair()
        self.lock, self.used = threading.Lock(), False
        hidden = [str(path) for path in (*secrets, self.scratch)] if sandboxed else None
        arguments = [str(theirs.fileno()), str(self.scratch), json.dumps(hidden)]
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.server", *arguments],
                env=_clean_environment(self.scratch),
                cwd=self.scratch,
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def request(self, message: dict[str, Any], *descriptors: int) -> int:
        self.used = True
        with self.lock, suppress(OSError):
            socket.send_fds(self.control, [json.dumps(message).encode()], descriptors)
            if reply := self.control.recv(32):
                return int(reply)
        raise ChildProcessError(
            "The process that starts kernels has ended. Run `missinglab doctor`."
        )

    def close(self) -> None:
        with suppress(OSError):
            self.control.shutdown(socket.SHUT_RDWR)
        self.control.close()
        if not self.used:
            # Nothing needed grading, so do not wait for PyMC to finish loading.
            self.process.kill()
            shutil.rmtree(self.scratch, ignore_errors=True)
        self.process.wait()


def _clean_environment(scratch: Path) -> dict[str, str]:
    """None of the grader's variables, which may hold passwords, reach a kernel."""
    cache = user_cache_path("missinglab") / f"{version('pytensor')}-{version('numba')}"
    # From a checkout, the kernels must run that checkout's code and not an installed copy.
    checkout = sandbox.PACKAGE.parent
    return COMPILER_SETTINGS | {
        "PYTHONPATH": "" if checkout.name.endswith("-packages") else str(checkout),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
        "PYTHONUSERBASE": site.getuserbase(),
        "HOME": str(scratch),
        "XDG_CACHE_HOME": str(cache),
        "PYTENSOR_FLAGS": f"{PYTENSOR_FLAGS},base_compiledir='{cache}'",
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "PYTHONWARNINGS": "ignore",
        "NBGRADER_EXECUTION": "autograde",
    }


class KernelClient:
    """A fresh process in a fresh folder, which holds a copy of `files`."""

    def __init__(self, server: Server, files: dict[str, bytes], limits: Limits):
        self.server, self.limits, self.seconds = server, limits, 0.0
        self.errors: list[str] = []
        """What answers have raised. It may hold held-out values, and is never shown to students."""
        self.disk_was_full = False
        self.folder = Path(tempfile.mkdtemp(dir=server.scratch))
        self.channel, theirs = socket.socketpair()
        self.group = 0
        try:
            with theirs:
                self._start(files, theirs)
        except BaseException:
            with suppress(OSError):
                self.close()
            raise
        self.channel.settimeout(limits.step_seconds)

    def _start(self, files: dict[str, bytes], theirs: socket.socket) -> None:
        """No student code has run yet, so a failure here is the machine's."""
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)
        self.group = self.server.request({"folder": str(self.folder)}, theirs.fileno())
        theirs.close()
        with self.channel.makefile("rb") as lines:
            if "reply" not in (greeting := json.loads(lines.readline() or "{}")):
                why = greeting.get("failed", "it ended").strip().splitlines()[-1][-300:]
                raise ChildProcessError(f"A kernel could not start: {why}")

    def do(self, action: str, **details: Any) -> Any:
        try:
            self.channel.sendall(serialise.dumps({"do": action, **details}).encode() + b"\n")
            share = SAMPLING_SHARE if details.get("request") == "sample" else 1
            answer = serialise.loads(self._receive(share * self.limits.step_seconds))
            if "reply" in answer:
                return answer["reply"]
            fault = answer.get("fault")
            message, outcome, error = ("", "", "") if fault else answer["unusable"]
        except Stopped:
            raise
        except Exception:
            raise Stopped("ended the kernel") from None
        finally:
            self._watch_disk()
        # A kernel may own up to a failure. It may not announce any other verdict.
        if fault:
            raise CheckerFault(str(fault)[:300])
        self.errors += [str(message)[:3000]] if error else []
        outcome = outcome if outcome == Outcome.NOT_ATTEMPTED else Outcome.MALFORMED
        raise Unusable(str(message)[:3000], outcome, error and str(error)[:100])

    def _watch_disk(self) -> None:
        self.disk_was_full |= shutil.disk_usage(self.server.scratch).free < NEARLY_FULL

    def ask(self, request: str, **details: Any) -> Any:
        return self.do("ask", request=request, **details)

    def close(self) -> None:
        self.channel.close()
        try:
            if self.group:
                self.server.request({"end": self.group})
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _receive(self, limit: float) -> bytearray:
        reply, started, before = bytearray(), time.monotonic(), self.seconds
        inspected, waiting = started, select.poll()
        waiting.register(self.channel, select.POLLIN)
        while not reply.endswith(b"\n"):
            if waiting.poll(1000 * POLL_SECONDS):
                if not (chunk := self.channel.recv(MEGABYTE)):
                    raise Stopped("ended the kernel")
                reply += chunk
            if len(reply) > LARGEST_REPLY:
                raise Stopped(f"returned more than {LARGEST_REPLY // MEGABYTE} MB")
            if (now := time.monotonic()) - inspected >= POLL_SECONDS:
                inspected = now
                self._inspect()
                if max(self.seconds - before, (now - started) / PATIENCE) > limit:
                    raise Stopped(f"ran for more than {limit:g} seconds")
        return reply

    def _inspect(self) -> None:
        self._watch_disk()
        use = list(self._use_by_process())
        self.seconds = max(self.seconds, sum(seconds for seconds, _ in use))
        if len(use) > MOST_PROCESSES:
            raise Stopped(f"started more than {MOST_PROCESSES} processes")
        if sum(memory for _, memory in use) > self.limits.memory_mb * MEGABYTE:
            raise Stopped(f"used more than {self.limits.memory_mb:g} MB of memory")
        with suppress(OSError):
            written = sum(path.lstat().st_size for path in self.folder.rglob("*"))
            if written > self.limits.memory_mb * MEGABYTE:
                raise Stopped(f"wrote more than {self.limits.memory_mb:g} MB of files")

    def _use_by_process(self) -> Iterator[tuple[float, int]]:
        for number in psutil.pids():
            with suppress(OSError, psutil.Error):
                if os.getpgid(number) == self.group:
                    process = psutil.Process(number)
                    yield sum(process.cpu_times()[:4]), process.memory_info().rss
