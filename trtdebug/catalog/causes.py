"""Causes and the messages that point to them, built from their files only when first needed."""

from __future__ import annotations

import marshal
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from trtdebug.cache import cached
from trtdebug.catalog import patterns, store, validation
from trtdebug.catalog.codes import CodeEntry
from trtdebug.catalog.entries import Clue, Fix, Message


class Cause(NamedTuple):
    """Something that a user must change."""

    id: str
    title: str
    group: str
    about: str
    confirm: tuple[Fix, ...]  # the first that applies is shown
    scenario: str | None
    aliases: tuple[str, ...]
    sources: tuple[str, ...]
    messages: tuple[Message, ...]
    clues: tuple[Clue, ...]
    fixes: tuple[Fix, ...]
    unless: tuple[str, ...]  # signs that rule it out


class Spelling(NamedTuple):
    """One pattern of a message, by its place in the catalog."""

    trigger: str
    pattern: str
    document: str  # a cause, /FILE of messages or @APPLICATION
    position: int
    harmless: bool


class Catalog:
    """The built-in causes and messages, with a team's own if there are any."""

    def __init__(self, extra: Mapping[str, store.Document] | None = None) -> None:
        self._extra = extra or {}
        self._documents = dict(store.documents("causes"))
        for name, document in self._extra.items():
            base = self._documents.get(name, {})
            lists = {key: document.get(key, []) + base.get(key, []) for key in ("messages", "clues", "fixes")}
            self._documents[name] = {**base, **document, **lists}
        self.ids = tuple(self._documents)
        self._documents |= {f"/{name}": document for name, document in store.documents("messages").items()}
        self._causes: dict[str, Cause] = {}

    def cause(self, cause_id: str) -> Cause | None:
        """Return the cause with this id, if there is one."""
        if cause_id not in self._causes and cause_id in self.ids:
            document = self._documents[cause_id]
            self._causes[cause_id] = Cause(
                cause_id,
                document["title"],
                document.get("group", "Other"),
                document.get("about", ""),
                tuple(Fix(**check) for check in validation.checks_in(document)),
                document.get("scenario"),
                tuple(document.get("aliases", ())),
                tuple(document.get("sources", ())),
                tuple(Message(cause_id, **message) for message in document.get("messages", ())),
                tuple(Clue(**clue) for clue in document.get("clues", ())),
                tuple(Fix(**fix) for fix in document.get("fixes", ())),
                tuple(document.get("unless", ())),
            )
        return self._causes.get(cause_id)

    def causes(self) -> list[Cause]:
        """Return every cause."""
        return [cause for cause_id in self.ids if (cause := self.cause(cause_id))]

    def message(self, spelling: Spelling) -> Message:
        """Return the message that `spelling` belongs to."""
        if spelling.document.startswith("@"):
            messages = store.documents("applications")[spelling.document[1:]]["messages"]
            entry = dict(messages[spelling.position])
            return Message(entry.pop("cause", None), **entry)
        cause = None if spelling.document.startswith("/") else spelling.document
        return Message(cause, **self._documents[spelling.document]["messages"][spelling.position])

    def causes_of(self, code: CodeEntry) -> list[str]:
        """Return the code's usual causes, then each cause that a clue of its own ties to the code."""
        symbols = {symbol.lower() for symbol in (code.symbol, code.twin) if symbol}
        tied = (
            cause.id
            for symbol in sorted(symbols)
            for cause in filter(None, map(self.cause, self.causes_with_clues_for.get(symbol, ())))
            if any(clue.effect != "against" and symbol in map(str.lower, clue.errors) for clue in cause.clues)
        )
        return list(dict.fromkeys((*code.causes, *tied)))

    @cached_property
    def spellings(self) -> list[Spelling]:
        """Every pattern of every message."""

        def index() -> bytes:
            validation.check_built_ins()  # this runs once after each edit
            applications = {f"@{name}": file for name, file in store.documents("applications").items()}
            return marshal.dumps(
                [
                    (trigger, pattern, name, position, message.get("role") == "harmless")
                    for name, document in (self._documents | applications).items()
                    for position, message in enumerate(document.get("messages", ()))
                    for pattern in message["match"]
                    for trigger in patterns.triggers(pattern)
                ]
            )

        code = str(Path(patterns.__file__).stat().st_mtime_ns).encode()
        stamps = b"".join(map(store.stamp, ("causes", "messages", "applications")))
        inputs = stamps + code + repr(self._extra).encode()
        return list(map(Spelling._make, marshal.loads(cached("spellings", inputs, index))))

    @cached_property
    def causes_with_clues_for(self) -> dict[str, list[str]]:
        """For each error, in lower case, the causes that have a clue about it."""
        index: dict[str, list[str]] = {}
        for cause_id in self.ids:
            clues = self._documents[cause_id].get("clues", ())
            for error in {error.lower() for clue in clues for error in clue.get("errors", ())}:
                index.setdefault(error, []).append(cause_id)
        return index


@cache
def load(folder: Path | None = None) -> Catalog:
    """Return the catalog, with the cause files of `folder` added."""
    return Catalog(None if folder is None else validation.read_folder(folder))
