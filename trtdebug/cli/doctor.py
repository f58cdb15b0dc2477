"""`trtdebug doctor`."""

import sys
from typing import Annotated

import typer

from trtdebug.cli import output
from trtdebug.errors import InputError


def command(
    python: Annotated[
        str | None,
        typer.Option("--python", metavar="PATH", help="Examine this interpreter or environment's packages."),
    ] = None,
    script: Annotated[
        bool,
        typer.Option(
            "--script", help="Print a shell script that surveys a machine with no trtdebug, for diagnose."
        ),
    ] = False,
    format: output.Format = None,
    out: output.Output = None,
    redact: output.Redact = None,
    template: output.Template = None,
    verbose: output.Verbose = False,
    fail_on: output.FailOn = "",
    catalog: output.Catalog = None,
) -> None:
    """Check this machine's driver, GPUs, libraries and tools."""
    from trtdebug.diagnosis import examinations
    from trtdebug.model import observed
    from trtdebug.pipeline import diagnose
    from trtdebug.probe.machine.collecting import collector_script, survey_machine

    if script:
        if python or format or out or template or catalog or fail_on or verbose or redact is not None:
            raise InputError("--script takes no other option: it prints the script, to redirect or pipe")
        sys.stdout.buffer.write(collector_script().encode())  # line feeds alone, on Windows too
        return
    to = output.destination(format, out, redact, template, verbose=verbose)
    diagnosis = diagnose(findings=[observed(survey_machine(python))], catalog=catalog)
    output.emit(examinations.of_this_machine(diagnosis), to)
    output.exit_on(diagnosis.verdict, f"fault,{fail_on}")
