"""Runs, the chains of errors in them, and what can be told of one error alone."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from trtdebug import cause_ids
from trtdebug.catalog import codes
from trtdebug.model import Event
from trtdebug.observations import Ended, Started
from trtdebug.parsers.text.error_codes import mentions_gpu
from trtdebug.parsers.text.unrecognised import is_exception

MACHINE_WIDE = frozenset(
    (cause_ids.HARDWARE_FAULT, cause_ids.DRIVER_BROKEN, cause_ids.FABRIC_MANAGER, cause_ids.POWER_OR_THERMAL)
)
_HAVE_A_FALLBACK = (
    *(cause_ids.GPU_OUT_OF_MEMORY, cause_ids.LIBRARY_MISSING, cause_ids.NO_DEVICE_VISIBLE),
    *(cause_ids.DRIVER_TOO_OLD, cause_ids.DRIVER_BROKEN, cause_ids.LIBRARY_VERSION_MISMATCH),
    *(cause_ids.ENGINE_VERSION_MISMATCH, cause_ids.ENGINE_CORRUPT, cause_ids.TIMING_CACHE_MISMATCH),
)
_FRAMEWORK_WORD = r"(?i)onnx|torch|triton|tensorflow|infer|\.engine\b|\bmodel\b|python"
_OF_A_CELLS_TRACEBACK = r"-+> +\d+ |\w+ {2,}Traceback \(most"
_FOLDER_OR_TYPE = r"[^\s/]{0,200}/|torch\.cuda\.\w+Tensor"


@dataclass
class Run:
    """The events between one prompt or banner and the next."""

    order: int
    file: str | None
    command: str | None = None
    events: list[Event] = field(default_factory=list)
    names: Mapping[str, str] = field(default_factory=dict)  # the command, and the files that it names
    first_line: int = 0
    next_begins: int | None = None
    started: Started | None = None  # if it ran under `trtdebug run`
    outlived_errors: bool = False

    def holds(self, line: int) -> bool:
        return self.first_line <= line < (self.next_begins or line + 1)

    def with_role(self, *roles: str) -> list[Event]:
        return [event for event in self.events if event.role in roles]


@dataclass
class Chain:
    """Events that belong together. `events[0]` is the root."""

    run: Run
    events: list[Event]
    linked: list[Event] = field(default_factory=list)  # from the kernel's log
    is_over: bool = False  # work follows it, and no further failure

    @property
    def root(self) -> Event:
        return self.events[0]

    @property
    def command(self) -> str | None:
        """A closing banner repeats its program's command. What fails after it may be another program."""
        typed = self.run.names.get("typed")
        line = (self.root.line or 0) - self.root.fatal  # a crash on the very next line is its own, at exit
        closings = self.run.with_role("success", "consequence")
        is_over = typed and any(f"# {typed}" in each.text and (each.line or 0) < line for each in closings)
        return None if is_over else self.run.command


def split_runs(events: Iterable[Event]) -> list[Run]:
    """Divide each log's events into runs."""
    by_file: dict[str | None, list[Event]] = {}
    for event in events:
        by_file.setdefault(event.file, []).append(event)
    # A finding with no file, such as a conflict of versions, bears on every run.
    general = [event for event in by_file.get(None, ()) if event.role == "hint"]
    runs: list[Run] = []
    for file, own in by_file.items():
        runs.append(Run(len(runs), file))
        is_watched = False  # then the prompts and banners are the program's own output
        for event in sorted(own, key=lambda event: event.line or 0):
            started = event.seen if isinstance(event.seen, Started) else None
            if started or (event.role == "start" and not is_watched):
                runs[-1].next_begins = first = event.line or 0
                command = event.details.get("command")
                runs.append(Run(len(runs), file, command, [], event.details, first, started=started))
                is_watched = bool(started)
            if event.role == "start":
                continue
            is_watched &= not isinstance(event.seen, Ended)
            if event.role == "error" and not is_watched and (since := _since_it_passed(runs[-1], event)):
                runs[-1].events, after = runs[-1].events[:since], runs[-1].events[since:]
                runs[-1].next_begins = first = (runs[-1].events[-1].line or 0) + 1
                runs.append(Run(len(runs), file, events=after, first_line=first))
            runs[-1].events.append(event)
    for run in runs:
        if run.file is not None and run.events:
            run.events += general
    return [run for run in runs if run.events or run.command]


def _since_it_passed(run: Run, error: Event) -> int:
    """A script runs one program after another with no prompt. Return where the events of the next begin."""
    for index in reversed(range(len(run.events))):
        event = run.events[index]
        if event.role == "error":
            break
        if event.role == "success" and run.command and (event.last_line or 0) < (error.line or 0):
            return index + 1
    return 0


def is_sticky(event: Event) -> bool:
    """Tell whether every later CUDA call of the process fails too."""
    return any(codes.is_sticky(code.symbol) for code in event.codes)


def suspected(event: Event) -> list[str]:
    """Return every cause that the event's message or its code points to, best first."""
    entries = filter(
        None, (codes.by_symbol(code.symbol) for code in event.codes if code.family != "tensorrt")
    )
    return [
        *(suspect.cause for suspect in event.suspects),
        *(cause for entry in entries for cause in entry.causes),
    ]


def less_sure(event: Event) -> Event:
    """Return the event with its proof reduced to a likelihood."""
    suspects = (
        suspect._replace(confidence="likely") if suspect.confidence == "confirmed" else suspect
        for suspect in event.suspects
    )
    return event._replace(suspects=tuple(suspects))


def names_its_cause(event: Event) -> bool:
    if any(suspect.confidence != "possible" for suspect in event.suspects):
        return True
    return any(entry.likely for code in event.codes if (entry := codes.by_symbol(code.symbol)))


def is_not_the_gpus(event: Event) -> bool:
    """Tell whether the line gives a reason of its own, such as a full disk."""
    return any(suspect.cause == cause_ids.NOT_GPU for suspect in event.suspects)


def speaks_of_a_gpu(event: Event) -> bool:
    """A folder's name, or a tensor's type, says nothing of the error."""
    return mentions_gpu(re.sub(_FOLDER_OR_TYPE, "", event.text))


def ended_a_cell(event: Event) -> bool:
    """Tell whether the line is an exception that a notebook shows, above or below its traceback."""
    return event.fatal and any(re.match(_OF_A_CELLS_TRACEBACK, line.text) for line in event.excerpt)


def is_a_cancellation(event: Event) -> bool:
    """Tell whether the line only says that asyncio cancelled a task."""
    return event.text.endswith("CancelledError")


def has_a_fallback(event: Event) -> bool:
    """Tell whether the error is about something that programs try, and then do without."""
    return any(cause in _HAVE_A_FALLBACK for cause in suspected(event)[:1])


def is_an_optional_step(event: Event) -> bool:
    """A tool that only warns of a model's flaw, as shape inference finds it, goes on to load the model."""
    return event.handling == "warned" and cause_ids.MODEL_INVALID in suspected(event)[:1]


def concerns_us(event: Event) -> bool:
    """Tell whether the line speaks of a GPU, or of what runs on one."""
    return bool(event.codes or mentions_gpu(event.text) or re.search(_FRAMEWORK_WORD, event.text))


def only_looks_like_an_exception(event: Event) -> bool:
    """With no traceback, a tool or a handler printed it, and Python did not die of it."""
    above = (line.text for line in event.excerpt if line.number <= (event.line or 0))
    has_frames = event.begins or "Traceback (" in event.text or any('File "' in line for line in above)
    return is_exception(event.text) and not (has_frames or concerns_us(event) or ended_a_cell(event))


def is_only_stray(chain: Chain) -> bool:
    """Tell whether nothing in the chain is the GPU's error or ended the process."""
    return all(event.role == "stray" and not event.fatal for event in chain.events)
