"""The resources of one call, and its way of reporting. The native code reads and calls a `Job`."""

from __future__ import annotations

import logging
import os
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from ioanet import _core

if TYPE_CHECKING:
    from concurrent.futures import Executor

Progress = Callable[[str, int, int], object]

#: A call that ends sooner than this shows no bar.
PATIENCE_SECONDS = 0.3


class Job:
    """Use it in a `with` block, which takes the progress bar away."""

    def __init__(
        self,
        threads: int | None = None,
        memory: int | str | None = None,
        progress: bool | Progress | None = None,
        executor: Executor | None = None,
        workers: int | None = None,
    ) -> None:
        self.threads = threads
        self.memory = None if memory is None else str(memory)
        self.workers = 0 if executor is None else workers or os.cpu_count() or 1
        self._executor = executor
        self._progress = progress
        self._began = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def note(self, text: str) -> None:
        logging.getLogger("ioanet").warning("%s", text)

    def report(self, task: str, done: int, total: int) -> None:
        if callable(self._progress):
            self._progress(task, done, total)
        elif self._is_watched() and time.monotonic() - self._began > PATIENCE_SECONDS:
            if self._bar is None:
                from tqdm import tqdm

                self._bar = tqdm(leave=False, bar_format="{l_bar}{bar}| {elapsed}")
            self._bar.desc, self._bar.n, self._bar.total = task, done, total or None
            self._bar.refresh()

    def _is_watched(self) -> bool:
        if self._progress is None:
            return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        return bool(self._progress)

    def spread(self, task: bytes, parts: list[tuple[int, int]]) -> list[bytes]:
        assert self._executor is not None
        futures = [self._executor.submit(work, task, part, self.memory) for part in parts]
        try:
            return [future.result() for future in futures]
        finally:
            for future in futures:
                future.cancel()


def work(task: bytes, part: tuple[int, int], memory: str | None) -> bytes:
    """Does one part of a job on one thread: the executor decides how many run at once."""
    return _core.work(Job(threads=1, memory=memory, progress=False), task, *part)
