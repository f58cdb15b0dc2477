"""Python's own account of its threads, for a program whose paths PyStack cannot read: it knows only ASCII.

`guarding/inside/startup.py` makes such a Python write it at a signal.
"""

from __future__ import annotations

import re
import signal
import time
from pathlib import Path

import psutil

from trtdebug.guarding.inside import STACKS_SUFFIX
from trtdebug.observations import Frame
from trtdebug.runner.side_files import FOLDER_PREFIX
from trtdebug.runner.signals import catches

_TO_WRITE = 0.1  # seconds
_FRAME = r'File "(.*)", line (\d+) in (.*)'


def ask(process: psutil.Process) -> list[tuple[Frame, ...]]:
    """Return each thread's calls, in Python's order of threads. Only a Python that listens has the file."""
    for file in process.open_files():
        is_ours = FOLDER_PREFIX in file.path and file.path.endswith(STACKS_SUFFIX)
        if is_ours and catches(process.pid, signal.SIGRTMAX - 1):
            known = Path(file.path).stat().st_size
            process.send_signal(signal.SIGRTMAX - 1)
            time.sleep(_TO_WRITE)
            text = Path(file.path).read_bytes()[known:].decode("raw_unicode_escape", "replace")
            text = re.sub(r"\\x(\w\w)", lambda found: chr(int(found[1], 16)), text)
            return [
                tuple(Frame(name, f"{path}:{line}") for path, line, name in re.findall(_FRAME, thread))
                for thread in text.split("(most recent call first)")[1:]
            ]
    return []
