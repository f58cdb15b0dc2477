"""Where a report goes, in what form, and writing it there whole or not at all."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from trtdebug.errors import InputError

_FORMAT_BY_SUFFIX = {
    ".txt": "text",
    ".text": "text",
    ".log": "text",
    ".md": "markdown",
    ".markdown": "markdown",
    ".html": "html",
    ".htm": "html",
    ".json": "json",
    ".zip": "bundle",
}


class Destination(NamedTuple):
    """The checked output options of one command. A `path` of None is standard output."""

    format: str = "text"
    path: Path | None = None
    redact: bool = True
    template: Path | None = None
    colour: bool = False
    width: int | None = None  # of the terminal; text for a file or a pipe is not wrapped
    owner_only: bool = False  # no other user may read the file
    verbose: bool = False  # text gives everything, as the other formats always do


def choose(
    format: str | None,
    path: Path | None,
    redact: bool | None,
    template: Path | None,
    inputs: Iterable[str | Path] = (),
) -> Destination:
    """Fill in the defaults, and refuse now what could not be written later."""
    inputs = list(inputs)
    if path == Path("-"):
        path = None
    if template and not os.path.isfile(template):
        raise InputError(f"{template}: no such template file")
    if path:
        _check_target(path, [*inputs, template] if template else inputs)
    on_terminal = path is None and sys.stdout is not None and sys.stdout.isatty()
    return Destination(
        format=_format(format, path, template),
        path=path,
        redact=not on_terminal if redact is None else redact,
        template=template,
        colour=on_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb",
        width=_terminal_width() if on_terminal else None,
        owner_only=redact is False and not (inputs and all(map(_anyone_can_read, inputs))),
    )


def _anyone_can_read(source: str | Path) -> bool:
    if not os.path.isfile(source):  # nothing is known of a pipe, or of all that a folder holds
        return False
    file = Path(source).resolve()
    return bool(file.stat().st_mode & stat.S_IROTH) and all(
        folder.stat().st_mode & stat.S_IXOTH for folder in file.parents
    )


def _format(named: str | None, path: Path | None, template: Path | None) -> str:
    by_suffix = _FORMAT_BY_SUFFIX.get(path.suffix.lower()) if path else None
    if by_suffix == "bundle":
        return by_suffix
    if chosen := named or by_suffix:
        return chosen
    if template:
        return template_format(template)
    if path and path.suffix:
        raise InputError(f"{path}: name it .txt, .md, .html, .json or .zip, or give --format")
    return "text"


def template_format(template: Path) -> str:
    """Return the format that a name such as `team.md.j2` stands for."""
    formats = (_FORMAT_BY_SUFFIX.get(suffix.lower()) for suffix in template.suffixes)
    return next((format for format in formats if format and format != "bundle"), "text")


def _terminal_width() -> int | None:
    with suppress(OSError, ValueError):
        return os.get_terminal_size(sys.stdout.fileno()).columns or None
    return None


def _check_target(path: Path, inputs: Iterable[str | Path]) -> None:
    if os.path.isdir(path):
        raise InputError(f"cannot write {path}: it is a directory")
    if not os.path.isdir(path.parent):
        raise InputError(f"cannot write {path}: there is no directory {path.parent}")
    if not os.path.isfile(path):
        return
    target = path.stat()
    for source in inputs:
        with suppress(OSError, ValueError):
            if os.path.samestat(target, os.fstat(0) if source == "-" else os.stat(source)):
                raise InputError(f"{path} is an input, and the report would replace it; choose another name")


def write(content: bytes, path: Path | None, *, owner_only: bool = False) -> None:
    """Send a finished report to its file, or to standard output."""
    try:
        if path is None:
            _print(content)
        elif path.exists() and not path.is_file():
            path.write_bytes(content)  # a device or a named pipe must not be replaced
        else:
            _replace(content, path.resolve(), owner_only)
    except BrokenPipeError:
        pass  # the reader, such as `head`, has all that it wants
    except OSError as error:
        raise InputError(f"cannot write {path or 'the report'}: {error.strerror or error}") from error


def _print(content: bytes) -> None:
    if sys.stdout is None:
        raise OSError("standard output is closed")
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except OSError:
        # Python flushes again as it exits, and would print that failure too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _replace(content: bytes, path: Path, owner_only: bool) -> None:
    draft = path.with_name(f".trtdebug-{os.urandom(6).hex()}")
    is_new = not path.exists()
    mode = (0o666 if is_new else stat.S_IMODE(path.stat().st_mode)) & (0o600 if owner_only else 0o777)
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            if not is_new:
                draft.chmod(mode)  # whatever the umask
            file.write(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
