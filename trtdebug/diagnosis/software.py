"""Whose code failed: the application around an error, and the package inside it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from trtdebug.catalog import applications, store
from trtdebug.catalog.applications import Application
from trtdebug.model import Event

_FRAME = r'File "([^"]+)", line '
# PyTorch and Triton only pass a call on from here.
_DISPATCH = r"torch[/\\](?:_ops|_library|library|autograd[/\\]function|utils|amp)|triton[/\\]runtime"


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
    above = (line.text for line in root.excerpt if line.number < (root.line or 0))
    frames = [frame[1] for text in above if (frame := re.search(_FRAME, text))]
    innermost = [frame for frame in frames if not re.search(_DISPATCH, frame)][-1:]
    for text in map(str.lower, (root.text, *innermost)):
        for name, phrases in store.documents()["packages"].items():
            if any(map(text.__contains__, phrases)):
                return name
    return ""
