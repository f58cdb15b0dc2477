"""The options that every command shares, and the one way that a report leaves the program."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from trtdebug.errors import InputError

if TYPE_CHECKING:
    from trtdebug.model import Diagnosis
    from trtdebug.report.copies import LogCopy
    from trtdebug.report.destination import Destination


class FormatName(str, Enum):
    """What `--format` takes."""

    text = "text"
    markdown = "markdown"
    html = "html"
    json = "json"
    reply = "reply"


def _checked_verdicts(listed: str) -> str:
    from trtdebug.model import Verdict

    for word in _words(listed):
        if word not in get_args(Verdict):
            raise InputError(f"--fail-on takes a list of fault, degraded and unknown, not {word!r}")
    return listed


def _words(listed: str) -> list[str]:
    return listed.lower().replace(",", " ").split()


Format = Annotated[
    FormatName | None,
    typer.Option(
        "--format", case_sensitive=False, help="Text by default; reply drafts an answer to an issue."
    ),
]
Output = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        readable=False,
        help="Write to a file. The suffix picks the format: .txt, .md, .html, .json or .zip (a bundle).",
    ),
]
Redact = Annotated[
    bool | None,
    typer.Option(
        "--redact/--no-redact",
        show_default=False,
        help="Replace user names, hosts, addresses and secrets. On by default, except on a terminal.",
    ),
]
Template = Annotated[
    Path | None, typer.Option("--template", metavar="FILE", help="Render with your own Jinja2 template.")
]
Verbose = Annotated[
    bool, typer.Option("--verbose", "-v", help="In text, add every fix, detail, note and version.")
]
FailOn = Annotated[
    str,
    typer.Option(
        "--fail-on",
        metavar="VERDICTS",
        callback=_checked_verdicts,
        show_default=False,
        help="Exit 1 on these verdicts, such as fault,degraded,unknown.",
    ),
]
Encoding = Annotated[
    str, typer.Option("--encoding", metavar="NAME", help="The encoding of logs with no byte-order mark.")
]
Catalog = Annotated[
    Path | None, typer.Option("--catalog", metavar="DIR", help="A folder of your own causes and messages.")
]


def destination(
    format: FormatName | None = None,
    output: Path | None = None,
    redact: bool | None = None,
    template: Path | None = None,
    *,
    inputs: Iterable[str | Path] = (),
    verbose: bool = False,
) -> "Destination":
    """Check the options before the work starts. The report will never replace one of `inputs`."""
    from trtdebug.report.destination import choose

    return choose(format.value if format else None, output, redact, template, inputs)._replace(
        verbose=verbose
    )


def refuse_a_reply(to: "Destination", command: str) -> None:
    """Only a diagnosis can be drafted as a reply, and the user should hear so before a long run."""
    if to.format == "reply" and not to.template:
        raise InputError(f"{command} has no --format reply")


def emit(diagnosis: "Diagnosis", to: "Destination", *, logs: "Sequence[LogCopy]" = ()) -> None:
    """Print or write a diagnosis. A bundle holds `logs`, or else the saved log of the diagnosed run."""
    from trtdebug.report.copies import logs_of
    from trtdebug.report.data import diagnosis_data

    emit_document("report", diagnosis_data(diagnosis), to, logs=logs or logs_of(diagnosis))


def emit_document(
    name: str,
    data: dict[str, Any],
    to: "Destination",
    *,
    logs: "Sequence[LogCopy]" = (),
    private: bool = True,
) -> None:
    """Print or write `data` as JSON, or through the template `NAME.txt.j2`, `.md.j2` or `.html.j2`.

    A document that is not `private` holds only our own words, and is never redacted.
    """
    from trtdebug.report.publishing import publish

    for remark in publish(name, data, to if private else to._replace(redact=False), logs):
        say(remark)


def say(remark: str) -> None:
    """Tell the user something on standard error, which may be closed or full."""
    from trtdebug.report.escaping import printable

    if sys.stderr:  # `print` would fall back on standard output, and so into the report
        with suppress(OSError):
            print(f"trtdebug: {printable(remark)}", file=sys.stderr, flush=True)


def exit_on(verdicts: str | Iterable[str], fail_on: str) -> None:
    """Exit 1 if `--fail-on` lists the verdict, or one of several."""
    if set(_words(fail_on)) & ({verdicts} if isinstance(verdicts, str) else set(verdicts)):
        raise typer.Exit(1)
