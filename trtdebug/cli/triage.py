"""`trtdebug triage`: many logs to a few distinct faults."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

import typer

from trtdebug.cli import output
from trtdebug.errors import InputError

_SECONDS_BETWEEN_LINES = 5  # of progress, where it cannot be redrawn


def command(
    paths: Annotated[
        list[str], typer.Argument(metavar="DIR...", help="Directories of logs, single logs or archives.")
    ],
    include: Annotated[
        list[str] | None,
        typer.Option(
            "--include", metavar="PATTERN", help="Read only files named like '*.log'. May be repeated."
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, metavar="N", help="Processes to use; one a core by default."),
    ] = None,
    format: output.Format = None,
    out: output.Output = None,
    redact: output.Redact = None,
    template: output.Template = None,
    encoding: output.Encoding = "utf-8",
    catalog: output.Catalog = None,
    fail_on: output.FailOn = "",
) -> None:
    """Group the logs of a CI farm or a cluster job by fault."""
    from trtdebug.triaging import triage
    from trtdebug.triaging.data import example_logs, triage_data
    from trtdebug.triaging.files import find_files

    inputs = find_files(paths, include or ())[0] if out and out.exists() else ()
    to = output.destination(format, out, redact, template, inputs=inputs)
    output.refuse_a_reply(to, "triage")
    result = triage(
        *paths, workers=jobs, include=include or (), encoding=encoding, catalog=catalog, progress=_progress()
    )
    if not any(result.counts.values()):
        raise InputError(f"no log could be read; {result.unread[0].file}: {result.unread[0].reason}")
    output.emit_document("triage", triage_data(result), to, logs=example_logs(result, encoding))
    output.exit_on([verdict for verdict, number in result.counts.items() if number], fail_on)


def _progress() -> Callable[[int, int], None]:
    last = time.monotonic()

    def show(done: int, total: int) -> None:
        nonlocal last
        if sys.stderr and sys.stderr.isatty():
            with suppress(OSError):
                line = f"read {done:,} of {total:,} files"
                print(line if done < total else " " * len(line), end="\r", file=sys.stderr, flush=True)
        elif done == total or time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            output.say(f"read {done:,} of {total:,} files")

    return show
