"""Times `trtdebug triage` on many small logs, against the engine alone on the same text.

    python benchmarks/triage.py [--logs 10000] [--samples DIR] [--against PROGRAM]

The logs are the fixtures of the causes, or the `*.log` files in DIR, padded to about 900 bytes.
"""

import argparse
import itertools
import re
import subprocess
import tempfile
import time
from pathlib import Path

import trtdebug
from trtdebug.logs.workers import usable_cores

FIXTURES = Path(__file__).parent.parent / "tests" / "fixtures" / "causes"
LOG_BYTES = 900


def samples(folder: Path | None) -> list[str]:
    if folder:
        return [path.read_text(errors="replace") for path in sorted(folder.glob("*.log"))]
    texts = (path.read_text() for path in sorted(FIXTURES.glob("*.txt")))
    return [log for text in texts for log in re.split(r"(?m)^%%.*\n", text) if log.strip()]


def padded(sample: str, number: int) -> str:
    line = f"[I] request {number} of the nightly suite is queued, and will start when a slot is free\n"
    return line * max(0, (LOG_BYTES - len(sample)) // len(line)) + sample


def time_command(folder: str, jobs: int, program: str = "trtdebug") -> float:
    start = time.perf_counter()
    command = [program, "triage", folder, "--jobs", str(jobs)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def time_engine(logs: list[str]) -> float:
    start = time.perf_counter()
    for log in logs:
        trtdebug.diagnose(text=log)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=int, default=10_000)
    parser.add_argument("--samples", type=Path)
    parser.add_argument("--against", metavar="PROGRAM", help="another trtdebug, to compare with")
    options = parser.parse_args()
    logs = list(map(padded, itertools.cycle(samples(options.samples)), range(options.logs)))
    cores = usable_cores()
    with tempfile.TemporaryDirectory() as folder:
        for number, log in enumerate(logs):
            Path(folder, f"build-{number}.log").write_text(log, encoding="utf-8")
        time_engine(logs[:1])  # fills the cache
        engine, one, every = time_engine(logs), time_command(folder, 1), time_command(folder, cores)
        if options.against:
            ratios = [time_command(folder, 1, options.against) / time_command(folder, 1) for _ in range(3)]
            print(f"{sorted(ratios)[1]:.2f} times the speed of {options.against}")
    print(f"{len(logs):,} logs of {sum(map(len, logs)) // len(logs):,} bytes on average")
    for name, seconds, used in (
        ("the engine alone, in memory", engine, 1),
        ("triage --jobs 1, whole process", one, 1),
        (f"triage --jobs {cores}, whole process", every, cores),
    ):
        print(f"{name:34}{seconds:7.2f} s {len(logs) / seconds / used:8,.0f} logs a second on each core")
    print(f"triage adds {(one - engine) / len(logs) * 1e6:,.0f} microseconds to each log")


if __name__ == "__main__":
    main()
