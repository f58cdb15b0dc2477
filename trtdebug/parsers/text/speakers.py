"""Who wrote a line: the program, or one of NVIDIA's tools beside it."""

from __future__ import annotations

import re

from trtdebug.model import Speaker

DRIVER_PREFIX = r"\[\d\d:\d\d:\d\d\.\d+\]\[\d+\]\[CUDA\]\[[A-Z]\] "
UPTIME = r"\[ *(\d+\.\d{6})\]"
_KERNEL_MARKS = r"NVRM:|Xid \(|nvgpu:|oom-kill(?! event)|oom_reaper|Kill(?:ed)? process \d|segfault at "
_LONGEST_DRIVER_MESSAGE = 255


def speaker_of(line: str) -> Speaker:
    if "[CUDA][" in line and re.search(r"(?:^|\])\[CUDA\]\[[EW]\] ", line):
        return "driver"
    return "sanitizer" if "======== " in line and re.search(r"(?<!=)={8,9} (?!.*=$)", line) else "program"


def is_from_the_kernel(stamp: str, line: str) -> bool:
    """Tell whether the line is from dmesg, which holds the troubles of every process since the boot."""
    is_uptime = re.match(UPTIME, stamp) and "Line: " not in stamp  # colcon stamps its events alike
    return bool("kernel:" in stamp or re.search(_KERNEL_MARKS, line) or is_uptime)


def without_cut_driver_messages(line: str) -> str:
    """The driver cuts a long message short, line feed and all, so the next line is joined to it."""
    while len(line) > _LONGEST_DRIVER_MESSAGE and re.match(DRIVER_PREFIX, line):
        line = line[_LONGEST_DRIVER_MESSAGE:]
    return line
