"""One run of a program under one tool. All that its diagnosis rests on is written to its log."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from trtdebug import records
from trtdebug.catalog import causes
from trtdebug.catalog.findings import say
from trtdebug.catalog.versions import FIRST_WITH_A_DRIVER_LOG
from trtdebug.diagnosis import engine, rules
from trtdebug.errors import TrtdebugError
from trtdebug.guarding import native
from trtdebug.guarding.inside import SOCKET_VARIABLE
from trtdebug.model import Diagnosis, Event, RunInfo
from trtdebug.observations import Ended, Remark, Sources, Started
from trtdebug.parsers import reader
from trtdebug.parsers.records import as_event
from trtdebug.probe.driver import newest_cuda
from trtdebug.runner import logbook, source, tools
from trtdebug.runner.dumps import read_core_dump
from trtdebug.runner.hangs.snapshot import Snapshot
from trtdebug.runner.loaded import this_machine
from trtdebug.runner.program import Program, find
from trtdebug.runner.questions import Questions
from trtdebug.runner.saved_log import SavedLog
from trtdebug.runner.side_files import DRIVER_VARIABLE, SideFiles
from trtdebug.runner.supervision.output import Output
from trtdebug.runner.supervision.process import Finished, supervise
from trtdebug.runner.tools.base import Job, Launch, Reading, Tool
from trtdebug.runner.watch import DIAGNOSING, FaultWatch

_LONGEST_COMMAND = 16_000  # bytes; a longer one is no use to paste


@dataclass(frozen=True)
class Request:
    """A program, and how the user wants it run."""

    command: Sequence[str]
    environment: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)
    folder: Path | None = None
    timeout: float | None = None
    until_fault: bool = False
    check_outputs: bool = False
    tool_arguments: Sequence[str] = ()
    log: Path | None = None
    catalog: Path | None = None
    echo: bool = True
    stdin: int | None = None
    cancel: threading.Event | None = None

    @cached_property
    def program(self) -> Program:
        return find(self.command, self.environment, self.folder)

    @property
    def options(self) -> tuple[str, ...]:
        """What someone who repeats the run must type too."""
        return (
            *(("--timeout", f"{self.timeout:g}") if self.timeout else ()),
            *["--until-fault"] * self.until_fault,
            *["--check-outputs"] * self.check_outputs,
            *(f"--tool-arg={each}" for each in self.tool_arguments),
        )


def attempt(
    request: Request,
    tool_name: str,
    remarks: Sequence[str] = (),
    progress: Callable[[str], None] = lambda _: None,
    *,
    is_one_of_many: bool = False,
) -> Diagnosis:
    """Run the program once, under a tool that is here. One of many attempts gets a log of its own."""
    progress(f"running under {tool_name}")
    with ExitStack() as stack:
        log = stack.enter_context(logbook.create(None if is_one_of_many else request.log, tool_name))
        side_files = SideFiles()
        stack.callback(side_files.remove)
        output = stack.enter_context(closing(Output(log, side_files, echo=request.echo)))
        defaults = _driver_log(side_files)
        tool = tools.TOOLS[tool_name](_job(request, log, has_driver_log=bool(defaults)))
        launch = tool.launch()
        defaults |= launch.defaults
        settings = {name: request.environment.get(name, value) for name, value in defaults.items()}
        settings |= {
            **launch.forced,
            **native.preloading(launch.libraries, request.environment, side_files.folder),
        }
        ours = tuple(name for name in defaults if name not in request.environment)
        fits_a_line = (
            sum(len(word.encode(errors="replace")) + 4 for word in request.command) < _LONGEST_COMMAND
        )
        log.add(Started(tuple(request.command) * fits_a_line, tool.name, tool.job.is_python, ours))

        watch = FaultWatch(request.catalog)
        output.hides = tool.hides
        output.announcer = _announcements
        if request.until_fault:
            output.listener = watch.feed
        environment = _environment(tool.job, launch, settings, output, side_files)
        snapshot = Snapshot(side_files.ask_about_the_gpu)
        if tool.asks_questions and launch.libraries:
            questions = stack.enter_context(closing(Questions(side_files.add_records, snapshot.pause.hold)))
            environment[SOCKET_VARIABLE] = questions.address
        threading.Thread(target=this_machine, daemon=True).start()  # so that it is ready at the end
        finished = supervise(
            [*launch.prefix, *request.command],
            environment,
            output,
            folder=request.folder,
            timeout=request.timeout,
            has_faulted=lambda: bool(tool.flood()) or watch.has_faulted(),
            look_at=tool.job.loaded.look_at,
            before_stopping=snapshot.take,
            at_ctrl_c=snapshot.take_at_ctrl_c,
            cancel=request.cancel,
            stdin=request.stdin,
        )

        if finished.ended_by == "exit":
            reading = tool.read(finished.status, log)
        else:
            reading = Reading(None if tool.has_own_process else finished.status)
        dumps = tool.dumps()
        log.add(
            *map(Remark, (*remarks, *_open_first_dump(dumps, log))),
            tool.job.loaded.of(this_machine(), is_python=tool.job.is_python),
        )
        ended = _ended(tool, finished, reading, log, dumps)
        log.add(*side_files.holdings.observations(tool.job.folder))
        log.add(*snapshot.observations(tool.job.folder), ended)
        failed = reading.doubt == "tool-failed"
        saw_nothing = reading.doubt == "no-cuda-call" or not tool.saw_anything(log)
        run = RunInfo(
            tool.name,
            (*launch.prefix, *request.command),
            settings,
            reading.status,
            finished.seconds,
            ended.ended_by,
            str(log.path),
            () if failed or saw_nothing else tool.checked(),
            (say("tool.anything"),) if failed else tool.not_checked(),
            finished.peaks.host,
            finished.peaks.gpu,
            tuple(request.command),
            failed,
            request.options,
        )
        return _diagnose(log, request, run)


def _job(request: Request, log: SavedLog, *, has_driver_log: bool) -> Job:
    return Job(
        *request.program,
        request.environment,
        log.path,
        request.folder or Path(),
        request.tool_arguments,
        request.check_outputs,
        has_driver_log and DRIVER_VARIABLE not in request.environment,
    )


def _driver_log(side_files: SideFiles) -> dict[str, str]:
    path = side_files.variables.get(DRIVER_VARIABLE)
    return {DRIVER_VARIABLE: path} if path and (newest_cuda() or (0, 0)) >= FIRST_WITH_A_DRIVER_LOG else {}


def _environment(
    job: Job, launch: Launch, settings: Mapping[str, str], output: Output, side_files: SideFiles
) -> dict[str, str]:
    whole = {**job.environment, **settings, **output.channel.variables()}
    whole |= native.preloading([] if job.is_python else output.channel.libraries(), whole, side_files.folder)
    if whole.get("LD_PRELOAD") != job.environment.get("LD_PRELOAD"):
        # Our libraries say this too, but a program can have defaults of its own.
        whole["ASAN_OPTIONS"] = f"verify_asan_link_order=0:{whole.get('ASAN_OPTIONS', '')}"
    whole[records.FILE_VARIABLE] = side_files.variables.get(records.FILE_VARIABLE, "")
    return {name: value for name, value in whole.items() if name not in launch.unset}


def _announcements(lines: bytes) -> bytes:
    """Word what the guard finds as it finds it, since a server may run on for long."""
    events = []
    for line in lines.decode(errors="replace").splitlines():
        with suppress(ValueError):
            events.append(as_event(records.decode(line)))
    found = (each for each in rules.judge(events) if isinstance(each, Event))
    shown = (f"trtdebug: {event.text}\n" for event in found if event.role in ("error", "warning"))
    return "".join(dict.fromkeys(shown)).encode(errors="replace")


def _open_first_dump(dumps: Sequence[Path], log: SavedLog) -> Iterator[str]:
    """Add its contents to the log: in a job of several processes, it shows the first fault."""
    for dump in dumps:
        logbook.keep_private(dump)
    try:
        if dumps:
            log.write(read_core_dump(dumps[0]).encode() + b"\n")
    except TrtdebugError as error:
        yield f"{error}."


def _ended(tool: Tool, finished: Finished, reading: Reading, log: SavedLog, dumps: Sequence[Path]) -> Ended:
    return Ended(
        reading.status,
        "interrupt" if reading.interrupted else finished.ended_by,
        reading.doubt,
        reading.reason,
        tool.flood() if finished.ended_by == "fault" else 0,
        finished.left_running,
        finished.cut_short,
        log.error,
        log.unread_bytes,
        {str(dump): dump.stat().st_size for dump in dumps},
        finished.peaks.host or 0,
        finished.peaks.host_limit,
        finished.peaks.gpu or 0,
        finished.peaks.oom_kills,
        reading.silence,
        finished.status if reading.silence else 0,
    )


def _diagnose(log: SavedLog, request: Request, run: RunInfo) -> Diagnosis:
    with DIAGNOSING:
        catalog = causes.load(request.catalog)
        findings, read = reader.read(log.source(), catalog)
        judged = engine.judge(findings)
        sources = source.look_up(judged, request.folder or Path())
        if sources != Sources():
            log.add(sources)
        return engine.conclude([*judged, as_event(sources)], [read], catalog, run)
