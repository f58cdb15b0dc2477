"""Applications: how a log shows each one, how its errors read, and its own settings."""

from __future__ import annotations

import marshal
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from trtdebug.cache import cached
from trtdebug.catalog import store
from trtdebug.catalog.entries import Clue, Fix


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
        {kind: Fix(**setting) for kind, setting in document["settings"].items()},
        tuple(Clue(**clue) for clue in document.get("clues", ())),
        tuple(Fix(**fix) for fix in document.get("fixes", ())),
    )


def banners() -> dict[str, str]:
    """Return the id for each phrase that an application prints as it starts. Only these load at start-up."""

    def index() -> bytes:
        files = store.documents("applications").items()
        return marshal.dumps({each.lower(): name for name, file in files for each in file.get("banners", ())})

    found: dict[str, str] = marshal.loads(cached("banners", store.stamp("applications"), index))
    return found
