"""`nvidia-smi -q`, whole or in part: clock event reasons, ECC counters, load, clocks, heat and memory."""

from __future__ import annotations

import re
from collections.abc import Iterable

from trtdebug.model import Finding, Line
from trtdebug.model.measurements import Counted, Flag, Sample
from trtdebug.parsers.base import Parser
from trtdebug.parsers.monitors.recorder import MOST_GPUS, Recorder, number

_REASONS: dict[str, Flag] = {
    "Idle": "idle",
    "SW Power Cap": "power-cap",
    "HW Slowdown": "slowdown",
    "HW Thermal Slowdown": "heat",
    "SW Thermal Slowdown": "driver-heat",
    "HW Power Brake Slowdown": "power-brake",
}
_COUNTERS = ("HW Thermal Slowdown", "SW Thermal Slowdown", "HW Power Braking")
_BAD_MEMORY = (
    "Remapping Failure Occurred",
    "Pending Page Blacklist",
    "SRAM Threshold Exceeded",
    "Unrepairable Memory",
)
# By the heading above and the key. Pasting loses indentation, so only the nearest heading is used.
_FIELDS = {
    ("Utilization", "Gpu"): "load",
    ("Utilization", "GPU"): "load",
    ("Utilization", "Memory"): "bus",
    ("Clocks", "SM"): "clock",
    ("Max Clocks", "SM"): "top_clock",
    ("Temperature", "GPU Current Temp"): "temperature",
    ("Temperature", "GPU Max Operating Temp"): "top_temperature",
    ("Temperature", "GPU T.Limit Temp"): "headroom",
    ("Temperature", "GPU Current T.Limit Temp"): "headroom",
    ("FB Memory Usage", "Used"): "memory",
    ("FB Memory Usage", "Total"): "memory_total",
    **{
        (heading, key): "power"
        for heading in ("Power Readings", "GPU Power Readings")
        for key in ("Power Draw", "Average Power Draw")
    },
}
_DEVICE = r"GPU ([0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}\.\d)"


class QueryParser(Parser):
    """Each dump of a GPU is one sample, so the output of `-q -l` is a record over time."""

    bulk_triggers = (
        "NVSMI LOG",
        "Clocks Throttle Reasons",
        "Clocks Event Reasons",
        "HW Slowdown",
        "Thermal Slowdown",
        "Power Brake Slowdown",
        "SW Power Cap",
        "FB Memory Usage",
        "GPU Current Temp",
        "RAM Uncorrectable",
        "Double Bit",
        *_BAD_MEMORY,
    )

    def __init__(self, file: str) -> None:
        super().__init__(file)
        self._recorders: dict[str, Recorder[Sample]] = {}
        self._device = ""
        self._heading = ""
        self._lifetime = False  # under ECC's "Aggregate", not "Volatile"
        self._fields: dict[str, str] = {}
        self._flags: dict[Flag, Line] = {}
        self._start: Line | None = None
        self._throttled: dict[str, Counted] = {}

    def read_bulk(self, text: str, first_line: int) -> None:
        last_entry = 0
        lines = text.split("\n")
        for index, line in enumerate(lines):
            key, colon, value = line.partition(" :")
            key = key.strip()
            if colon:
                last_entry = index
                self._read_entry(key, value.strip(), Line(first_line + index, line))
            elif key.startswith("GPU ") and (device := re.fullmatch(_DEVICE, key)):
                self._close()
                self._device = device[1]
            elif key:
                self._heading = key
                if key in ("Volatile", "Aggregate"):
                    self._lifetime = key == "Aggregate"
        self.wants_more = bool(self._start) and last_entry >= len(lines) - 4

    def _read_entry(self, key: str, value: str, line: Line) -> None:
        flag: Flag | None = None
        if field := _FIELDS.get((self._heading, key)):
            if field in self._fields:
                self._close()
            self._fields[field] = value
            if field == "temperature":
                self._start = line  # the one line of a dump that a finding quotes by its value
        elif key in _REASONS and value in ("Active", "Not Active"):
            flag = _REASONS[key] if value == "Active" else None
        elif key in _BAD_MEMORY or (key == "Pending" and self._heading == "Remapped Rows"):
            flag = "bad-memory" if value == "Yes" else None
        elif "RAM Uncorrectable" in key or (self._heading, key) == ("Double Bit", "Total"):
            if number(value):
                flag = "old-ecc" if self._lifetime else "ecc"
        elif key in _COUNTERS and value.endswith(" us"):
            self._throttled[key] = Counted(line.number, (number(value) or 0) / 1e6)
        else:
            return
        self._start = self._start or line
        if flag:
            self._flags.setdefault(flag, line)

    def _close(self) -> None:
        fields = self._fields
        temperature, headroom = number(fields.get("temperature", "")), number(fields.pop("headroom", ""))
        if temperature and headroom is not None:  # newer GPUs give only the distance to their limit
            fields.setdefault("top_temperature", str(temperature + headroom))
        if self._start and (self._device in self._recorders or len(self._recorders) < MOST_GPUS):
            recorder = self._recorders.setdefault(self._device, Recorder())
            values = {name: number(value) for name, value in fields.items() if name in Sample._fields}
            recorder.add_rows([Sample(self._start, **values)])
            recorder.add_loads([fields.get("load", "")])
            for name, value in fields.items():
                recorder.add_peak(name, [value])
            for flag, line in self._flags.items():
                recorder.add_flag(flag, line)
            recorder.throttled |= self._throttled
        self._fields, self._flags, self._throttled = {}, {}, {}
        self._start, self._lifetime = None, False

    def finish(self) -> Iterable[Finding]:
        self._close()
        for device, recorder in self._recorders.items():
            label = device if len(self._recorders) > 1 else ""
            yield recorder.telemetry("nvidia-smi -q", self.file, lambda sample: sample, label)
