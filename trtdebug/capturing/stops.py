"""The other end of the native library's `capturing/stops.c`: a program that waits just before a step."""

from __future__ import annotations

import json
import secrets
import socket
import socketserver
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from trtdebug.guarding.inside import CAPTURE_VARIABLE
from trtdebug.guarding.messages import Message
from trtdebug.runner.questions import own_peer

FIRSTS = "firsts"  # in place of a step: the first launch of each kernel, grid and block
_CHUNK = 1 << 24
_SECONDS = 120  # for a process that was stopped halfway through an answer


class Stop:
    """One thread of a program, which answers until this is dropped. Raises OSError if it has died."""

    def __init__(self, line: socket.socket, process: int) -> None:
        self.process = process
        self._line, self._answers = line, line.makefile("rb")
        self.step: Message = self._json(self._answer())

    def place(self, address: int, reach: int = 0) -> Message:
        """Return what is at an address, and the nearest buffer that starts below `address + reach`."""
        return self._json(self._ask("a", address, reach))

    def variable(self, name: str) -> tuple[int, int] | None:
        """Return the address and the size of a variable in the kernel's code."""
        found = self._json(self._ask("v", name=name))
        return (found["start"], found["size"]) if "start" in found else None

    def read(self, address: int, size: int, *, on_host: bool = False) -> bytes | None:
        """Return the bytes, or None if they cannot be read, as a graph's own memory cannot."""
        parts = []
        for at in range(0, size, _CHUNK):
            parts.append(self._ask("h" if on_host else "g", address + at, min(_CHUNK, size - at)))
            if not parts[-1]:
                return None
        return b"".join(parts)

    def stop_again(self) -> None:
        """Let the launch be made, and have the program stop once it has finished."""
        self._line.sendall(b"s\n")

    def _ask(self, letter: str, address: int = 0, size: int = 0, name: str = "") -> bytes:
        self._line.sendall(f"{letter} {address} {size} {name}\n".encode())
        return self._answer()

    def _answer(self) -> bytes:
        return self._exactly(int.from_bytes(self._exactly(8), "little"))

    def _exactly(self, size: int) -> bytes:
        if len(found := self._answers.read(size)) < size:
            raise ConnectionError("the program ended")
        return found

    @staticmethod
    def _json(text: bytes) -> Message:
        return dict(json.loads(text.decode(errors="replace")))


@contextmanager
def stopping(steps: Iterable[int | str], look: Callable[[Stop], None]) -> Iterator[dict[str, str]]:
    """Yield the variables under which a program stops at `steps`, and at a TensorRT call that is refused."""

    def handle(line: socket.socket, *_: object) -> None:
        if (process := own_peer(line)) is not None:
            line.settimeout(_SECONDS)
            with suppress(OSError):
                look(Stop(line, process))

    name = f"trtdebug-{secrets.token_hex(8)}"
    with socketserver.UnixStreamServer(f"\0{name}", handle) as server:  # type: ignore[arg-type]
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield {CAPTURE_VARIABLE: " ".join((name, *map(str, steps), ""))}
        finally:
            server.shutdown()
