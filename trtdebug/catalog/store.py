"""The catalog's TOML files, parsed once and then read from the cache."""

from __future__ import annotations

import marshal
import os
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from trtdebug.cache import cached
from trtdebug.errors import InputError

DATA = Path(__file__).parent / "data"
Document = dict[str, Any]


def parse(path: Path) -> Document:
    """Parse one file, or say what is wrong with it."""
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        document: Document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error
    return document


@cache
def stamp(folder: str) -> bytes:
    """Return the `stamp_of` one of our data folders, which do not change while we run."""
    return stamp_of(DATA / folder)


def stamp_of(folder: Path) -> bytes:
    """Return something that changes whenever a TOML file of this folder does."""
    files = sorted(
        (entry.path, entry.stat().st_size, entry.stat().st_mtime_ns)
        for entry in os.scandir(folder)
        if entry.name.endswith(".toml")
    )
    return repr(files).encode()


class _Documents(Mapping[str, Document]):
    """Each is unpacked when it is first asked for, since a diagnosis needs few of them."""

    def __init__(self, packed: dict[str, bytes]) -> None:
        self._packed = packed
        self._unpacked: dict[str, Document] = {}

    def __getitem__(self, name: str) -> Document:
        if name not in self._unpacked:
            self._unpacked[name] = marshal.loads(self._packed[name])
        return self._unpacked[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)


@cache
def documents(folder: str = "") -> Mapping[str, Document]:
    """Return each file of one data folder, by its name without the suffix."""

    def parse_all() -> bytes:
        paths = sorted((DATA / folder).glob("*.toml"))
        return marshal.dumps({path.stem: marshal.dumps(parse(path)) for path in paths})

    return _Documents(marshal.loads(cached("documents", stamp(folder), parse_all)))
