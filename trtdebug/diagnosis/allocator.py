"""What the figures in an out-of-memory message say about where the GPU's memory went."""

from __future__ import annotations

import re

_SIZE = r"(\d{1,12}(?:\.\d+)?) (bytes|kib|mib|gib)"
_UNITS = {"bytes": 1, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
_CONTEXT = 2 << 30  # the most that a process's CUDA context and libraries take
_SHARE_WORTH_GAINING = 0.2
_MARGIN = 0.02  # of the GPU's memory


def is_held_elsewhere(line: str) -> bool:
    """Tell whether other processes, or other libraries in this one, hold more than PyTorch does."""
    total, free, reserved = _total(line), _size(line, rf"{_SIZE} (?:is )?free"), _reserved(line)
    if total is None or free is None or reserved is None:
        return False
    asked = _size(line, rf"tried to allocate {_SIZE}")
    if asked is not None and free > asked + _CONTEXT:  # a limit of the program's own refused it
        return False
    return total - free - reserved > max(reserved, _CONTEXT)


def is_held_in_this_process(line: str) -> bool:
    """Tell whether what PyTorch does not hold is this process's too, as a server's KV cache is."""
    if not is_held_elsewhere(line):
        return False
    reserved = _reserved(line) or 0
    processes = {pid: size for pid, *size in re.findall(rf"process (\d+) has {_SIZE}", line)}
    listed = [float(size) * _UNITS[unit] for size, unit in processes.values()]
    # In a container, PyTorch does not know its own number. Its process holds at least what it has reserved.
    fitting = [size for size in listed if size >= reserved]
    own = _size(line, rf"this process has {_SIZE}") or (fitting[0] if len(fitting) == 1 else 0)
    return own - reserved > ((_total(line) or 0) - reserved) / 2


def is_fragmented(line: str) -> bool:
    """Tell whether much is reserved and idle, and more than was asked for."""
    asked, total = _size(line, rf"tried to allocate {_SIZE}"), _total(line)
    reserved, allocated = _reserved(line), _allocated(line)
    if asked is None or total is None or reserved is None or allocated is None:
        return False
    return reserved - allocated > max(asked, total * _SHARE_WORTH_GAINING)


def free_share(line: str) -> dict[str, str]:
    """Return the share of the GPU that vLLM found free, less a margin, as a value for a fix."""
    found = "on startup" in line and re.search(
        r"\((\d{1,6}\.?\d*)/([1-9]\d{0,5}\.?\d*) gib\) on startup", line
    )
    share = float(found[1]) / float(found[2]) - _MARGIN if found else 0
    return {"free_share": f"{share:.2f}"} if share >= _MARGIN else {}


def _total(line: str) -> float | None:
    return _size(line, rf"{_SIZE} total capacity") or _size(line, rf"total capaci?ty of {_SIZE}")


def _allocated(line: str) -> float | None:
    return _size(line, rf"{_SIZE} (?:already allocated|is allocated by pytorch)")


def _reserved(line: str) -> float | None:
    """Older releases give the sum, and newer ones its two parts."""
    allocated, idle = _allocated(line), _size(line, rf"{_SIZE} is reserved by pytorch but unallocated")
    return (
        _size(line, rf"{_SIZE} reserved in total") if allocated is None or idle is None else allocated + idle
    )


def _size(line: str, pattern: str) -> float | None:
    found = re.search(pattern, line)
    return float(found[1]) * _UNITS[found[2]] if found else None
