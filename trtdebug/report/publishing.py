"""Redact, render, write."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from trtdebug.catalog.findings import say
from trtdebug.errors import InputError
from trtdebug.model import Diagnosis
from trtdebug.report.copies import HEAD, LogCopy, logs_of
from trtdebug.report.data import Data, diagnosis_data
from trtdebug.report.destination import Destination, choose, template_format, write
from trtdebug.report.phrases import redactions
from trtdebug.report.rendering import render_document

if TYPE_CHECKING:
    from trtdebug.report.redaction import Redactor

Format = Literal["text", "markdown", "html", "json", "reply"]
PathName = str | os.PathLike[str]


def render(
    diagnosis: Diagnosis,
    format: Format | None = None,
    *,
    redact: bool = True,
    template: PathName | None = None,
    verbose: bool = False,
) -> str:
    """Return the report, as `--format` would print it."""
    if format is not None and format not in get_args(Format):
        raise InputError(f"no format {format!r}; there are {', '.join(get_args(Format))}")
    data = diagnosis_data(diagnosis)
    if redact:
        data = _redacted(data, _redactor(logs_of(diagnosis)))
    own = Path(template) if template else None
    to = Destination(format or (template_format(own) if own else "text"), template=own, verbose=verbose)
    return render_document("report", data, to)


def write_report(
    diagnosis: Diagnosis, path: PathName, *, redact: bool = True, template: PathName | None = None
) -> None:
    """Write the report, as `-o` would: the suffix picks the format, and a `.zip` holds the logs too."""
    inputs = [log.name for log in diagnosis.logs]
    to = choose(None, Path(path), redact, Path(template) if template else None, inputs)
    publish("report", diagnosis_data(diagnosis), to, logs_of(diagnosis))


def publish(name: str, data: Data, to: Destination, logs: Sequence[LogCopy] = ()) -> list[str]:
    """Send a document to its destination, and return what the user should be told about that."""
    redactor = _redactor(logs) if to.redact else None
    remarks: list[str] = []
    text = None
    if to.format == "bundle":
        from trtdebug.report.bundle.packing import pack

        content, remarks = pack(name, data, logs, redactor, to.template)
    else:
        text = render_document(name, _redacted(data, redactor) if redactor else data, to)
        content = text.encode()
    shows_a_run = bool(data.get("run")) and not to.redact  # what a program prints is its user's alone
    write(content, to.path, owner_only=to.owner_only or shows_a_run)
    # Markdown and HTML give the whole count themselves; text shows only a part of the data.
    if redactor and (counts := redactor.counts(text if to.format == "text" else None)):
        remarks.append(say("report.redacted", replaced=redactions(counts)))
    return [*remarks, f"wrote {to.path}"] if to.path else remarks


def _redactor(logs: Sequence[LogCopy]) -> Redactor:
    """An excerpt may hold a bare name that only a prompt far above it shows to be one."""
    from trtdebug.report import log_text
    from trtdebug.report.redaction import Redactor
    from trtdebug.report.redaction.logs import learnt

    redactor = Redactor()
    redactor.learn_this_machine()
    for log in logs:
        seen = 0
        for block, _, _ in learnt(log_text.blocks(log), redactor):
            seen += len(block)
            if seen >= HEAD:
                break
    return redactor


def _redacted(data: Data, redactor: Redactor) -> Data:
    return redactor.data(data) | {"redacted": redactor.counts()}
