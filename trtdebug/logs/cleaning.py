"""Strips what terminals, log collectors and forums put around a program's lines. No parser knows of it."""

from __future__ import annotations

import json
import re
from collections import Counter
from functools import cache, lru_cache
from itertools import chain, repeat

from trtdebug.logs import structured
from trtdebug.logs.structured import ISO_TIME

ESCAPE = r"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\]\d[^\x07\x1b\n]{0,300}(?:\x07|\x1b\\)?|[()][0-9A-Z]|[=>78M])"
# The same colours as journald, `cat -v` and web pages show them. Each choice starts with one
# character, which makes the search quick.
_VISIBLE_ESCAPE = r"(?:#033|\^\[|\\x1b|\\033|\\\\?u001b|\u241b|\ufffd)\[[0-9;]{0,20}[mK]"
_CONTROLS = tuple(map(chr, (*range(0x08), 0x0B, 0x0C, *range(0x0E, 0x20), 0x7F, 0xFEFF, 0x200B)))
_TYPOGRAPHY = {
    "\u2018": "'",
    "\u2019": "'",
    "\u201c": '"',
    "\u201d": '"',
    "\u2026": "...",
    "\xa0": " ",
    "\uff1a": ": ",
}
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'", "&#x27;": "'", "&amp;": "&"}
# A quoted string shows a line feed as \n, but so does the start of a folder's name on Windows.
_QUOTED_LINE_FEED = r"\\n(?=[A-Z\[=]|  |['\"]\}$)"
_OPENS_JSON = rb'\{ ?"|^\s+"'
_LONGEST_PREFIX = 1024
_REWRITTEN = frozenset("'\"<>&\\")
_LONGEST_LINE = 4000
_OVERLAP = 400
_SAMPLE_BYTES = 4096
_TIMES_OF_A_COMMON_COLOUR = 24

_SYSLOG_TAG = r" [\w.-]{1,64} [\w./@-]{1,64}(?:\[\d+\])?:"
_AIRFLOW_RELAY = r"(?:subprocess|logging_mixin|pod_manager|docker|process_utils)"
_STAMPS = (
    r" {0,3}>",  # a Markdown quote
    rf" ?\w{{2,5}}\.? [ \d]?\d \d\d:\d\d:\d\d(?:\.\d+)?{_SYSLOG_TAG}",  # the month is in any language
    rf"\d{{4}}-\d\d-\d\dT[\d:.]{{8,18}}[+-]\d\d:?\d\d{_SYSLOG_TAG}",
    rf"{ISO_TIME}(?= |$)(?: std(?:out|err) [FP]| \d\d[OE]\+?)?",  # CI, Kubernetes and `docker logs -t`
    rf"\[{ISO_TIME}\]",
    r"\[ *\d{1,9}\.\d{6}\]",  # dmesg
    r"\[[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d [\d:]{8} \d{4}\]",
    r"\[?\d\d:\d\d:\d\d\]?(?= |$)",
    r"kernel:",
    # docker compose. Looking ahead for the bar halves the time for all other lines.
    r"(?=\S[^|]{1,95}\|)(?:[\w.-]{1,60}[-_]\d{1,3}|[a-z][\w.-]{0,60} ) {1,30}\|",
    rf"\[\d{{4}}-[^\]]{{10,40}}\] \{{{_AIRFLOW_RELAY}\.py:\d+\}} (?:INFO|WARNING) -(?: \[base\])?",
    r" {0,4}\d{1,5}:(?= (?!\[[\w.]+::)|$)",  # srun --label and ctest, but not TensorRT's error number
    r"#\d{1,3} \d{1,6}\.\d{1,3}(?= |$)",  # docker build
    r"\[pod/[\w./-]{1,200}\]",
    r"##\[\w{1,10}\]",
    r"\[(?:rank|default)\d{1,6}\]:",
    r"\[\d+,\d+\]<std(?:out|err)>:",  # mpirun
    r"\([\w.-]{0,60} ?(?:rank=\d+ )?pid=\d+(?:, ip=[\d.]+)?\)",  # Ray and vLLM
    r"\[[a-z][\w.]{0,60}-\d{1,3}\]",  # ROS 2
    r"\([\w-]{1,60}\) Std(?:err|out)Line: \{'line': b['\"]",  # colcon's events
    r"E(?=   )",  # pytest
)
_STAMP = f"(?:(?:{'|'.join(_STAMPS)}) ?){{1,5}}"
_IN_A_TRACEBACK = r'Traceback \(most recent call last\):$|  File "[^"]+", line \d+'
# A logger's level tells whether the exception was handled, so it stays. So does an exception that quotes one.
_PREFIX = r"(?!\w+Error: |.*(?:WARN|DEBUG|ERROR|\b[IWEV]\d{4} ))(?=.*\w).{0,200}[\s:|>\])]"
_LINES_AFTER_A_FRAME = 8
_JOB_AND_STEP = r"(?:[^\t]{1,200}\t[^\t]{1,200}\t(?=\S{10}T\d\d:))?"  # gh run view --log
_LINE_NUMBER = r" {0,6}\d{1,7}(?:\t|[:.] ?| {1,2}\| ?| {1,2}|$)"
_POWERSHELL_PLACE = r"At (?:line:\d+|\S.{0,260}:\d+) char:\d+$"
_POWERSHELL_DETAIL = r"\s*\+ "
_FENCE = r"\s*(?:```|~~~)[\w+-]{0,20}$"
FENCE_STAMP = "```"  # ends the stamp of a line that was blanked as a fence
# Raw text that changes how the lines near it are cleaned: a traceback with a prefix, PowerShell's error
# record, and an exception's type in pretty-printed JSON.
PREFIXED_TRACEBACK = r"[^\n](?:Traceback \(most|  File (?:\\*\"|&quot;|\xe2))"
TIES = (PREFIXED_TRACEBACK, r" char:\d", r'(?:Error|Exception)",?\s')
REACH_OF_A_TIE = _LINES_AFTER_A_FRAME


def raw_forms(literal: str) -> set[str]:
    """Return the ways in which `literal` may stand in a log that is not yet cleaned."""
    if _REWRITTEN.isdisjoint(literal):
        return {literal}
    in_json = json.dumps(literal, ensure_ascii=False)[1:-1]
    return {
        literal,
        in_json,
        json.dumps(in_json, ensure_ascii=False)[1:-1],  # a JSON logger under Docker
        in_json.replace("'", "\\u0027").replace('\\"', "\\u0022"),
        in_json.replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026"),
        re.sub(r"(?<!\S)'", "\u2018", literal).replace("'", "\u2019"),
        re.sub(r'(?<!\S)"', "\u201c", literal).replace('"', "\u201d"),
        literal.replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;"),
    }


def is_plain(text: str) -> bool:
    """Tell, from a quick look, whether `text` needs no cleaning."""
    return (
        "\x1b" not in text
        and "\r" not in text
        and text[:1] != "{"
        and not _stamp("\t" in text[:200]).match(text)
    )


def moves_the_cursor(text: str) -> bool:
    """Tell whether `text` goes up to redraw earlier lines, as nested progress bars do."""
    return "\x1b" in text and re.search(r"\x1b\[\d{0,3}A", text) is not None


def unpack_records(text: str) -> tuple[str, list[str]]:
    """Return `text` with the text of each JSON record in its place, and each line's stamp."""
    lines = text.split("\n")
    stamps = [""] * len(lines)
    if '"' not in text or not re.search('" ?:', text):
        return text, stamps
    structured.unpack_members(lines)
    for index, line in enumerate(lines):
        if '{"' in line or '{ "' in line:
            lines[index], stamps[index] = _from_json(line)
    return "\n".join(lines), stamps


def terminal_lines(text: str, first_number: int, stamps: list[str]) -> tuple[list[str], list[int], list[str]]:
    """Return the lines that `text` shows, their numbers, and their stamps."""
    numbers = list(range(first_number, first_number + len(stamps)))
    shown = _as_shown(text)
    lines = shown.split("\n")
    if _may_break(shown) or max(map(len, lines)) > _LONGEST_LINE:
        parts = list(map(_parts, lines))
        rows = list(chain.from_iterable(map(repeat, range(len(lines)), map(len, parts))))
        return [*chain.from_iterable(parts)], [numbers[row] for row in rows], [stamps[row] for row in rows]
    return lines, numbers, stamps


def strip_stamps(lines: list[str], stamps: list[str]) -> None:
    """Move each line's prefixes into `stamps`, and blank the lines that are only decoration."""
    if _are_numbered(lines):
        lines[:] = [re.sub(f"^{_LINE_NUMBER}", "", line, count=1) for line in lines]
    text = "\n".join(lines)
    strip_own_stamps(lines, stamps, has_tabs="\t" in text)
    for index, line in enumerate(lines) if " char:" in text else ():
        if re.match(_POWERSHELL_PLACE, line):
            _strip_powershell(lines, index)
    if any(0 < text.count(start) > text.count("\n" + start) for start in ('  File "', "Traceback (")):
        _strip_traceback_prefixes(lines, stamps)


def strip_own_stamps(lines: list[str], stamps: list[str], *, has_tabs: bool) -> None:
    """Do the part of `strip_stamps` for which a line needs no other."""
    for index, stamp in enumerate(map(_stamp(has_tabs).match, lines)):
        if stamp:
            stamps[index] += stamp[0]
            lines[index] = lines[index][stamp.end() :]
    lines[:] = map(str.rstrip, lines)
    for index, line in enumerate(lines) if any(map("".join(lines).__contains__, "`~")) else ():
        if line.startswith(("`", "~")):
            is_a_fence = bool(re.match(_FENCE, line))
            stamps[index] += FENCE_STAMP * is_a_fence
            lines[index] = "" if is_a_fence else line.strip("`") if line[-1] == "`" else line


def may_be_numbered(data: bytes, start: int, end: int) -> bool:
    """Tell whether an editor may have put a number before the raw line `data[start:end]`."""
    if data[start] not in b" 0123456789":
        return False
    return _are_numbered([data[at : at + 16].decode("latin-1") for at in (start, end)])


@cache
def _stamp(text_has_tabs: bool) -> re.Pattern[str]:
    return re.compile(_JOB_AND_STEP * text_has_tabs + _STAMP)


def _from_json(line: str) -> tuple[str, str]:
    """Return the text of a record that stands alone or behind prefixes, and those or its time."""
    bare = re.sub(ESCAPE, "", line) if "\x1b" in line else line
    stamp = _stamp("\t" in bare).match(bare)
    rest = bare[stamp.end() if stamp else 0 :].lstrip()
    record = structured.record_text(rest) if rest.startswith(("{", "[{")) else None
    return (record[0], stamp[0] if stamp else record[1]) if record else (line, "")


def traceback_prefix(line: str) -> str:
    """Return what stands before a traceback's header or frame on a line that has lost its known prefixes."""
    if line.find('  File "', 1) < 0 and line.find("Traceback (", 1) < 0:
        return ""
    found = re.search(_IN_A_TRACEBACK, line)
    return line[: found.start()] if found and _is_a_prefix(line[: found.start()]) else ""


@lru_cache(maxsize=16)  # each frame has the same
def _is_a_prefix(text: str) -> bool:
    return bool(text and re.fullmatch(_PREFIX, text))


def _strip_traceback_prefixes(lines: list[str], stamps: list[str]) -> None:
    """Whatever stands before a traceback's frames is a prefix, on those lines and on the ones that end it."""
    prefix, until = "", -1
    for index, line in enumerate(lines):
        if ('File "' in line or "Traceback (" in line) and (start := traceback_prefix(line)):
            prefix = _with_any_numbers(start)
            until = index + _LINES_AFTER_A_FRAME
        if index <= until and (stamp := re.match(prefix, line)):
            stamps[index] += stamp[0]
            lines[index] = line[stamp.end() :]


@lru_cache(maxsize=16)
def _with_any_numbers(prefix: str) -> str:
    return r"\d+".join(map(re.escape, re.split(r"\d+", prefix.rstrip()))) + " ?"


def _as_shown(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r\n", "\n").removesuffix("\r")
    text = without_controls(text)
    if not text.isascii():
        for typographic, plain in _TYPOGRAPHY.items():  # many times as fast as `translate`
            text = text.replace(typographic, plain)
    if "&" in text:
        text = re.sub("|".join(_ENTITIES), lambda entity: _ENTITIES[entity[0]], text)
    return text


def without_controls(text: str) -> str:
    """Return `text` with no colours or other control characters, and its backspaces applied."""
    if "\x1b" in text:
        text = re.sub(ESCAPE, "", text)
    if re.search(r"\[(?:0?m|(?<=u001b\[))", text):
        text = re.sub(_VISIBLE_ESCAPE, "", text)
    if "\b" in text:
        text = apply_backspaces(text)
    for control in filter(text.__contains__, _CONTROLS):  # many times as fast as a pattern
        text = text.replace(control, "")
    return text


def without_escapes(data: bytes) -> bytes:
    """Return raw text with no colours or moves of the cursor."""
    for colour, times in Counter(re.findall(rb"\x1b\[[0-9;]{0,40}m", data[:_SAMPLE_BYTES])).items():
        if times >= _TIMES_OF_A_COMMON_COLOUR:  # then this is several times as fast as the pattern
            data = data.replace(colour, b"")
    return re.sub(ESCAPE.encode(), b"", data)


def apply_backspaces(text: str) -> str:
    """Erase what each backspace passed over, within its line."""
    done, line = [], ""
    for typed, backspaces in re.findall(r"([^\b]*)([\b]*)", text):
        earlier, line_feed, line = (line + typed).rpartition("\n")
        line = line[: max(len(line) - len(backspaces), 0)]
        done.append(earlier + line_feed)
    return "".join(done) + line


def _may_break(text: str) -> bool:
    # The search for one character is by far the fastest.
    return "\r" in text or ("#" in text and "#012" in text) or ("\\" in text and "\\n" in text)


def _parts(line: str) -> list[str]:
    """Split a line where it was redrawn, keeping each state: a progress bar may have hidden an error."""
    parts = [line]
    if _may_break(line):  # several times as fast as one pattern for all three
        breaks = re.sub(_QUOTED_LINE_FEED, "\r", line).replace("#012", "\r")
        parts = list(filter(None, breaks.split("\r"))) or [""]
    if len(line) <= _LONGEST_LINE or max(map(len, parts)) <= _LONGEST_LINE:
        return parts
    return [
        part[start : start + _LONGEST_LINE]
        for part in parts
        for start in range(0, max(len(part) - _OVERLAP, 1), _LONGEST_LINE - _OVERLAP)
    ]


def with_plain_breaks(line: bytes) -> bytes | None:
    """Return a raw line with a carriage return between its parts, if it has several and is no JSON record."""
    broken = re.sub(_QUOTED_LINE_FEED.encode(), b"\r", line)
    return broken if b"\r" in broken[:-2] and not re.search(_OPENS_JSON, line[:_LONGEST_PREFIX]) else None


def _are_numbered(lines: list[str]) -> bool:
    """Tell whether every line starts with a number one above the last, as an editor or `cat -n` has it."""
    sample = [line for line in lines[:8] if line]
    if len(sample) < 2 or not all(re.match(_LINE_NUMBER, line) for line in sample):
        return False
    numbers = [int(re.findall(r"\d+", line[:14])[0]) for line in sample]
    return numbers[0] > 0 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def _strip_powershell(lines: list[str], place: int) -> None:
    """PowerShell turns a program's first line of standard error into an error record."""
    for index in range(place - 1, max(place - 8, -1), -1):
        if program := re.match(r"\S{1,260} : ", lines[index]):
            lines[index] = lines[index][program.end() :]
            break
    following = range(place + 1, min(place + 9, len(lines)))
    last = max((index for index in following if re.match(_POWERSHELL_DETAIL, lines[index])), default=place)
    lines[place : last + 1] = [""] * (last + 1 - place)
