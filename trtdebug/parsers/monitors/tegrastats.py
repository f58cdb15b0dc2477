"""tegrastats, from the TK1 to Thor."""

from __future__ import annotations

import re
from collections.abc import Iterable

from trtdebug.logs.literals import Finder
from trtdebug.model import Fact, Finding, Line
from trtdebug.model.measurements import Sample
from trtdebug.parsers.base import Parser
from trtdebug.parsers.monitors.recorder import Recorder, number

_MARK = "MB (lfb "
_A_FEW_LINES = 1500
_LOAD = r"GR3D(?:_FREQ)? (\d+)%"
_MEMORY = r"RAM (\d+)/\d+MB"
# A sensor that is switched off reads -256C. PMIC@100C is a constant, and AO runs hot by design.
_DEGREES = r"@(\d+(?:\.\d+)?)C"
_GPU_SENSORS = ("GPU", "gpu")
_OTHER_SENSORS = ("tj", "CPU", "cpu")  # tj is the hottest of all; CPU also finds the TX2's BCPU and MCPU
_PEAK_LABELS = {"memory": "RAM ", "temperature": "GPU@", "hottest": "tj@|CPU@"}
_STEADY_BLOCKS = 8
_INPUT_RAIL = r" (?:VDD_IN|POM_5V_IN|VIN) (\d+)(?:mW|/)"
_ANY_RAIL = r" (?!RAM|IRAM|SWAP|VDDQ)[A-Z][A-Z0-9_]+ (\d+)(?:mW|/\d)"
# Each generation names its rails and sensors differently.
_BOARDS = (
    ("POM_5V", "Jetson Nano"),
    ("BCPU@", "Jetson TX2"),
    ("soc012@", "Jetson Thor"),
    ("tj@", "Jetson Orin"),
    ("AUX@", "Jetson Xavier"),
)


class TegrastatsParser(Parser):
    """Counts every sample with a few passes over each block, since a log may run for weeks."""

    bulk_triggers = (_MARK,)

    def __init__(self, file: str) -> None:
        super().__init__(file)
        self._recorder: Recorder[tuple[int, str]] = Recorder()
        self._new_peak: Finder | None = None
        self._steady_blocks = 0

    def read_bulk(self, text: str, first_line: int) -> None:
        lines = text.split("\n")
        rows = [row for row in enumerate(lines, first_line) if _MARK in row[1]]
        if not rows:
            return
        if len(rows) < len(lines) - 1:
            text = "\n".join([line for _, line in rows])
        recorder = self._recorder
        recorder.add_rows(rows)
        recorder.add_loads(re.findall(_LOAD, text))
        if self._new_peak is None or self._new_peak.find(text.encode(), most=1):
            self._read_peaks(text, rows[0][1])

    def _read_peaks(self, text: str, first_row: str) -> None:
        """Peaks soon stop rising, and one search for a higher reading then replaces three passes."""
        recorder, before = self._recorder, dict(self._recorder.peaks)
        recorder.add_peak("memory", re.findall(_MEMORY, text))
        recorder.add_peak("memory_total", re.findall(r"RAM \d+/(\d+)MB", first_row))
        recorder.add_peak("temperature", _temperatures(text, _GPU_SENSORS))
        recorder.add_peak("hottest", _temperatures(text, _OTHER_SENSORS))
        self._steady_blocks = self._steady_blocks + 1 if recorder.peaks == before else 0
        self._new_peak = None
        if self._steady_blocks >= _STEADY_BLOCKS:
            higher = [f"(?:{label})(?:{_above(before.get(name, 0))})" for name, label in _PEAK_LABELS.items()]
            self._new_peak, self._steady_blocks = Finder(patterns=higher, keep=False), 0

    def finish(self) -> Iterable[Finding]:
        if not self._recorder.total:
            return
        telemetry = self._recorder.telemetry("tegrastats", self.file, _parse)
        line = max((sample.line for sample in telemetry.samples[:3]), key=lambda line: len(line.text))
        board = next((name for mark, name in _BOARDS if mark in line.text), "Jetson")
        yield Fact("gpu", board, self.file, line.number, weak=True)
        yield telemetry


def _above(peak: float) -> str:
    """A pattern for the start of any number that is greater, to three decimals."""
    digits = f"{peak:.3f}"
    whole = digits.index(".")
    greater = (
        re.escape(digits[:place]) + f"[{int(digit) + 1}-9]" + r"\d" * (whole - place - 1)
        for place, digit in enumerate(digits)
        if digit in "012345678"
    )
    return "|".join((rf"\d{{{whole + 1}}}", *greater))


def _temperatures(text: str, sensors: tuple[str, ...]) -> list[str]:
    """The readings of the first of these sensors that the board has."""
    ends = text[:_A_FEW_LINES] + text[-_A_FEW_LINES:]
    sensor = next((name for name in sensors if f"{name}@" in ends), None)
    return re.findall(sensor + _DEGREES, text) if sensor else []


def _first(pattern: str, text: str) -> float | None:
    found = re.search(pattern, text)
    return number(found[1]) if found else None


def _highest(fields: Iterable[str]) -> float | None:
    return max(map(float, fields), default=None)


def _parse(row: tuple[int, str]) -> Sample:
    text = row[1]
    found = re.search(r"(?:CPU|cpu) \[([^\]]*)\]", text)
    cores = found[1] if found else ""
    # AGX modules have no rail for the whole board.
    milliwatts = _first(_INPUT_RAIL, text) or sum(map(float, re.findall(_ANY_RAIL, text)))
    # The TX2's two Denver cores are off in its default mode.
    resting = 2 if "BCPU@" in text else 0
    return Sample(
        Line(*row),
        load=_first(_LOAD, text),
        clock=_first(r"GR3D(?:_FREQ)? (?:\d+%)?@\[?(\d+)", text) or None,
        temperature=_highest(_temperatures(text, _GPU_SENSORS)),
        hottest=_highest(_temperatures(text, _OTHER_SENSORS)),
        memory=_first(_MEMORY, text),
        swap=_first(r"SWAP (\d+)/", text),
        power=milliwatts / 1000 or None,
        bus=_first(r"EMC(?:_FREQ)? (\d+)%@", text),  # without root it has no clock, and always reads 0
        core=_highest(re.findall(r"(\d{1,3})%", cores)),
        cores_off=max(cores.count("off") - resting, 0),
    )
