"""Signs: the stacks, systems and phases that a log can show, by the names that cause files use."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from trtdebug.catalog import store


class Sign(NamedTuple):
    """How a log shows a stack, a system or a phase. All but `phrases` are regular expressions."""

    phrases: tuple[str, ...] = ()
    ignore: str = ""
    line: str = ""
    call: str = ""
    unless: str = ""


@cache
def signs() -> Mapping[str, Sign]:
    """Return every sign by its name."""
    of_applications = {
        name: {"phrases": tuple(file["signs"]), "unless": file.get("unless", "")}
        for name, file in store.documents("applications").items()
    }
    return {
        name: Sign(**entry) if isinstance(entry, dict) else Sign(tuple(entry))
        for name, entry in (store.documents()["signs"] | of_applications).items()
    }
