"""What a source of evidence yields."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from trtdebug.model.line import Line
from trtdebug.model.measurements import Benchmark, Telemetry
from trtdebug.observations import Frame, Observation, Probed

Confidence = Literal["confirmed", "likely", "possible"]
Family = Literal[
    "runtime", "driver", "cudnn", "cublas", "nvml", "nccl", "tensorrt", "xid", "signal", "windows"
]
Role = Literal[
    "error",  # a failure that can be a root
    "consequence",  # a failure that usually follows another, and is the root only when alone
    "stray",  # some error with no sign of a GPU in it
    "warning",  # the run goes on, but slowly or wrongly
    "hint",  # means nothing alone, but explains a failure of the same run
    "harmless",  # looks alarming and is not
    "success",  # the run ended well
    "progress",  # the program is at work
    "stop",  # someone told it to stop
    "start",  # a new run begins
    "divider",  # another process's output begins, within one run
    "kill",  # the program kills its own processes
    "context",  # says what the program was doing
    "doubt",  # nothing may have gone wrong, but the run cannot be called clean
    "observed",  # not judged yet: see `Event.seen`
]
Speaker = Literal[
    "program", "sanitizer", "debugger", "guard", "runner", "driver", "kernel"
]  # the last is dmesg
Handling = Literal[
    "unknown",
    "warned",  # the line is a warning, or says that the program tries something else
    "caught",  # a handler printed the exception, or raised another
    "ended-a-worker",  # a thread or a task, but not its process
    "uncaught",
]

FAILURES: tuple[Role, ...] = ("error", "consequence", "stray")
SUREST_FIRST: tuple[Confidence, ...] = ("confirmed", "likely", "possible")
NO_DETAILS: Mapping[str, str] = {}  # a read-only proxy could not be sent to another process


class Code(NamedTuple):
    """One reading of an error code. `number` is as the log has it, in the numbering of its day."""

    family: Family
    number: int | None
    symbol: str
    meaning: str


class Step(NamedTuple):
    """Something to do, and what to type for it, if anything."""

    text: str
    code: str = ""


class Suspect(NamedTuple):
    """A cause that a finding points to, and why."""

    cause: str
    confidence: Confidence
    note: str = ""
    fixes: tuple[Step, ...] = ()  # where a probe knows the exact remedy; they replace the catalog's


class Event(NamedTuple):
    """Something that happened, read from one line or one record, or found by a probe."""

    role: Role
    summary: str
    suspects: tuple[Suspect, ...] = ()
    file: str | None = None
    line: int | None = None
    text: str = ""
    codes: tuple[Code, ...] = ()  # more than one when nothing decides between readings
    details: Mapping[str, str] = (
        NO_DETAILS  # kernel, call, tensor...: for the report, and the blanks in fixes
    )
    fatal: bool = False  # the process ended here
    repeats: int = 1
    last_line: int | None = None  # of the last repeat
    stamp: str = ""  # the prefix that a journal, a container or CI put before the text
    excerpt: tuple[Line, ...] = ()
    identity: str = (
        ""  # what tells it from like events when repeats are counted; the line, if nothing knows it
    )
    speaker: Speaker = "program"
    seen: Observation | Probed | None = None
    stack: tuple[Frame, ...] = ()  # the host's calls, innermost first
    quoted: bool = False  # in a sentence, a prompt or an answer
    ranks: tuple[int, ...] = ()  # of a job, if several printed it
    leads: bool = False  # it comes before the other warnings
    covers_lines: int = 0  # of a success that speaks only for its own lines
    handling: Handling = "unknown"
    begins: int | None = None  # the first line of its traceback
    script: str = ""  # the file at the top of its traceback
    comeback: "Comeback | None" = None


class Comeback(NamedTuple):
    """The latest time that a repeated error came again after a long pause, perhaps in another attempt."""

    paused_on: int  # the line of the repeat before it
    earlier_repeats: int
    event: Event


def observed(seen: Observation | Probed, speaker: Speaker = "program") -> Event:
    """Return an observation as the event that carries it to the rules."""
    return Event("observed", "", seen=seen, speaker=speaker)


class Fact(NamedTuple):
    """Something true of the machine or the software, such as `tensorrt` = `8.6.1`."""

    name: str
    value: str
    file: str | None = None
    line: int | None = None
    weak: bool = False  # inferred, from a path say; a stated value wins


class Shown(NamedTuple):
    """The value of an application's setting, with the pattern in its file that found it."""

    pattern: str
    number: str
    file: str
    line: int


class Series(NamedTuple):
    """A quantity over time, thinned to a size that a plot can show."""

    name: str
    unit: str
    values: tuple[float, ...]
    file: str
    ceiling: float | None = None


class Table(NamedTuple):
    """Rows that a report shows as they are."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    leads: bool = False  # it is part of the answer, so the short report has it too
    id: str = ""  # its key in the catalog, such as hang.threads


class Note(NamedTuple):
    """A remark that is no fault: a harmless line, a limit of the check, a later run that passed."""

    text: str
    file: str | None = None
    line: int | None = None


class Glimpses(NamedTuple):
    """The lines around a log's errors and at its end. They show whether the program went on."""

    file: str = ""
    numbers: tuple[int, ...] = ()  # in order
    lines: tuple[str, ...] = ()


Finding = Event | Fact | Shown | Benchmark | Telemetry | Series | Table | Note | Glimpses
