"""A server may log its prompts and its answers, and either may hold a whole line of an error."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

from trtdebug.logs.cleaning import FENCE_STAMP
from trtdebug.logs.passage import LINES_AFTER, LINES_BEFORE, Passage
from trtdebug.parsers.records import is_a_record
from trtdebug.parsers.text import mentions

_A_RECORD = r"(?:^\W{0,3}|\blevel=|\[| - )(?:INFO|DEBUG|GIN)\b|^(?:srv|slot) "
_BEFORE_A_TEXT = r"[:=] ?\[?"
_OPENS_A_TURN = (
    r"(?i:\b(?:prompts?|question|generated.(?:text|response .{1,99}output)|content|text|answer|completion))"
    rf"""['"]? ?{_BEFORE_A_TEXT}(?!{mentions.STRING})["']"""
)
_NAMES_A_TURN = r"(?i)(?:^|\W)(?:user|human|assistant|prompt|generated.text)\W{0,3}:|<\|im_start\|>|\[INST\]"
# A chat program that shows any other question may well fail on the next line.
_ABOUT_AN_ERROR = r"(?i)\b(?:error|exception|crash|this (?:mean|log|message))"
_A_FAILURE = r"\b(?:ERROR|FATAL|CRITICAL)\b|\w(?:Error|Exception)[:(]|(?i:\bfail)"


def is_in_a_turn(passage: Passage, index: int) -> bool:
    """Tell whether the line stands inside a prompt or an answer."""
    if is_a_record(passage.lines[index]):
        return False
    above = range(index - 1, max(index - LINES_BEFORE, 0) - 1, -1)
    return _is_in_a_printed_fence(passage, index, above) or _is_in_an_open_text(passage, index, above)


def _is_in_a_printed_fence(passage: Passage, index: int, above: range) -> bool:
    """People put a fence around their log. One that has the log outside it was printed by the program."""
    if FENCE_STAMP not in "".join(passage.stamps[above.stop + 1 : index]):
        return False
    below = range(index + 1, min(index + LINES_AFTER, len(passage.lines)))
    before, after = _outside(passage, above), _outside(passage, below)
    if not before or after is None or not _leads_in(before[0]):
        return False
    return any(
        re.search(_A_RECORD, line) or re.match(mentions.A_SPEAKER, line) or mentions.discusses(line)
        for line in (*before, *after)
    )


def _outside(passage: Passage, places: Iterable[int]) -> list[str] | None:
    """Return the lines between the nearest fence and the next one, or None if there is no fence."""

    def is_text(place: int) -> bool:
        return not passage.stamps[place].endswith(FENCE_STAMP)

    rest = iter(places)
    if all(map(is_text, rest)):
        return None
    return [passage.lines[place] for place in takewhile(is_text, rest) if passage.lines[place]]


def _leads_in(line: str) -> bool:
    """The same marks close a fence, and then a log's line stands above them."""
    return line.rstrip("*").endswith((":", "?")) or not re.search(_A_RECORD, line)


def _is_in_an_open_text(passage: Passage, index: int, above: range) -> bool:
    """A string that holds line breaks, or a turn whose last words bring in the line."""
    if re.search(r"\b(?:ERROR|FATAL)\b", passage.lines[index][:40]):
        above = range(index - 1, passage.numbers.index(passage.numbers[index]) - 1, -1)
    said: list[str] = []
    may_open = any(map(_opening_of, passage.lines[above.stop + 1 : index]))
    for line in filter(None, map(passage.lines.__getitem__, above)):
        said.insert(0, line)
        if opening := _opening_of(line):
            is_still_open = re.match(_OPENS_A_TURN, " ".join(said)[opening.start() :])
            is_closed_later = opening[0][-1] in "".join(passage.lines[index : index + LINES_AFTER])
            return bool(is_still_open and is_closed_later) and not _reports_a_failure(line, opening)
        if len(said) == 1 and line.endswith((":", "?")) and (turn := re.search(_NAMES_A_TURN, line)):
            return bool(re.search(_ABOUT_AN_ERROR, line[turn.end() :])) and not _reports_a_failure(line, turn)
        if not may_open or re.search(_A_RECORD, line):
            break
    return False


@lru_cache(maxsize=2 * LINES_BEFORE)  # each line stands above many others
def _opening_of(line: str) -> re.Match[str] | None:
    may_open = ("'" in line or '"' in line) and re.search(f"{_BEFORE_A_TEXT}[\"']", line)  # quick
    return re.search(_OPENS_A_TURN, line) if may_open else None


def _reports_a_failure(line: str, label: re.Match[str]) -> bool:
    return bool(re.search(_A_FAILURE, line[: label.start()]))
