"""`trtdebug diagnose`: the logs of one run to a report."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trtdebug.cli import output
from trtdebug.errors import InputError

if TYPE_CHECKING:
    from trtdebug.report.destination import Destination
    from trtdebug.report.saved import ReportGivenError


def command(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE]...",
            show_default=False,
            help="Logs of one run, a CUDA core dump or a saved report; - or a pipe is standard input.",
        ),
    ] = None,
    log: Annotated[
        list[str] | None, typer.Option("--log", metavar="FILE", help="The same as FILE. May be repeated.")
    ] = None,
    format: output.Format = None,
    out: output.Output = None,
    redact: output.Redact = None,
    template: output.Template = None,
    verbose: output.Verbose = False,
    encoding: output.Encoding = "utf-8",
    catalog: output.Catalog = None,
    this_machine: Annotated[
        bool,
        typer.Option("--this-machine", help="The log comes from here: add this machine's GPU and versions."),
    ] = False,
    fail_on: output.FailOn = "",
) -> None:
    """Find a log's root error, its causes and their fixes."""
    paths = _distinct([*(log or ()), *(files or ())]) or [_pipe()]
    to = output.destination(format, out, redact, template, inputs=paths, verbose=verbose)
    from trtdebug.report.saved import ReportGivenError

    nothing_added = len(paths) == 1 and not catalog and not this_machine
    try:
        verdict = _show_bundled_report(paths[0], to) if nothing_added else None
        verdict = verdict or _diagnose(paths, to, encoding, catalog, this_machine)
    except ReportGivenError as given:
        if not nothing_added:
            raise
        verdict = _show_saved_report(given, to)
    output.exit_on(verdict, fail_on)


def _diagnose(paths: list[str], to: "Destination", encoding: str, catalog: Path | None, here: bool) -> str:
    from trtdebug.catalog import causes
    from trtdebug.logs.workers import usable_cores
    from trtdebug.model import Fact
    from trtdebug.pipeline import diagnose_sources
    from trtdebug.report.copies import Recorder
    from trtdebug.report.inputs import open_input

    findings = []
    if here:
        from trtdebug.probe.machine.findings import machine_findings

        findings = machine_findings()
        # What is only installed is no sign of what the log ran.
        installed = (each.name for each in findings if each.weak)
        findings = [*findings, Fact("installed", " ".join(installed))]
    with Recorder(whole=to.format == "bundle") as recorder:
        sources = (recorder.tee(source) for path in paths for source in open_input(path, encoding))
        diagnosis = diagnose_sources(
            sources, catalog=causes.load(catalog), findings=findings, cores=usable_cores()
        )
        output.emit(diagnosis, to, logs=recorder.copies)
    return diagnosis.verdict


def _show_saved_report(given: "ReportGivenError", to: "Destination") -> str:
    """Show a JSON report, and return its verdict."""
    from trtdebug.report import saved

    with saved.distrusted(given.name, "report"):
        document, data = saved.read_report(given)
        output.emit_document(document, data, to)
    return str(data.get("verdict", "unknown"))


def _show_bundled_report(path: str, to: "Destination") -> str | None:
    """Show the report of a bundle whose logs alone give another result, and return its verdict."""
    from trtdebug.report import saved
    from trtdebug.report.bundle.reading import open_bundle

    if not (bundle := open_bundle(path)) or bundle.logs_suffice:
        return None
    with saved.distrusted(path, "bundle"):
        data = bundle.saved_report()
        output.emit_document(bundle.document, data, to, logs=bundle.copies())
    output.say(f"{path} rests on more than the logs in it, so this is its sender's report, as saved")
    return str(data.get("verdict", "unknown"))


def _pipe() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("give a log: trtdebug diagnose --log FILE, or pipe one in")
    return "-"


def _distinct(paths: list[str]) -> list[str]:
    """A log that is named twice would have each of its errors counted twice."""
    first: dict[str, str] = {}
    for path in paths:
        first.setdefault(os.path.realpath(path), path)
    return list(first.values())
