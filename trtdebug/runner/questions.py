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
from trtdebug.guarding.inside.driver import DriverError
from trtdebug.guarding.inside.faults import must_stop
from trtdebug.guarding.inside.reporting import Repeats
from trtdebug.guarding.messages import Translator
from trtdebug.guarding.outputs import OutputChecks, RemoteMemory
from trtdebug.observations import Fault, Gap


class Questions:
    """Listens from now until it is closed. What it finds goes to `write`, as records."""

    def __init__(self, write: Callable[[bytes], None], at_ctrl_c: Callable[[], None]) -> None:
        self._write, self._at_ctrl_c = write, at_ctrl_c
        self._translator = Translator()
        self._outputs = OutputChecks(self._translator)
        self._lock = threading.Lock()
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
                # One question may wait for the GPU, whose work waits for another thread's call.
                threading.Thread(target=self._answer, args=self._socket.accept()[:1], daemon=True).start()

    def _answer(self, line: socket.socket) -> None:
        with line, suppress(OSError), line.makefile("rwb") as file:
            if (process := own_peer(line)) is not None:
                line.sendall(b"y" if self._may_go_on(file.readline(), process, RemoteMemory(file)) else b"n")

    def _may_go_on(self, question: bytes, process: int, memory: RemoteMemory) -> bool:
        faults: list[Fault] = []
        try:
            message = json.loads(question.decode(errors="replace"))
            if message["message"] == "interrupted":
                self._at_ctrl_c()
            elif message["message"] == "executed":
                faults += self._outputs.finish(message, process, memory)
            else:
                with self._lock:
                    faults += executes.check(message, self._translator)
                if message["outputs"] and not any(map(must_stop, faults)):
                    self._outputs.begin(message, process, memory)
        except DriverError:
            pass  # the context is dead, and the guard has said why
        except Exception as error:
            self._write(records.encode(Gap("check-failed", f"a TensorRT call: {error!r}")))
        with self._lock:
            self._write(b"".join(records.encode(each) for each in faults if self._repeats.is_new_fault(each)))
        return not any(map(must_stop, faults))


def own_peer(line: socket.socket) -> int | None:
    """Return the process at the other end, unless it is another user's."""
    process, user, _group = struct.unpack("3i", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return process if user == os.getuid() else None
