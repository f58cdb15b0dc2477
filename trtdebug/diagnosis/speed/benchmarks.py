"""What limits a timed run, and what batching gains."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from trtdebug.catalog.findings import say, suspects, table
from trtdebug.diagnosis.speed.wording import warning
from trtdebug.model import Event, Note, Table
from trtdebug.model.measurements import Benchmark
from trtdebug.quantities import figure, listed

_GPU_BUSY = 90  # % of the wall time
_GPU_STARVED = 70
_LONGEST_LAUNCHING = 10  # ms, some thousand launches; a longer enqueue is waiting for the GPU
_UNSTEADY = 10  # % variation; trtexec warns from 1
_LITTLE_GAIN = 0.2  # of the time for an image


def judge(benchmarks: Sequence[Benchmark]) -> Iterator[Event | Note | Table]:
    groups: dict[object, dict[int, Benchmark]] = {}
    for run in benchmarks:
        yield from _limit(run)
        if run.layers:
            rows = tuple((name, figure(time), f"{share:.1f}%") for name, time, share in run.layers)
            yield table("benchmark.layers", rows, file=run.file, line=run.line)
        if run.batch and run.compute:
            groups.setdefault(_all_but_batch(run), {})[run.batch] = run
    for group in groups.values():
        if len(group) > 1:
            yield from _batching([group[batch] for batch in sorted(group)])
        else:
            (run,) = group.values()
            if run.compute and run.per_image and run.batch != 1:
                compute, image = figure(run.compute), figure(run.per_image)
                yield _note(run, "benchmark.whole-batch", compute=compute, batch=run.batch, image=image)


def _note(run: Benchmark, key: str, **values: object) -> Note:
    return Note(say(key, **values), run.file, run.line)


def _all_but_batch(run: Benchmark) -> object:
    settings = dict(run.settings)
    settings["shapes"] = re.sub(r"=\d+x", "=", settings.get("shapes", ""))
    # An engine is often saved under a name that gives its batch size.
    settings["model"] = re.sub(rf"(?i)(?:batch|bs?)[-_]?{run.batch}(?!\d)", "", settings.get("model", ""))
    return run.tool, frozenset(settings.items())


def _limit(run: Benchmark) -> Iterator[Event | Note]:
    if run.variation and run.variation >= _UNSTEADY:
        yield _note(run, "benchmark.unsteady", variation=run.variation)
    if run.host and run.compute and run.host > run.compute:
        yield _note(run, "benchmark.host-work", host=figure(run.host), compute=figure(run.compute))
    paused = any(re.match("[1-9]", run.settings.get(name, "")) for name in ("idle time", "sleep time"))
    if run.busy is not None and run.busy >= _GPU_BUSY:
        yield _gpu_limit(run, min(run.busy, 100))
    elif not paused and (run.warnings or (run.busy is not None and run.busy < _GPU_STARVED)):
        yield _host_limit(run)
    elif run.busy is None and run.compute and run.enqueue and run.latency:
        others = max(run.enqueue, run.latency - run.compute)
        if others < run.compute / 2:
            figures = say("benchmark.compute-dominates", compute=figure(run.compute), others=figure(others))
            yield _note(run, "benchmark.gpu-paces", figures=figures)


def _gpu_limit(run: Benchmark, busy: float) -> Event | Note:
    enqueue, compute = run.enqueue or 0, run.compute or 0
    figures = say("benchmark.computed", busy=busy)
    figures += say("benchmark.a-query", compute=figure(compute)) if compute else ""
    if not run.warnings:
        # A benchmark is meant to fill the GPU, so this alone is no alarm.
        return _note(run, "benchmark.gpu-paces", figures=figures)
    blamed, line = next(iter(run.warnings.items()))
    gaps = suspects("benchmark.hidden-gaps")
    if 0 < 0.95 * compute <= enqueue < _LONGEST_LAUNCHING and run.settings.get("CUDA graphs") != "Enabled":
        summary = say("benchmark.enqueue-keeps-up", enqueue=figure(enqueue), compute=figure(compute))
        causes = gaps + suspects("benchmark.seems-busy", figures=figures)
        return warning(summary, run.file, line, causes, enqueue_ms=figure(enqueue))
    causes = suspects("benchmark.never-rests", blamed=say(f"benchmark.{blamed}"), rest=100 - busy) + gaps
    return warning(say("benchmark.saturated", figures=figures), run.file, line, causes)


def _host_limit(run: Benchmark) -> Event:
    compute, enqueue = run.compute or 0, run.enqueue or 0
    copy, direction = max((run.copy_in or 0, "benchmark.inputs"), (run.copy_out or 0, "benchmark.outputs"))
    against = say("benchmark.against-compute", compute=figure(compute)) if compute else ""
    kind, details = next(iter(run.warnings), ""), {}
    if copy > max(enqueue, 0.8 * compute):
        kind, details = "copies", {"copy_ms": figure(copy)}
        causes = suspects("benchmark.slow-copy", direction=say(direction), time=figure(copy), against=against)
    elif enqueue > 0.8 * compute:
        kind, causes = "enqueue", suspects("benchmark.slow-enqueue", time=figure(enqueue), against=against)
        if run.settings.get("CUDA graphs") != "Enabled":
            details["enqueue_ms"] = figure(enqueue)
    else:
        causes = suspects("benchmark.warned" if run.warnings else "benchmark.unexplained-gaps")
    summary = say("benchmark.waits-for-copies" if kind == "copies" else "benchmark.waits-for-host")
    summary += f": {say('benchmark.computed', busy=run.busy)}" if run.busy is not None else ""
    line = run.warnings.get(kind) or next(iter(run.warnings.values()), None)
    return warning(summary, run.file, line, causes, **details)


def _batching(runs: list[Benchmark]) -> Iterator[Event | Note | Table]:
    batches = [run.batch or 1 for run in runs]
    times = [run.per_image or 0 for run in runs]
    rows = tuple(
        (str(batch), figure(time * batch), figure(time), figure(1000 / time))
        for batch, time in zip(batches, times, strict=True)
    )
    yield table("benchmark.batches", rows)
    gain = 1 - min(times) / times[0]
    figures = say("benchmark.by-batch", times=listed(list(map(figure, times))), batches=listed(batches))
    if gain >= _LITTLE_GAIN:
        yield Note(say("benchmark.batching-gains", gain=gain, figures=figures), runs[0].file)
    elif batches[-1] < 4 * batches[0] or batches[0] > 4:
        # Any model fills the GPU at some batch size.
        yield Note(say("benchmark.batching-gains-little", gain=gain, figures=figures), runs[0].file)
    else:
        causes = suspects("benchmark.full-at-first-batch", gain=gain, batch=batches[0])
        yield warning(say("benchmark.saturated", figures=figures), runs[0].file, None, causes)
