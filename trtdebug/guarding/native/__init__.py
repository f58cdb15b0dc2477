"""The C libraries that go inside a program. `setup.py` builds them into `built/`."""

from __future__ import annotations

import platform
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

GUARD = "guard"
LINE_BUFFERING = "line_buffering"


def library(name: str) -> Path | None:
    """Return the library as built for this machine, if it was."""
    path = Path(__file__).with_name("built") / f"{name}-{platform.machine()}.so"
    return path if sys.platform == "linux" and path.is_file() else None


def is_ours(path: str) -> bool:
    return "/native/built/" in path


def is_preloaded_in(memory_map: bytes) -> bool:
    """Tell from a process's /proc/PID/maps whether it has the guard."""
    return f"/built/{GUARD}-".encode() in memory_map


def preloading(
    libraries: Sequence[Path], environment: Mapping[str, str], links: Path | None
) -> dict[str, str]:
    """Return the variables that put `libraries` in front of the user's own. `links` is a folder to use."""
    paths = [str(path) for each in libraries if (path := _loadable(each, links))]
    if not paths:
        return {}
    return {"LD_PRELOAD": ":".join(filter(None, (*paths, environment.get("LD_PRELOAD"))))}


def _loadable(path: Path, links: Path | None) -> Path | None:
    """LD_PRELOAD is split at spaces and colons, and has no quoting."""
    if not {" ", ":"} & set(str(path)):
        return path
    if links is None:
        return None
    (links / path.name).symlink_to(path)
    return _loadable(links / path.name, None)
