"""Whose code failed: the application around an error, and the package inside it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from trtdebug.catalog import applications, store
from trtdebug.catalog.applications import Application
from trtdebug.model import Event

_FRAME = r'File "([^"]+)", line '
# PyTorch and Triton only pass a call on from here.
_DISPATCH = r"torch[/\\](?:_ops|_library|library|autograd[/\\]function|utils|amp)|triton[/\\]runtime"
_INSTALLED = r"(?:site|dist)-packages[/\\](\w+)[/\\]"
_CALLS_AN_EXTENSION = r"torch\.ops\.(?!aten\b)|(?<!torch\.)\b(?:_C|\w*_(?:ext|cuda)|_backend)\.\w+\("
_ATTENTION = r"att(?:entio)?n|fmha|flash_fwd|(?<![a-z])mla|sdpa|xformers|prefill|decode(?!r)|kv.?cache|head"
_OTHER_WORK = (
    r"gemm|matmul|linear|marlin|quant|moe|experts|norm|sampl|topk|reduce|rotary|embedding|activation|silu|gelu"
    r"|mamba|(?<![a-z])(?:b?mm|conv(?:\dd|olution)?|rope)(?![a-z])"
)


def advised(is_shown: Callable[[str], bool]) -> list[Application]:
    """Return the applications whose settings the user can reach, programs before libraries."""
    shown = [applications.application(name) for name in applications.ids() if is_shown(name)]
    hidden = {name for each in shown for name in each.hides}
    return sorted((each for each in shown if each.id not in hidden), key=lambda each: each.is_a_library)


def is_their_code(place: str, found: Sequence[Application]) -> bool:
    """Tell whether a line of a traceback belongs to an application, and so not to its user."""
    return any(folder in place.lower() for each in found for folder in each.folders)


def package_of(root: Event) -> str:
    """Return the package whose own kernel failed, if the error or its innermost frame names one."""
    innermost = [frame for frame in _frames(root) if not re.search(_DISPATCH, frame)][-1:]
    for text in map(str.lower, (root.text, *innermost)):
        for name, phrases in store.documents()["packages"].items():
            if any(map(text.__contains__, phrases)):
                return name
    return _caller_of_an_extension(root, innermost[0]) if innermost else ""


def is_outside_attention(root: Event, kernel: str, *, is_late: bool) -> bool:
    """Tell whether the innermost name that says what the failing code does says something but attention.

    An error that `is_late` comes from an earlier launch, so only a kernel's name says anything of it.
    """
    above = [line.text for line in root.excerpt if line.number < (root.line or 0)]
    # Folders above the package are the user's, and a message's plain words name no code.
    frames = [re.split(r"-packages|File ", text)[-1] for text in above if re.search(_FRAME, text)]
    if re.search(_ATTENTION, root.text.lower()) and not kernel:
        return False
    names = " ".join(re.findall(r"\w*(?:_|[a-z][A-Z]|[A-Z]{2}[a-z])\w*", root.text))
    for text in map(str.lower, (kernel,) if is_late else (kernel, names, *reversed(frames))):
        if re.search(f"{_ATTENTION}|{_OTHER_WORK}", text):
            return not re.search(_ATTENTION, text)
    return False


def raised_in(root: Event) -> str:
    """Return the file of the traceback's innermost frame, if the lines above the error show one."""
    return "".join(_frames(root)[-1:])


def _frames(root: Event) -> list[str]:
    above = (line.text for line in root.excerpt if line.number < (root.line or 0))
    return [frame[1] for text in above if "File " in text and (frame := re.search(_FRAME, text))]


def _caller_of_an_extension(root: Event, place: str) -> str:
    """Return the package of a frame whose statement calls compiled code, as in `_C.forward(x)`."""
    package = re.search(_INSTALLED, place)
    statements = (after.text for line, after in pairwise(root.excerpt) if place in line.text)
    calls_one = any(re.search(_CALLS_AN_EXTENSION, statement) for statement in statements)
    return package[1] if package and package[1] != "torch" and calls_one else ""
