"""Applications: how a log shows each one, how its errors read, and its own settings."""

from __future__ import annotations

import marshal
import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from trtdebug.cache import cached, edition
from trtdebug.catalog import patterns, store
from trtdebug.catalog.entries import Amount, Clue, Fix


class Application(NamedTuple):
    """A program or a library whose users did not write its GPU code."""

    id: str
    name: str
    is_a_library: bool  # its users write Python; those of a program only configure it
    implies: tuple[str, ...]  # signs
    hides: tuple[str, ...]  # applications inside it, whose settings its users cannot reach
    folders: tuple[str, ...]  # that hold its code, when it is not in site-packages
    sources: tuple[str, ...]
    settings: Mapping[str, Fix]
    clues: tuple[Clue, ...]
    fixes: tuple[Fix, ...]


def ids() -> list[str]:
    """Return every application's id, which is also its sign."""
    return list(store.documents("applications"))


@cache
def application(name: str) -> Application:
    """Return the application with this id."""
    document = store.documents("applications")[name]
    return Application(
        name,
        document["name"],
        document.get("library", False),
        tuple(document.get("implies", ())),
        tuple(document.get("hides", ())),
        tuple(document.get("folders", ())),
        tuple(document["sources"]),
        {kind: _fix(setting, document) for kind, setting in document["settings"].items()},
        tuple(Clue(**clue) for clue in document.get("clues", ())),
        tuple(_fix(fix, document) for fix in document.get("fixes", ())),
    )


def _fix(entry: store.Document, document: store.Document) -> Fix:
    changes: store.Document = {
        way: tuple(Amount(**document["amounts"][name]) for name in entry.get(way, ()))
        for way in ("lower", "higher")
    }
    return Fix(**entry | changes)


def banners() -> dict[str, str]:
    """Return the id for each phrase that an application prints as it starts. Only these load at start-up."""

    def index() -> bytes:
        files = store.documents("applications").items()
        return marshal.dumps({each.lower(): name for name, file in files for each in file.get("banners", ())})

    found: dict[str, str] = marshal.loads(cached("banners", _inputs(), index))
    return found


def amount_patterns() -> dict[str, list[str]]:
    """Return the patterns that show a numeric setting, by their triggers."""

    def index() -> bytes:
        amounts = (file.get("amounts", {}).values() for file in store.documents("applications").values())
        by_trigger: dict[str, list[str]] = {}
        for pattern in (pattern for some in amounts for amount in some for pattern in amount["shown"]):
            for trigger in patterns.triggers(pattern):
                by_trigger.setdefault(trigger, []).append(pattern)
        return marshal.dumps(by_trigger)

    found: dict[str, list[str]] = marshal.loads(cached("amounts", _inputs(), index))
    return found


def _inputs() -> bytes:
    return store.stamp("applications") + edition(__file__, patterns.__file__)


def number_in(line: str, pattern: str) -> str | None:
    """Return the plain number that `pattern` captures: not None, 32k or a variable."""
    found = patterns.search(pattern, line)
    number = found and re.match(r"-?\d{1,12}(?:\.\d{1,20})?(?!\.?\w)", found["n"])
    return number[0] if number else None
