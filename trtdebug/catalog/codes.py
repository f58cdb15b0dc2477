"""Error codes, one data file a family: their numbers, their messages and what they usually mean."""

import marshal
from functools import cache
from typing import NamedTuple, get_args

from trtdebug.cache import cached, edition
from trtdebug.catalog import store
from trtdebug.model import Code, Family, Role

RENUMBERED_IN = {"runtime": "CUDA 10.1", "cudnn": "cuDNN 9"}
SIGNAL_EXIT_BASE = 128


class CodeEntry(NamedTuple):
    """One code of one family."""

    family: Family
    symbol: str
    number: int | None = None  # None for a code that is gone
    old_number: int | None = None  # the runtime's before CUDA 10.1, or cuDNN's before 9
    twin: str | None = None  # the runtime's symbol for a driver code
    messages: tuple[str, ...] = ()  # as releases print them, newest first
    meaning: str = ""  # completes "fault: ..."
    causes: tuple[str, ...] = ()  # most frequent first
    likely: bool = False  # the code alone makes the first cause likely
    sticky: bool = False  # every later call in the process returns it too
    role: Role = "error"
    advice: str = ""
    everyday: bool = False  # other software prints the same words, so the message alone proves nothing
    aliases: tuple[str, ...] = ()  # other symbols that the code has had

    def reading(self, number: int | None) -> Code:
        """Return the code as an event holds it, with the number that the log gave."""
        return Code(self.family, number, self.symbol, self.meaning)


@cache
def entries() -> tuple[CodeEntry, ...]:
    """Return every code, the runtime's first."""

    def rows() -> bytes:
        files = store.documents("codes")
        return marshal.dumps(
            [
                tuple(_entry(family, symbol, fields, files["runtime"]))
                for family in get_args(Family)
                for symbol, fields in files.get(family, {}).items()
            ]
        )

    return tuple(
        map(CodeEntry._make, marshal.loads(cached("codes", store.stamp("codes") + edition(__file__), rows)))
    )


def by_symbol(symbol: str) -> CodeEntry | None:
    """Return the code with this symbol, such as `cudaErrorAssert` or `Xid 79`, in any case."""
    return _symbols().get(symbol.lower())


def by_number(family: Family, number: int, old: bool = False) -> CodeEntry | None:
    """Return a family's code by its number today, or with `old` by its number before the renumbering."""
    return _numbers(old).get((family, number))


def is_sticky(symbol: str) -> bool:
    """Tell whether every later CUDA call of the process fails too, after this code."""
    entry = by_symbol(symbol)
    return bool(entry and entry.sticky)


def signal_of(exit_status: int) -> int:
    """Return the signal that a status would stand for: Python gives -N, and a shell 128 + N."""
    return -exit_status if exit_status < 0 else exit_status - SIGNAL_EXIT_BASE


def _entry(family: Family, symbol: str, fields: store.Document, runtime: store.Document) -> CodeEntry:
    if "twin" in fields:
        fields = {**runtime[fields["twin"]], "old_number": None, "aliases": (), **fields}
    fields = fields | {key: tuple(fields[key]) for key in ("messages", "causes", "aliases") if key in fields}
    return CodeEntry(family, symbol, **fields)


@cache
def _symbols() -> dict[str, CodeEntry]:
    return {name.lower(): entry for entry in entries() for name in (entry.symbol, *entry.aliases)}


@cache
def _numbers(old: bool) -> dict[tuple[Family, int | None], CodeEntry]:
    return {(entry.family, entry.old_number if old else entry.number): entry for entry in entries()}
