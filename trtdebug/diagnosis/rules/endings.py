"""What the start and the end of a run under `trtdebug run` say."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trtdebug import cause_ids
from trtdebug.catalog import checkers, codes
from trtdebug.catalog.findings import say
from trtdebug.model import Code, Confidence, Event, Finding, Note, Suspect
from trtdebug.observations import Ended, Started

_SIGKILL = 9
_NEARLY_FULL = 0.8


class Watched(NamedTuple):
    """The records at either end of one run. A log that was cut has no end."""

    start: Event
    started: Started
    end: Event | None = None
    ended: Ended | None = None

    def holds(self, event: Event) -> bool:
        line = event.line or 0
        is_before_the_end = self.end is None or line <= (self.end.line or 0)
        return event.file == self.start.file and (self.start.line or 0) <= line and is_before_the_end


def watched_runs(findings: Sequence[Finding]) -> list[Watched]:
    """Pair each start with its end. A program may itself call `trtdebug run`."""
    runs: list[Watched] = []
    open_runs: dict[str | None, list[Watched]] = {}
    for event in findings:
        if isinstance(event, Event) and isinstance(event.seen, Started):
            open_runs.setdefault(event.file, []).append(Watched(event, event.seen))
        elif isinstance(event, Event) and isinstance(event.seen, Ended) and open_runs.get(event.file):
            runs.append(open_runs[event.file].pop()._replace(end=event, ended=event.seen))
    return runs + [run for unended in open_runs.values() for run in unended]


def started(seen: Started, event: Event) -> Iterator[Finding]:
    yield event._replace(role="start", details={"command": shlex.join(seen.command)} if seen.command else {})


def ended(seen: Ended, event: Event) -> Iterator[Finding]:
    yield from (Note(say(f"run.{key}-note", **values)) for key, values in _remarks(seen))
    if seen.ended_by == "exit" and seen.status:
        yield _failure(seen, seen.status, event)
    else:
        yield event._replace(role="doubt" if _doubt(seen) else "success")


def weigh(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Word each ending with its run's tool, and doubt a run that has none."""
    runs = watched_runs(findings)
    tools = {id(run.end): run.started.tool for run in runs}
    for event in findings:
        if isinstance(event, Event) and isinstance(event.seen, Ended) and not event.summary:
            tool = tools.get(id(event)) or checkers.cheapest("errors")
            key = _doubt(event.seen) or ("passed" if checkers.is_a_checker(tool) else "passed-unchecked")
            yield event._replace(summary=say(f"run.{key}", tool=tool, **event.seen._asdict()))
        else:
            yield event
    for run in runs:
        if run.end is None:
            yield Event("doubt", say("run.never-ended"), file=run.start.file, line=run.start.line)


def _doubt(seen: Ended) -> str:
    """Return the reason why finding nothing would not mean clean, if there is one."""
    reasons = (
        (seen.doubt if seen.doubt == "tool-failed" else "", True),
        ("timeout", seen.ended_by == "timeout"),
        ("stopped", seen.ended_by != "exit"),
        ("unread", seen.unread_bytes),
        (seen.doubt, True),
        ("still-running", seen.left_running),
        ("ended-others", seen.cut_short),
        ("status-unknown", seen.status is None),
    )
    return next((reason for reason, holds in reasons if reason and holds), "")


def _remarks(seen: Ended) -> Iterator[tuple[str, dict[str, object]]]:
    if seen.doubt == "tool-failed":
        yield "tool-failed", {"reason": seen.reason}
    for name in ("flood", "left_running", "cut_short", "log_error"):
        if value := getattr(seen, name):
            yield name.replace("_", "-"), {name: value}
    for path, size in seen.dumps.items():
        yield "dump", {"path": path, "mebibytes": size / 2**20}


def _failure(seen: Ended, status: int, event: Event) -> Event:
    number = codes.signal_of(status)
    entry = codes.by_number("signal", number) or codes.by_number("windows", status & 0xFFFFFFFF)
    reading: tuple[Code, ...] = ()
    summary = text = say("run.failed", status=status)
    if entry and (status < 0 or entry.causes):
        summary, text = entry.meaning, say("run.signalled", signal=entry.symbol)
        reading = (entry.reading(entry.number),)
    suspects = _short_of_memory(seen, killed=number == _SIGKILL)
    if number == _SIGKILL and not suspects and seen.oom_kills == 0:
        summary, reading = say("run.killed-from-outside"), ()
    return event._replace(
        role="consequence",
        summary=summary,
        suspects=suspects,
        text=text,
        codes=reading,
        fatal=True,
    )


def _short_of_memory(seen: Ended, *, killed: bool) -> tuple[Suspect, ...]:
    nearly_full = 0 < _NEARLY_FULL * seen.host_limit <= seen.peak_host
    why = held = say("run.held", peak=seen.peak_host / 2**30, limit=seen.host_limit / 2**30)
    confidence: Confidence = "likely"
    if seen.oom_kills:
        why = say("run.killer-struck-held" if seen.peak_host else "run.killer-struck", held=held)
        confidence = "confirmed" if killed else "likely" if nearly_full else "possible"
    elif not (killed and nearly_full):
        return ()
    return (Suspect(cause_ids.HOST_OUT_OF_MEMORY, confidence, why),)
