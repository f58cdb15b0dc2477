"""A survey laid out in tables."""

from __future__ import annotations

from collections.abc import Iterator

from trtdebug.catalog.gpus import PRECISIONS, clock_reasons
from trtdebug.catalog.targets import listed, parse_targets
from trtdebug.diagnosis.rules.machine.driver import throttle_names
from trtdebug.model import Table
from trtdebug.probe.machine.libraries import TITLES, title_of, winners
from trtdebug.probe.machine.survey import Device, Library, Survey

_UNKNOWN = "unknown"


def tables_of(found: Survey) -> Iterator[Table]:
    """Yield the tables that have rows."""
    picked = winners(found.libraries)
    order = list(TITLES.values())
    copies = sorted(found.libraries, key=lambda copy: order.index(title_of(copy)))
    missing = ", ".join(name for name, path in found.tools.items() if not path)
    tools = [(name, path) for name, path in found.tools.items() if path] + [("not found", missing)] * bool(
        missing
    )
    tables = (
        Table(
            "GPUs",
            ("", "name", "capability", "fast precisions", "free MiB", "held by", "throttled by", "ECC"),
            tuple((str(index), *_gpu_row(device, found)) for index, device in enumerate(found.gpus)),
        ),
        Table(
            "Libraries",
            ("library", "version", "picked by", "file"),
            tuple(_library_row(copy, picked.get(copy.soname)) for copy in copies),
        ),
        Table(
            "Frameworks",
            ("name", "version", "CUDA", "architectures"),
            tuple(
                (
                    name,
                    version,
                    cuda or ("none" if cpu_only else _UNKNOWN),
                    listed(parse_targets(targets)) or "-",
                )
                for name, version, cuda, targets, cpu_only in found.frameworks
            ),
        ),
        Table(
            f"Packages of {found.system.get('python', 'python3')}",
            ("package", "version"),
            tuple(sorted(found.packages.items())),
        ),
        Table("Tools", ("tool", "file"), tuple(tools)),
        Table("Variables", ("name", "value"), tuple(sorted(found.variables.items()))),
    )
    return (table for table in tables if table.rows)


def _gpu_row(device: Device, found: Survey) -> tuple[str, ...]:
    fast = device.model.precisions if device.model else frozenset()
    free, total = device.free_mib, device.total_mib
    if found.jetson and not total and {"MemAvailable", "MemTotal"} <= found.system.keys():
        free, total = (int(found.system[name]) // 1024 for name in ("MemAvailable", "MemTotal"))
    errors = f", {device.ecc_errors} uncorrected" if device.ecc_errors is not None else ""
    return (
        device.name,
        found.capability_of(device) or _UNKNOWN,
        " ".join(name for name in PRECISIONS if name in fast) or _UNKNOWN,
        f"{free:,} of {total:,}" if free is not None and total else "-",
        ", ".join(device.holders) or "-",
        "-" if device.throttles is None else throttle_names(clock_reasons(device.throttles)) or "nothing",
        device.ecc + errors if device.ecc else "-",
    )


def _library_row(copy: Library, winner: Library | None) -> tuple[str, ...]:
    if copy.wheel:
        picked_by = f"Python ({copy.source})"
    elif copy is winner:
        picked_by = f"the loader ({copy.source})"
    else:
        picked_by = "nothing: shadowed" if copy.source else "nothing: off the path"
    return title_of(copy), copy.version or _UNKNOWN, picked_by, copy.path
