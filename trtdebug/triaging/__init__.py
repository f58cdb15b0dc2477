"""Many logs to a few distinct faults."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import ExitStack
from functools import partial

from trtdebug.catalog import causes
from trtdebug.errors import InputError
from trtdebug.logs.workers import can_fork, usable_cores
from trtdebug.pipeline import diagnose_sources
from trtdebug.triaging.files import batches, find_files
from trtdebug.triaging.grouping import group
from trtdebug.triaging.reading import BatchResult, read_batch
from trtdebug.triaging.results import Fault, Job, Sighting, Triage, Unread

__all__ = ["Fault", "Job", "Sighting", "Triage", "Unread", "triage"]


def triage(
    *paths: str | os.PathLike[str],
    executor: Executor | None = None,
    workers: int | None = None,
    include: Sequence[str] = (),
    encoding: str = "utf-8",
    catalog: str | os.PathLike[str] | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Triage:
    """Diagnose each log in or under `paths` by itself, and group the faults by fingerprint.

    The work goes to `executor`, whose workers must see the same files, or else to `workers` processes (one
    a core, unless that would fork a program that has threads). `include` holds patterns such as `*.log`.
    `progress` is given the files done and their total.
    """
    names = [os.fspath(path) for path in paths]
    sizes, unlisted = find_files(names, [include] if isinstance(include, str) else include)
    if not sizes:
        raise InputError(f"{', '.join(names)}: {unlisted[0].reason if unlisted else 'no file to read'}")
    catalog = None if catalog is None else os.path.abspath(catalog)
    diagnose_sources((), catalog=causes.load(catalog))  # a bad catalog is one error, not one for each log
    work = batches(sizes)
    read = partial(read_batch, folder=os.getcwd(), encoding=encoding, catalog=catalog)
    results: dict[int, BatchResult] = {}
    done = 0
    with ExitStack() as stack:
        if (
            executor is None
            and len(work) > 1
            and (processes := min(workers or _safe_number_of_workers(), len(work))) > 1
        ):
            executor = _pool(processes)
            stack.callback(executor.shutdown, cancel_futures=True)
        for index, result in _run(partial(read, triage=os.urandom(16)), work, executor):
            results[index] = result
            done += len(work[index])
            if progress:
                progress(done, len(sizes))
    return group([*(results[index] for index in range(len(work))), BatchResult([], {}, unlisted)], read)


def _run(
    read: Callable[[list[str], int], BatchResult], work: Sequence[list[str]], executor: Executor | None
) -> Iterator[tuple[int, BatchResult]]:
    if executor is None:
        yield from enumerate(map(read, work, range(len(work))))
        return
    futures = {executor.submit(read, files, index): index for index, files in enumerate(work)}
    for future in as_completed(futures):
        index = futures[future]
        if error := future.exception():
            lost = [Unread(file, f"its worker failed: {error}") for file in work[index]]
            yield index, BatchResult([], {}, lost)
        else:
            yield index, future.result()


def _safe_number_of_workers() -> int:
    """A program that has started CUDA has threads, and so has a notebook."""
    import multiprocessing

    method = multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]
    return usable_cores() if method != "fork" or can_fork() else 1


def _pool(processes: int) -> Executor:
    from concurrent.futures import ProcessPoolExecutor

    return ProcessPoolExecutor(processes, initializer=_end_quietly_on_ctrl_c)


def _end_quietly_on_ctrl_c() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
