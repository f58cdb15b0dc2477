"""One line to one event, from the catalog's messages, the error codes, and what errors look like anywhere."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trtdebug.catalog import codes, patterns
from trtdebug.catalog.causes import Catalog, MessagePattern
from trtdebug.catalog.entries import Message
from trtdebug.model import SUREST_FIRST, Event, Role, Suspect
from trtdebug.parsers.text import error_codes, speakers, unrecognised

_REMARKS = ("context", "success", "doubt", "progress", "stop", "divider", "kill")
_PLACE_IN_A_SOURCE = r"^(?:/[^:]{1,400}/)?\S{1,400}[:(]\d+\)?(?=: (?:fatal )?error)"
_STATUS_OF_CMAKE = r"(?:#\d+ [\d.]+)?\s*-- "


class Unfilled(str):
    """A text of the catalog with blanks left in it. Braces in any other text are just braces."""


class _Match(NamedTuple):
    message: Message
    pattern: str
    position: int
    captured: dict[str, str]

    @property
    def order(self) -> tuple[int, bool, int]:
        message = self.message
        return (
            SUREST_FIRST.index(message.confidence),
            message.cause is None,
            -patterns.specificity(self.pattern),
        )


def read(
    line: str, catalog: Catalog, candidates: Sequence[MessagePattern], code_messages: Sequence[str]
) -> Event | None:
    """Return what `line` says, given the patterns and standard messages whose triggers it holds."""
    line = speakers.without_cut_driver_messages(line)
    event = _read(line, catalog, candidates, code_messages)
    if event and event.role == "error" and re.match(_STATUS_OF_CMAKE, line):
        return None  # CMake's status lines stop nothing
    return event and event._replace(speaker=speakers.speaker_of(line))


def _read(
    line: str, catalog: Catalog, candidates: Sequence[MessagePattern], code_messages: Sequence[str]
) -> Event | None:
    if code_messages:
        plain = " ".join(line.lower().split())
        code_messages = [message for message in code_messages if message in plain]
    matches = sorted(_matches(line, catalog, candidates), key=lambda match: match.order)
    found = error_codes.find(line, code_messages) or error_codes.find_exit(line)
    if "DEBUG" in line[:120] and not found:  # libraries log each try there, in the words of a failure
        matches = [match for match in matches if not _is_only_a_guess(match.message)]
    reasons = [match for match in matches if match.message.role == "stray"]
    matches = [match for match in matches if match.message.role != "stray"]
    if reasons and not found and all(match.message.role in _REMARKS for match in matches):
        return _with_a_reason(line, reasons[0])
    harmless = [match for match in matches if match.message.role == "harmless"]
    if harmless:
        excuse = max(harmless, key=lambda match: patterns.specificity(match.pattern))
        matches = [match for match in matches if _outweighs(match, excuse)]
        if found and not _is_sticky(found) and excuse.position <= found.position:
            found = None
        if not matches and not found:
            return _event([excuse], None, line)
    if all(match.message.role in _REMARKS for match in matches):
        unknown = None if found else unrecognised.read(line)
        is_a_doubt = any(match.message.role == "doubt" for match in matches)
        if found or (unknown and (unknown.role == "error" or is_a_doubt)):
            matches = []
        if unknown and not matches:
            return unknown
    return _event(matches, found, line) if matches or found else None


def _with_a_reason(line: str, reason: _Match) -> Event | None:
    """Return the line as an error that is not the GPU's, unless a GPU library or a lesser level wrote it."""
    event = unrecognised.read(line)
    if event is None and not unrecognised.is_of_a_lesser_level(line):
        event = unrecognised.stray(line)
    if event is None or event.role != "stray":
        return event
    return event._replace(suspects=_suspects([reason], {}), fatal=event.fatal or reason.message.fatal)


def any_applies(line: str, catalog: Catalog, candidates: Sequence[MessagePattern]) -> bool:
    """Tell whether `line` is one of the catalog's messages."""
    return any(_matches(line, catalog, candidates))


def _matches(line: str, catalog: Catalog, candidates: Sequence[MessagePattern]) -> Iterator[_Match]:
    for each in candidates:
        message = catalog.message(each)
        match = _has_its_words(line, message) and patterns.search(each.pattern, line)
        if match and _applies(message, line):
            yield _Match(message, each.pattern, match.start(), patterns.captures(match))


def _has_its_words(line: str, message: Message) -> bool:
    return not message.line or any(map(line.lower().__contains__, map(str.lower, message.line)))


def _applies(message: Message, line: str) -> bool:
    """The path of the file that a compiler was reading says nothing of its error."""
    said = re.sub(_PLACE_IN_A_SOURCE, "", line) if "error" in line else line
    return _has_its_words(said, message) and not any(patterns.search(each, said) for each in message.unless)


def _outweighs(match: _Match, excuse: _Match) -> bool:
    if match.message.role == "harmless":
        return False
    return match.message.role == "hint" or patterns.specificity(match.pattern) > patterns.specificity(
        excuse.pattern
    )


def _is_sticky(found: error_codes.Found) -> bool:
    return codes.is_sticky(found.readings[0].symbol)


def _event(matches: Sequence[_Match], found: error_codes.Found | None, line: str) -> Event:
    details: dict[str, str] = {}
    for match in reversed(matches):
        details |= match.captured
    if call := error_codes.call_in(line):
        details.setdefault("call", call)
    code_role = error_codes.role_of(found.readings[0]) if found else None
    leading = _leading(matches, code_role)
    if leading:
        role, summary = leading.message.role, _filled(leading.message.summary, details)
        if role == "hint" and found and _is_sticky(found):
            role = "error"  # nothing in the process works after this
    else:
        role, summary = code_role or "error", ""  # the diagnosis words it, once the numbering is known
        if role == "harmless" and unrecognised.is_exception(line):
            role = "error"  # a mere answer to most programs, but this one could not go on
    if role == "error" and "[V] " in line[:40] and not (found and _is_sticky(found)):
        role = "hint"  # TensorRT says it again, louder, if it cannot get round it
    return Event(
        role,
        summary,
        _suspects(matches, details),
        codes=found.readings if found else unrecognised.tensorrt_code(line),
        details=details,
        fatal=any(match.message.fatal for match in matches)
        or unrecognised.ends_the_process(line)
        or bool(found and found.readings[0].family in ("signal", "windows")),
        identity=_identity(leading, details),
    )


def _is_only_a_guess(message: Message) -> bool:
    return message.role == "error" and message.confidence == "possible"


def _leading(matches: Sequence[_Match], code_role: Role | None) -> _Match | None:
    """Return the match that speaks for the line; a closing remark yields to a real error beside it."""
    for match in matches:
        is_remark = match.message.cause is None and match.message.role != "harmless"
        if not is_remark or (code_role != "error" and all(other.message.cause is None for other in matches)):
            return match
    return None


def _suspects(matches: Sequence[_Match], details: dict[str, str]) -> tuple[Suspect, ...]:
    suspects: dict[str, Suspect] = {}
    # Beside a message that names the cause, one that only knows the vocabulary adds nothing.
    matches = [match for match in matches if match.message.confidence != "possible"] or matches
    for message, *_ in matches:
        if message.cause:
            # A line proves one cause at most: the most specific one.
            confidence = "possible" if suspects else message.confidence
            suspects.setdefault(
                message.cause, Suspect(message.cause, confidence, _filled(message.why, details))
            )
    for message, *_ in matches:
        for cause in message.also:
            suspects.setdefault(cause, Suspect(cause, "possible"))
    return tuple(suspects.values())


def _filled(text: str, details: dict[str, str]) -> str:
    """Fill the blanks that the line can; the diagnosis fills the rest from the facts."""

    def value_of(blank: re.Match[str]) -> str:
        return details[blank[1]].replace("{", "{{").replace("}", "}}") if blank[1] in details else blank[0]

    return Unfilled(re.sub(r"\{(\w+)(?:=[^{}]*)?\}", value_of, text)) if "{" in text else text


def _identity(leading: _Match | None, details: dict[str, str]) -> str:
    """Return what a later line must share with this one to be only a repeat of it."""
    if leading is None:
        return details.get("call", "-")
    names = [
        value for name, value in leading.captured.items() if name not in ("host", "process", "path", "file")
    ]
    return " ".join((leading.message.match[0], *names))
