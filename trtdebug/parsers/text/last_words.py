"""Failures that only their place shows: what ends a traceback, and a complaint that ends the log.

Their words are too common, or too various, to search a whole log for.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from trtdebug.logs.passage import Passage
from trtdebug.model import Event
from trtdebug.parsers.text import mentions, tracebacks, unrecognised

LINES = 160  # a launcher's own traceback and summary may follow the program's

_A_CLASS = r"(?:(?:[A-Za-z_]\w*\.)+[A-Za-z_]\w*|_?(?:[A-Z]+[a-z]+){2,}\w*)(?:: \S|:?$)"
_NO_FAILURE = r"[\w.]*(?:Interrupt|Exit|Quit|Abort|Warning)\b"
_SPEAKERS = r"\W{0,3}(?:(?:line \d+|\S{1,80}): ){0,3}"
_COMPLAINS = (
    r"(?:[Ff]ailed to|[Uu]nable to|[Cc]ould not|[Cc]ouldn't|[Cc]annot|[Cc]an't)"
    r" (?:open|load|read|find|create|write|parse|initiali[sz]e|import) "
    r"|[Ee]rror (?:opening|loading|reading|writing|parsing|creating|in \w+\()"
    r"|(?:\w+ ){1,2}(?:exception|runtime error): \S|syntax error\b|severe \(\d+\): "
    r"|version `\w+_[\d.]+' not found"
)
_GLOG_ERROR = r"E\d{4} [\d:. ]+ ([\w./-]+:)\d+\] \S"
_GOES_ON = r"(?i)^[IW]\d{4} |warn|using |instead|default|skip|ignor|continu|disabl|will |creating (?:a )?new"
_LAST_LINES = 2  # a farewell may follow the reason
_OPENING = 20  # characters, which tell a complaint that the program has got past before
_FAREWELL = r"(?i)exit|halt|abort|quit|terminat|giving up"


def read(ending: Passage) -> Iterator[tuple[int, Event]]:
    """Yield each such failure among a log's last lines, with its index."""
    for index, header in _ends_of_tracebacks(ending.lines):
        event = unrecognised.stray(ending.lines[index], fatal=True)
        event = tracebacks.with_its_origin(event, ending, header, index)
        if event.handling not in ("caught", "warned"):  # most of these are made to be caught
            yield index, event
    if (last := _last_complaint(ending.lines)) is not None:
        yield last, unrecognised.stray(ending.lines[last])


def _ends_of_tracebacks(lines: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield each one's line and header. An exception's name need not end in Error: queue.Empty."""
    header, has_frames = None, False
    for index, line in enumerate(lines):
        if tracebacks.HEADER in line:
            header, has_frames = index, False
        elif header is not None and (bare := mentions.without_logger(line)):
            if bare.startswith(" "):
                has_frames = has_frames or bare.lstrip().startswith('File "')
                continue
            is_named = re.match(_A_CLASS, bare) or _was_raised(bare, lines[max(index - 2, 0) : index])
            if has_frames and is_named and not re.match(_NO_FAILURE, bare):
                yield index, header
            header = None


def _was_raised(line: str, statement: Sequence[str]) -> bool:
    """One word could be any other output, unless the last frame raises it."""
    name = line.partition(":")[0]
    return name.isidentifier() and any(re.search(rf"\braise {name}\b", each) for each in statement)


def _last_complaint(lines: Sequence[str]) -> int | None:
    said = [index for index, line in enumerate(lines) if line.strip()][-_LAST_LINES:]
    for index in reversed(said):
        line = lines[index]
        if not line[0].isspace() and re.match(f"{_SPEAKERS}(?:{_COMPLAINS})", mentions.without_logger(line)):
            is_routine = any(earlier[:_OPENING] == line[:_OPENING] for earlier in lines[: said[0]])
            return None if is_routine or _is_mild(line) else index
        if place := re.match(_GLOG_ERROR, line):  # some programs log all their news at this level
            is_routine = any(place[1] in earlier for earlier in lines[:index])
            return None if is_routine or _is_mild(line) else index
        if not re.search(_FAREWELL, line):
            return None
    return None


def _is_mild(line: str) -> bool:
    return (
        bool(re.search(_GOES_ON, line)) or unrecognised.is_of_a_lesser_level(line) or mentions.is_prose(line)
    )
