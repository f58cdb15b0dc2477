"""`trtdebug repro`: make a known fault happen and show that the fix cures it, or replay a capture."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trtdebug.cli import output
from trtdebug.errors import InputError

if TYPE_CHECKING:
    from trtdebug.report.destination import Destination


def command(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[NAME]",
            show_default=False,
            help="A scenario, a cause id, a CUDA error, or a capture's file.",
        ),
    ] = None,
    list_them: Annotated[bool, typer.Option("--list", help="List the scenarios.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Run every scenario under every tool.")] = False,
    tool: Annotated[
        list[str] | None, typer.Option("--tool", metavar="TOOL", help="As for `run`. May be repeated.")
    ] = None,
    show: Annotated[bool, typer.Option("--show", help="Print the program and its fix; run nothing.")] = False,
    recorded: Annotated[
        bool, typer.Option("--recorded", help="Show the runs recorded on a real GPU.")
    ] = False,
    record: Annotated[
        Path | None, typer.Option("--record", metavar="DIR", help="Save the runs as recordings.")
    ] = None,
    batch: Annotated[int | None, typer.Option("--batch", help="For batch-size: the batch to run.")] = None,
    allocated_batch: Annotated[
        int | None, typer.Option("--allocated-batch", help="For batch-size: the batch to allocate for.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, help="Runs at once; by default up to 8, as memory allows."),
    ] = None,
    engine: Annotated[
        Path | None,
        typer.Option("--engine", metavar="FILE", help="For a capture that leaves its engine out."),
    ] = None,
    plugin: Annotated[
        list[Path] | None,
        typer.Option("--plugin", metavar="FILE", help="For a capture: load this library first."),
    ] = None,
    python: Annotated[
        str | None,
        typer.Option("--python", metavar="PATH", help="For a capture: the environment to replay in."),
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="For a capture: run its code without asking.")
    ] = False,
    format: output.Format = None,
    out: output.Output = None,
    redact: output.Redact = None,
    template: output.Template = None,
    verbose: output.Verbose = False,
) -> None:
    """Make a known fault happen and show that the fix cures it, or replay a capture of your own."""
    if name and _names_a_capture(name):
        if any(
            (list_them, everything, show, recorded, record, batch, allocated_batch, jobs, (tool or ())[1:])
        ):
            raise InputError(f"{name} is a capture, so it takes one --tool, and no option for scenarios")
        inputs = [Path(name), *filter(None, [engine]), *(plugin or ())]
        to = output.destination(format, out, redact, template, inputs=inputs, verbose=verbose)
        return _replay(Path(name), tool[0] if tool else None, engine, plugin or [], python, yes, to)
    if engine or plugin or python:
        raise InputError("--engine, --plugin and --python are for a capture's file")

    from trtdebug.scenarios.harness import documents, library

    to = output.destination(format, out, redact, template, verbose=verbose)
    output.refuse_a_reply(to, "repro")
    if sum(map(bool, (name, list_them, everything))) > 1:
        raise InputError("give one of NAME, --list and --all")
    if recorded and record:
        raise InputError("--record saves a live run, and --recorded makes none")
    if show and not name:
        raise InputError("--show needs a scenario's name")
    if not name and not everything:
        return output.emit_document("repro", documents.listing(library.scenarios()), to, private=False)

    from trtdebug.report.copies import copy_of_text
    from trtdebug.scenarios.harness import session

    chosen = [library.require(name)] if name else library.scenarios()
    chosen = [session.resized(scenario, batch, allocated_batch) for scenario in chosen]
    if show:
        return output.emit_document("repro", documents.lesson(chosen[0]), to, private=False)
    result = session.reproduce(
        chosen, tool or (), recorded=recorded, record=record, jobs=jobs, progress=output.say
    )
    logs = [copy_of_text("broken.log", result.trials[0].broken_log)] if len(result.trials) == 1 else []
    output.emit_document("repro", result.document, to, logs=logs, private=not result.document["recorded"])
    raise typer.Exit(result.status)


def _names_a_capture(name: str) -> bool:
    from trtdebug.capturing import archive  # which a listing need not load

    return archive.is_meant(name)


def _replay(
    file: Path,
    tool: str | None,
    engine: Path | None,
    plugins: list[Path],
    python: str | None,
    yes: bool,
    to: "Destination",
) -> None:
    from trtdebug.capturing.reproducing import reproduce

    def may_run(warning: str) -> bool:
        output.say(warning)
        try:
            return yes or bool(sys.stdin and sys.stdin.isatty() and typer.confirm("Run it?", err=True))
        except typer.Abort:  # whose status 1 would say that the fault did not come again
            return False

    diagnosis, has_recurred = reproduce(
        file, python, may_run, tool=tool, engine=engine, plugins=plugins, progress=output.say
    )
    output.emit(diagnosis, to)
    raise typer.Exit(0 if has_recurred else 1)
