"""Tells the user what a long build is doing. A short one says nothing."""

import copy
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

QUIET_SECONDS = 3
REPEAT_SECONDS = 10


class Progress:
    def __init__(self, name: str) -> None:
        self.name, self.start = name, time.monotonic()

    def about(self, purpose: str) -> "Progress":
        other = copy.copy(self)
        other.name = " ".join(filter(None, (self.name, purpose)))
        return other

    @contextmanager
    def doing(self, work: str) -> Iterator[None]:
        done = threading.Event()

        def report() -> None:
            pause = max(QUIET_SECONDS - self.seconds(), 0)
            while not done.wait(pause):
                line = f"convkit: {self.name}: {work} ({self.seconds():.0f} s so far)"
                print(f"{line}\n", end="", file=sys.stderr, flush=True)  # Whole, among threads.
                pause = REPEAT_SECONDS

        reporter = threading.Thread(target=report)
        reporter.start()
        try:
            yield
        finally:
            done.set()
            reporter.join()

    def seconds(self) -> float:
        return time.monotonic() - self.start
