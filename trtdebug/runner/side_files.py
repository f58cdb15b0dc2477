"""The files that the driver and our guard write to, so that nothing of ours enters the program's output."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from trtdebug import records
from trtdebug.guarding.messages import Translator
from trtdebug.parsers.text.speakers import DRIVER_PREFIX
from trtdebug.runner.holdings import OPENINGS, Holdings

FOLDER_PREFIX = "trtdebug-run-"
DRIVER_VARIABLE = "CUDA_LOG_FILE"
_MOST_OF_A_KIND = 20  # libraries probe the driver in their loops
_MOST_KINDS = 5000
_GPU_STATE = b'{"message":"gpu-state"'
_TO_ANSWER, _TICK = 0.8, 0.02  # seconds; the guard looks for our question ten times a second
# The guard learns a kernel's kind and parameters by asking until the driver refuses.
_OUR_QUESTIONS = (
    rb"paramIndex \d+ outside of|Cannot pass CU\w+ handle to this API"
    rb"|from cu(?:Func|Kernel)Get(?:Name|ParamInfo)"
)


class SideFiles:
    """Without a folder to put them in there are none, and only Python's records come, by standard error."""

    def __init__(self) -> None:
        self.folder: Path | None = None
        self.variables: dict[str, str] = {}
        self.holdings = Holdings()
        self._read_up_to: Counter[str] = Counter()
        self._translator = Translator()
        self._kinds: Counter[bytes] = Counter()
        with suppress(OSError):
            self.folder = Path(tempfile.mkdtemp(prefix=FOLDER_PREFIX))
            for variable, name in ((records.FILE_VARIABLE, "records"), (DRIVER_VARIABLE, "driver.log")):
                (self.folder / name).touch(0o600)
                self.variables[variable] = str(self.folder / name)

    def new_records(self) -> bytes:
        """Return the whole lines that were added since the last time."""
        added = self._added(records.FILE_VARIABLE)
        whole = added[: added.rfind(b"\n") + 1]
        self._read_up_to[records.FILE_VARIABLE] += len(whole)
        others = []
        for line in whole.splitlines(keepends=True):
            if not (line.startswith(_GPU_STATE) or (line.startswith(OPENINGS) and self.holdings.add(line))):
                others.append(line)
        return self._translator.as_records(b"".join(others))

    def ask_about_the_gpu(self, processes: Collection[int]) -> list[bytes]:
        """Return what each process that has launched work says that the GPU is doing for it."""
        waiting, answers = self.holdings.processes() & set(processes), b""
        with suppress(OSError, KeyError), open(self.variables[records.FILE_VARIABLE], "rb") as file:
            file.seek(0, os.SEEK_END)
            Path(f"{file.name}.asking").touch()
            deadline = time.monotonic() + _TO_ANSWER
            while answers.count(_GPU_STATE) < len(waiting) and time.monotonic() < deadline:
                time.sleep(_TICK)
                answers += file.read()
        return [line for line in answers.splitlines() if line.startswith(_GPU_STATE)]

    def add_records(self, lines: bytes) -> None:
        """Add what was found outside the program's processes, in its place among their own records."""
        with suppress(OSError, KeyError), open(self.variables[records.FILE_VARIABLE], "ab") as file:
            file.write(lines)

    def new_driver_lines(self) -> bytes:
        """Return the driver's new messages, a line each: it cuts a long one, line feed and all."""
        added = self._added(DRIVER_VARIABLE)
        self._read_up_to[DRIVER_VARIABLE] += len(added)
        lines = re.sub(b"(?=%s)" % DRIVER_PREFIX.encode(), b"\n", added).splitlines()
        lines = [line for line in lines if not re.search(_OUR_QUESTIONS, line)]
        return b"".join(line + b"\n" for line in lines if line and self._is_news(line))

    def _is_news(self, line: bytes) -> bool:
        kind = re.sub(rb"0x\w+", b"", line.partition(b"[CUDA]")[2])
        if kind not in self._kinds and len(self._kinds) >= _MOST_KINDS and b"Returning" not in kind:
            kind = b""
        self._kinds[kind] += 1
        return self._kinds[kind] <= _MOST_OF_A_KIND

    def _added(self, variable: str) -> bytes:
        with suppress(OSError, KeyError):
            path = Path(self.variables[variable])
            if path.stat().st_size > self._read_up_to[variable]:
                with path.open("rb") as file:
                    file.seek(self._read_up_to[variable])
                    return file.read()
        return b""

    def remove(self) -> None:
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)
