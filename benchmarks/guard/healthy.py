"""Runs correct programs alone and under the guard, and lists every alarm and changed result. Needs a GPU."""

import argparse
import os
import re
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import trtdebug

SECONDS = 150
# Lines that differ from one run to the next: measurements, clocks, addresses, process ids and warnings.
MEASURES = r"(?i)time|\d ?[mu]?s\b|/s\b|sec|flop|throughput|bandwidth|perf|speed|latency|iterations|streams:"
MEASURES += r"|\d:\d\d:\d\d|0x[0-9a-f]{6}|pid|shm|warn"


def run(command, tool, log):
    """Return the verdict, the exit status and the lines of output."""
    if tool == "alone":
        done = subprocess.run(
            ["sh", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=SECONDS
        )
        verdict, status, output = "", done.returncode, done.stdout
        log.write_bytes(output)
    else:
        diagnosis = trtdebug.run(["sh", "-c", command], tool=tool, timeout=SECONDS, echo=False, log=log)
        verdict, status, output = diagnosis.verdict, diagnosis.run.program_exit, log.read_bytes()
    lines = output.decode(errors="replace").splitlines()
    return verdict, status, {line for line in lines if not re.search(MEASURES, line)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", type=Path, help="a file with a line `NAME: COMMAND` for each program")
    parser.add_argument("folder", type=Path, help="for the logs")
    parser.add_argument("--only", default="", help="a pattern for the names")
    parser.add_argument("--tools", nargs="+", default=["guard", "fence"])
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    programs = [line.split(": ", 1) for line in options.commands.read_text().splitlines()]
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        jobs = {
            name: [
                pool.submit(run, command, tool, options.folder / f"{name}.{tool}.log")
                for tool in ("alone", *options.tools)
            ]
            for name, command in programs
            if re.search(options.only, name)
        }
        for name, (alone, *others) in jobs.items():
            _, status, lines = alone.result()
            cells = []
            for tool, job in zip(options.tools, others, strict=True):
                verdict, own_status, own_lines = job.result()
                lost = sorted(lines - own_lines)
                change = (
                    f"exit {own_status}"
                    if own_status != status
                    else f"lacks {lost[0][:50]!r}"
                    if lost
                    else "same"
                )
                cells.append(f"{tool} {verdict}, {change}")
            alone_too = f"FAILS ALONE with exit {status}, so it shows nothing" if status else "exit 0"
            print(f"{name:26} {alone_too} |", " | ".join(cells), flush=True)


if __name__ == "__main__":
    main()
