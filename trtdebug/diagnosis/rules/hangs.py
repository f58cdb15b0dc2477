"""Where a program's threads and the GPU were when it was stopped. Never a fault: idle servers wait too."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from trtdebug.catalog.findings import say, table
from trtdebug.diagnosis.rules import stacks
from trtdebug.diagnosis.rules.guard import place_of
from trtdebug.model import Event, Finding, Note, Table
from trtdebug.observations import Ended, GpuState, Process, Threads, Work

_GPU_CALL = r"cu(?:da)?[A-Z]|nccl[A-Z]"
_LOCK = r"_*pthread_(?:mutex_|rwlock_\w\w)lock"
_WRAPPER = r"_|<|wrap|inner$|decorate_"
_MOST_ROWS = 20
_STANDSTILL = 500  # milliseconds
_MOST_NUMBERS = 8


def weigh(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Put a table in place of the records that come before a run's end."""
    threads: list[Threads] = []
    states: dict[int, GpuState] = {}
    for finding in findings:
        seen = finding.seen if isinstance(finding, Event) else None
        if isinstance(seen, Threads):
            threads.append(seen)
            continue
        if isinstance(seen, GpuState):
            states[seen.pid] = seen
            continue
        if isinstance(seen, Ended) and states:
            yield table("hang.gpu", [row for _, state in sorted(states.items()) for row in _gpu_rows(state)])
            states = {}
        if isinstance(seen, Ended) and threads:
            yield _table(threads)
            yield from _odd_ones(threads)
            reasons = sorted({each.unread for each in threads} - {""})
            yield from (Note(say("hang.unread", reason=why)) for why in reasons)
            threads = []
        yield finding


def _gpu_rows(seen: GpuState) -> Iterator[tuple[str, ...]]:
    """Give a row for each stream's first unfinished work."""
    for work, code in zip(seen.work, seen.code, strict=False):
        if not seen.is_busy:
            state = "idle"
        elif seen.milliseconds < _STANDSTILL:
            state = "working"
        else:
            state = "held-up" if work.kind == "other" else "running"
        line = f"{place_of(work.stack)}  {code}".strip()
        yield str(seen.pid), say(f"hang.{state}", seconds=seen.milliseconds / 1000), _work(work), line
    if seen.has_more_work:
        yield "", "", say("hang.more"), ""


def _work(work: Work) -> str:
    if work.kind == "other":
        return say("hang.host-function") if re.search("HostFunc|Callback", work.kernel) else work.kernel
    if work.layer:
        return say("hang.layer", layer=work.layer)
    name = stacks.kernel_name(work.kernel)
    return say("hang.graph") if work.kind == "graph" else say("hang.kernel", kernel=name)


def _table(threads: Sequence[Threads]) -> Table:
    alike: dict[tuple[bool, str, str, str], Counter[Process]] = defaultdict(Counter)
    for each in sorted(threads, key=lambda each: (not _own_line(each), not each.is_main)):
        if each.is_main or each.is_stuck or _own_line(each) or _call(each, f"{_GPU_CALL}|{_LOCK}"):
            inside, line = _inside(each), _own_line(each)
            for process in each.processes:
                alike[each.is_main, process.name, inside, line][process] += each.number
    shown = list(alike.items())[:_MOST_ROWS]
    rows = [
        (_named(counts), "main" if is_main else str(counts.total()), inside, line)
        for (is_main, _, inside, line), counts in shown
    ]
    total = sum(each.number * len(each.processes) for each in threads)
    if others := total - sum(counts.total() for _, counts in shown):
        rows.append(("", str(others), "", say("hang.others")))
    return table("hang.threads", rows)


def _odd_ones(threads: Sequence[Threads]) -> Iterator[Note]:
    """Peers have one parent and one name. Those that compute are at the same line only by chance."""
    families: dict[tuple[int, str], dict[Process, str]] = defaultdict(dict)
    computing: set[Process] = set()
    for each in threads:
        if each.is_main and (place := " from ".join(_own_places(each))) and not place.startswith("<string>"):
            for process in each.processes:
                families[process.parent, process.name][process] = place
            if not _call(each, _GPU_CALL):  # a wait for the GPU spins
                computing.update(process for process in each.processes if process.is_running)
    for places in families.values():
        usual, peers = Counter(places.values()).most_common(1)[0]
        odd = [process for process, place in places.items() if place != usual]
        if len(odd) == 1 and peers > 1 and computing & set(places) <= set(odd):
            yield Note(
                say("hang.odd-one", process=_named(odd), place=places[odd[0]], peers=peers, usual=usual)
            )


def _named(processes: Collection[Process]) -> str:
    """Name processes by their ranks where each has its own."""
    ranks = {int(each.rank) for each in processes if each.rank.isdecimal()}
    has_ranks = len(ranks) == len(processes)
    numbers = sorted(ranks if has_ranks else (each.pid for each in processes))
    name = next(iter(processes)).name
    if len(numbers) > _MOST_NUMBERS:
        return say("hang.many", name=name, count=len(numbers))
    return f"{name} ({'rank' if has_ranks else 'pid'} {', '.join(map(str, numbers))})"


def _own_places(threads: Threads) -> list[str]:
    """The caller counts too, since two paths may lead into one helper."""
    return [frame.source or frame.function for frame in stacks.own_frames(threads.stack)[:2]]


def _own_line(threads: Threads) -> str:
    places = _own_places(threads)
    callers = (f"(from {caller})" for caller in places[1:])
    return "  ".join(filter(None, (*places[:1], threads.code, *callers)))


def _call(threads: Threads, pattern: str) -> str:
    """Return the outermost call of a kind."""
    names = (frame.function for frame in reversed(threads.stack))
    return next((name for name in names if re.match(pattern, name)), "")


def _inside(threads: Threads) -> str:
    """Return what the user's line called, and the call to CUDA or NCCL beneath it."""
    own = stacks.own_frame(threads.stack)
    beneath = threads.stack[: threads.stack.index(own)][::-1] if own else threads.stack
    names = [frame.function for frame in beneath]
    called = next((name for name in names if not re.match(_WRAPPER, name)), "".join(names[:1]))
    if not own:
        called = _call(threads, _LOCK) or called
    calls = dict.fromkeys((called, _call(threads, _GPU_CALL), say("hang.stuck") * threads.is_stuck))
    return " > ".join(filter(None, calls))
