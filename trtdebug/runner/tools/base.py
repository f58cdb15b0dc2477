"""What a tool is to the runner: how it starts a program, and how far it can be said to have watched it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple

from trtdebug.catalog.findings import say
from trtdebug.observations import Doubt, Silence
from trtdebug.runner.loaded import Loaded
from trtdebug.runner.saved_log import SavedLog


@dataclass(frozen=True)
class Job:
    """A program that is about to run."""

    file: Path  # that its command starts
    is_python: bool
    environment: Mapping[str, str] = field(repr=False)
    log: Path
    folder: Path = Path()
    arguments: Sequence[str] = ()  # the user's, for the tool
    check_outputs: bool = False
    has_driver_log: bool = False
    loaded: Loaded = field(default_factory=Loaded)  # fills while it runs


class Launch(NamedTuple):
    """What a tool adds to a program's command and environment."""

    prefix: Sequence[str] = ()
    defaults: Mapping[str, str] = {}  # the user's own value wins
    forced: Mapping[str, str] = {}
    unset: Sequence[str] = ()
    libraries: Sequence[Path] = ()  # to preload


class Reading(NamedTuple):
    """What a finished run amounts to, apart from any fault in its log."""

    status: int | None  # the program's own
    doubt: Doubt = ""
    reason: str = ""  # in the tool's own words
    silence: Silence = ""  # if it failed with none
    interrupted: bool = False  # the tool took the Ctrl-C that was meant for us


class Tool:
    """One instance serves one run."""

    name: ClassVar[str]  # catalog/checkers.py has it too
    checks: tuple[str, ...]  # these and `misses` have their words in findings/tool.toml
    misses: tuple[str, ...]
    takes_arguments: ClassVar[bool] = False
    checks_outputs: ClassVar[bool] = False
    asks_questions: ClassVar[bool] = False  # from inside the program
    hides: Callable[[bytes], bool] | None = None  # the lines that are its own bulk: saved, and not shown
    only_locates: ClassVar[bool] = False  # it places a crash, and finds no more than `native`
    is_narrow: ClassVar[bool] = False  # it looks for one rare kind of fault
    has_own_process: ClassVar[bool] = False  # so the child's exit status is the tool's

    def __init__(self, job: Job) -> None:
        self.job = job

    @classmethod
    def why_unavailable(cls) -> str | None:
        """Say what to install, or nothing if the tool is here."""
        return None

    @classmethod
    def suits(cls, *, is_python: bool) -> bool:
        """Tell whether it has anything to check in such a program."""
        return True

    def launch(self) -> Launch:
        """Return how to start the program, with the defaults under which the tool tells the truth."""
        return Launch()

    def flood(self) -> int:
        """Return the number of errors so far, once they are so many that the program should be stopped."""
        return 0

    def read(self, status: int, log: SavedLog) -> Reading:
        """Work out the program's status from the child's, and whether the tool really watched it."""
        return Reading(status)

    def dumps(self) -> list[Path]:
        """Return the core dumps that the run wrote, oldest first."""
        return []

    def saw_anything(self, log: SavedLog) -> bool:
        """Say whether the program made a call that it checks, however the run ended."""
        return True

    def checked(self) -> tuple[str, ...]:
        return worded(self.checks)

    def not_checked(self) -> tuple[str, ...]:
        return worded(self.misses)


def worded(keys: Iterable[str]) -> tuple[str, ...]:
    return tuple(say(f"tool.{key}") for key in keys)
