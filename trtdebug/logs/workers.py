"""Works ahead on the blocks of a long log, in forked processes. Losing one of them costs only time."""

from __future__ import annotations

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle, islice, repeat, zip_longest
from typing import TYPE_CHECKING, Generic, TypeVar

from trtdebug.logs.sources import CHUNK_BYTES

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

BLOCKS_BEFORE_FORKING = 50  # a shorter log is read before workers would pay for themselves
_MOST_WORKERS = 4  # more would only wait for the process that reads
_MOST_PROCESSES_ON_WINDOWS = 61
_BLOCKS_IN_A_BATCH = 4
_BATCHES_AHEAD = 16
_BATCH_BYTES = (_BLOCKS_IN_A_BATCH + 1) * CHUNK_BYTES

_Result = TypeVar("_Result")
_Work = Callable[[bytes, bool], _Result]


def usable_cores() -> int:
    """Return how many processes can work at once."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return min(os.cpu_count() or 1, _MOST_PROCESSES_ON_WINDOWS)


def can_fork() -> bool:
    """A fork is safe only while no other thread can hold a lock, and only Linux shows every thread."""
    with suppress(OSError):
        return sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1
    return False


def worked_ahead(
    work: _Work[_Result], blocks: Iterator[bytes], cores: int, hint: Callable[[], bool]
) -> Iterator[tuple[bytes, _Result | None]]:
    """Yield each block in order, with `work(block, hint())` if another process has done that."""
    yield from zip(islice(blocks, BLOCKS_BEFORE_FORKING if cores > 1 else None), repeat(None))
    batches = iter(lambda: list(islice(blocks, _BLOCKS_IN_A_BATCH)), [])
    ahead: deque[tuple[list[bytes], _Worker[_Result] | None]] = deque()
    with ExitStack() as stack:
        workers: Iterator[_Worker[_Result]] | None = None
        for batch in batches:
            workers = workers or cycle(_start(work, min(cores, _MOST_WORKERS), stack))
            worker = next(workers, None)
            ahead.append((batch, worker if worker and worker.give(batch, hint()) else None))
            if len(ahead) == _BATCHES_AHEAD or not worker:
                yield from _with_results(*ahead.popleft())
        while ahead:
            yield from _with_results(*ahead.popleft())


def _with_results(
    batch: list[bytes], worker: _Worker[_Result] | None
) -> Iterator[tuple[bytes, _Result | None]]:
    return zip_longest(batch, worker.take() if worker else ())


def _start(work: _Work[_Result], count: int, stack: ExitStack) -> list[_Worker[_Result]]:
    workers = []
    if can_fork():
        with _ctrl_c_held_back(), suppress(OSError):  # no more processes or memory are allowed
            for _ in range(count):
                workers.append(_Worker(work, slots=-(-_BATCHES_AHEAD // count)))
                stack.callback(workers[-1].stop)
    return workers


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """It could get lost amid a fork. The child holds it back for ever, since it may only end the input."""
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


class _Worker(Generic[_Result]):
    """It gets the blocks through shared memory, which is several times as fast as a pipe."""

    def __init__(self, work: _Work[_Result], slots: int) -> None:
        import mmap
        import multiprocessing

        self._memory = mmap.mmap(-1, slots * _BATCH_BYTES)
        self._slots = cycle(range(0, len(self._memory), _BATCH_BYTES))
        self._pipe, its_end = multiprocessing.Pipe()
        with its_end:
            self._process = multiprocessing.get_context("fork").Process(
                target=self._serve, args=(work, its_end), daemon=True
            )
            self._process.start()

    def give(self, batch: Sequence[bytes], hint: bool) -> bool:
        """Tell whether the worker has taken the blocks. They do not fit if their lines are very long."""
        sizes = list(map(len, batch))
        if sum(sizes) > _BATCH_BYTES:
            return False
        self._memory.seek(next(self._slots))
        for block in batch:
            self._memory.write(block)
        with suppress(OSError):
            self._pipe.send((sizes, hint))
            return True
        return False

    def take(self) -> list[_Result]:
        """Return the results of the oldest batch, or none if the process has been killed."""
        with suppress(OSError, EOFError):
            results: list[_Result] = self._pipe.recv()
            return results
        return []

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _serve(self, work: _Work[_Result], pipe: Connection) -> None:
        self._pipe.close()  # so that this process ends with its parent
        with suppress(Exception):  # the parent does the same work then, and reports what goes wrong
            for start in self._slots:
                self._memory.seek(start)
                sizes, hint = pipe.recv()
                pipe.send([work(self._memory.read(size), hint) for size in sizes])
