"""The entries of a cause file or an application's file. `docs/extending.md` describes their keys."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from trtdebug.model import Confidence, Role

Effect = Literal["likely", "for", "against"]
Setting = Literal["less-memory", "precision", "no-graphs", "attention", "verbose", "update", "rebuild"]
Language = Literal["python", "c++", "cuda"]


class Message(NamedTuple):
    """A kind of line. `cause` is None for one that belongs to no cause."""

    cause: str | None
    match: list[str]
    summary: str = ""
    why: str = ""
    confidence: Confidence = "possible"
    also: tuple[str, ...] = ()
    line: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    role: Role = "error"
    fatal: bool = False
    source: str = ""


class Clue(NamedTuple):
    """Circumstances that make a cause more or less likely."""

    effect: Effect
    why: str = ""
    errors: tuple[str, ...] = ()
    line: tuple[str, ...] = ()
    near: tuple[str, ...] = ()
    signs: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    cause: str = ""  # in an application's file
    source: str = ""


class Amount(NamedTuple):
    """A numeric setting of an application."""

    option: str  # what is typed before the number
    shown: tuple[str, ...]  # patterns that capture it as `n`, the surest first
    defaults: tuple[float, ...] = ()
    factor: float = 0.5
    unit: float = 1
    least: float = 1
    most: float = 0
    fits: str = ""  # a value of the error's own, which beats a computed one


class Fix(NamedTuple):
    """What to change or to check, and for whom."""

    text: str = ""
    code: str = ""
    shell: bool = True
    language: Language | None = None  # of its code
    tensorrt: str = ""
    cuda: str = ""
    line: tuple[str, ...] = ()
    near: tuple[str, ...] = ()
    signs: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    decides: bool = False  # of a check: even when the cause is likely, its output says what to change
    setting: str = ""  # stands for the application's own setting of this kind
    causes: tuple[str, ...] = ()  # in an application's file, as are the next two
    lower: tuple[Amount, ...] = ()
    higher: tuple[Amount, ...] = ()


def checks_in(document: Mapping[str, Any]) -> Any:
    """Return a cause file's `confirm` as a list; a file with only one may write it as a plain table."""
    confirm = document.get("confirm", [])
    return [confirm] if isinstance(confirm, dict) else confirm
