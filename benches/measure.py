"""Runs one whole process, and measures its time, CPU time and peak memory."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

#: A command that ends sooner than this is run several times, and its median counts.
SHORT_SECONDS = 0.5
REPEATS = 5


@dataclass(frozen=True)
class Measured:
    """What a process printed, and what it took."""

    output: str
    seconds: float
    megabytes: float
    cpu_seconds: float

    @property
    def result(self) -> Any:
        """The output, read as JSON."""
        return json.loads(self.output)


def once(command: Sequence[object], timeout: float | None = None) -> Measured | None:
    """Runs `command`. Gives None if it runs past `timeout`, and raises if it fails."""
    with tempfile.NamedTemporaryFile("r") as usage:
        # GNU time stands between, since a child of this process would report this process's memory as its own peak.
        words = ["time", "--format=%M %U %S", f"--output={usage.name}", *map(str, command)]
        began = time.perf_counter()
        with subprocess.Popen(
            words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
        ) as process:
            try:
                output, errors = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                return None
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
        seconds = time.perf_counter() - began
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, words[3:], output, errors)
        kibibytes, user, system = map(float, usage.read().split())
        return Measured(output, seconds, kibibytes * 1024 / 1e6, user + system)


def measure(command: Sequence[object]) -> Measured:
    """Runs `command` to its end, several times if it is short."""
    runs: list[Measured] = []
    while len(runs) < (REPEATS if runs and runs[0].seconds < SHORT_SECONDS else 1):
        run = once(command)
        assert run is not None
        runs.append(run)
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
