"""Opens a bundle, which anyone may have edited."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from trtdebug.errors import InputError, TrtdebugError
from trtdebug.logs.sources import MANIFEST, Source, open_logs
from trtdebug.report.copies import LogCopy
from trtdebug.report.data import SCHEMA_VERSION, Data

if TYPE_CHECKING:
    from zipfile import ZipFile

_LARGEST_JSON = 64 * 1024**2


def open_bundle(path: str) -> Bundle | None:
    """Return the bundle at `path`, or None if it is some other file."""
    if not file_header(path).startswith(b"PK"):
        return None
    import zipfile

    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:  # `open_logs` says what is wrong
        if MANIFEST in archive.namelist():
            return Bundle(path, archive)
    return None


def file_header(path: str) -> bytes:
    """Return the first bytes of a file, which tell its kind."""
    if os.path.isfile(path):  # looking into a pipe would use up its first bytes
        with suppress(OSError), open(path, "rb") as file:
            return file.read(20)
    return b""


class Bundle:
    """A zip that `-o report.zip` wrote."""

    def __init__(self, path: str, archive: ZipFile) -> None:
        self._path = path
        with self.distrusted():
            manifest = _json(archive, MANIFEST)
            if manifest["schema_version"] > SCHEMA_VERSION:
                raise InputError(f"{path}: a newer trtdebug wrote this bundle; upgrade to read it")
            self.document = str(manifest["document"])
            self.logs_suffice = bool(manifest["logs_suffice"])
            self._names = {str(log["member"]): str(log["name"]) for log in manifest["logs"]}
            if not self.document.isalpha() or self._names.keys() - set(archive.namelist()):
                raise ValueError("it lacks a file that it lists")

    def sources(self) -> Iterator[Source]:
        """Yield the logs under the names that they had."""
        for source in open_logs(self._path) if self._names else ():
            if name := self._names.get("logs/" + source.name.rpartition("/")[2]):
                yield Source(name, source.chunks)

    def copies(self) -> list[LogCopy]:
        """Return the logs, to be read again and again."""
        return [LogCopy(name, partial(self._read, name)) for name in self._names.values()]

    def saved_report(self) -> Data:
        """Return the JSON report as its sender made it."""
        import zipfile

        with zipfile.ZipFile(self._path) as archive:
            return dict(_json(archive, "report.json"))

    @contextmanager
    def distrusted(self) -> Iterator[None]:
        """Anyone can edit a bundle, so whatever goes wrong with its content is the file's fault."""
        try:
            yield
        except TrtdebugError:
            raise
        except Exception as error:
            raise InputError(f"{self._path}: the bundle is damaged ({error})") from error

    def _read(self, name: str) -> Iterator[str]:
        for source in self.sources():
            if source.name == name:
                yield from source.chunks


def _json(archive: ZipFile, member: str) -> Any:
    import json

    with archive.open(member) as file:
        return json.loads(file.read(_LARGEST_JSON))
