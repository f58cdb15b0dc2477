"""Error codes as entries."""

from __future__ import annotations

from trtdebug import scenarios
from trtdebug.catalog import codes
from trtdebug.catalog.causes import Catalog
from trtdebug.catalog.codes import RENUMBERED_IN, SIGNAL_EXIT_BASE, CodeEntry
from trtdebug.catalog.findings import say
from trtdebug.diagnosis import numbering
from trtdebug.explaining import causes
from trtdebug.explaining.model import Entry

WINDOWS_STATUSES = 1 << 32


def code_entry(code: CodeEntry, catalog: Catalog, number: int | None = None) -> Entry:
    """Return what a code means. `number` is the one that was asked for, if any."""
    if number is None:
        number = code.old_number if code.number is None else code.number
    leads = causes.leads(
        catalog.causes_of(code),
        catalog,
        wording=" ".join((code.symbol, *code.messages, code.meaning)),
        likely=code.likely,
    )
    example = scenarios.find(code.symbol) if code.family in ("runtime", "driver") else None
    return Entry(
        "code",
        code.symbol,
        label(code, number),
        code.meaning,
        {name: value for name, value in _facts(code).items() if value},
        code.advice,
        leads,
        causes.see_it(example.name if example else None),
        family=code.family,
        number=number,
    )


def label(code: CodeEntry, number: int | None) -> str:
    """Name a code as a diagnosis does."""
    return numbering.label(code.reading(number))


def _facts(code: CodeEntry) -> dict[str, str]:
    twins = (each for each in codes.entries() if each.twin == code.symbol)
    return {
        "printed as": " or ".join(f'"{message}"' for message in code.messages),
        "number": _numbers(code),
        "driver API": ", ".join(f"{twin.symbol} ({twin.number})" for twin in twins),
        "runtime API": code.twin or "",
        "sticky": say("explain.sticky") if code.sticky else "",
        "role": _role(code.role),
    }


def _numbers(code: CodeEntry) -> str:
    """Give the other numbers that the code goes by."""
    number, old = code.number, code.old_number
    if number and code.family == "signal":
        return say("explain.as-exit-status", shell=SIGNAL_EXIT_BASE + number, python=-number)
    if number and code.family == "windows":
        return say("explain.in-decimal", unsigned=number, signed=number - WINDOWS_STATUSES)
    if old is None or old == number:
        return ""
    release = RENUMBERED_IN[code.family]
    return f"{old} before {release}" + ("" if number is None else f", {number} since")


def _role(role: str) -> str:
    return say(f"explain.{role}-code") if role in ("harmless", "consequence", "warning") else ""
