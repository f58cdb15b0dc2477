"""Answers the native library, which asks before each new kind of TensorRT call whether it may be made."""

from __future__ import annotations

import json
import os
import secrets
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress

from trtdebug import records
from trtdebug.guarding import executes
from trtdebug.guarding.inside.faults import must_stop
from trtdebug.guarding.inside.reporting import Repeats
from trtdebug.guarding.messages import Translator
from trtdebug.observations import Gap

_SECONDS = 5  # for a process that was stopped halfway through its question


class Questions:
    """Listens from now until it is closed. What it finds goes to `write`, as records."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._write = write
        self._translator = Translator()
        self._repeats = Repeats()
        self.address = f"@trtdebug-{secrets.token_hex(8)}"  # a path could be too long for a socket
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(self.address.replace("@", "\0"))
        self._socket.listen(socket.SOMAXCONN)
        threading.Thread(target=self._serve, daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _serve(self) -> None:
        with suppress(OSError):
            while True:
                line, _ = self._socket.accept()
                with line, suppress(OSError):
                    _, user, _ = struct.unpack(
                        "3i", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
                    )
                    if user == os.getuid():
                        line.settimeout(_SECONDS)
                        with line.makefile("rb") as question:
                            line.sendall(b"y" if self._may_go_on(question.readline()) else b"n")

    def _may_go_on(self, question: bytes) -> bool:
        try:
            faults = executes.check(json.loads(question.decode(errors="replace")), self._translator)
        except Exception as error:
            self._write(records.encode(Gap("check-failed", f"a TensorRT call: {error!r}")))
            return True
        self._write(b"".join(records.encode(fault) for fault in faults if self._repeats.is_new_fault(fault)))
        return not any(map(must_stop, faults))
