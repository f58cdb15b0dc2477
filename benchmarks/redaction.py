"""Time redacted reports, whole process, at two sizes: twice the log must take at most twice the time.

python benchmarks/redaction.py LOGS [--megabytes 10]
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import synthetic
from reading import diagnose, logs_in, seconds, text_of

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, help="a folder of real logs; each is repeated to the size")
    parser.add_argument("--megabytes", type=int, default=10)
    arguments = parser.parse_args()
    kinds = {
        log.name: lambda _, log=log: itertools.cycle(text_of(log).splitlines(keepends=True))
        for log in logs_in(arguments.logs)
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, lines in (kinds | {"synthetic journal": synthetic.journal}).items():
            for size in (arguments.megabytes, 2 * arguments.megabytes):
                log = synthetic.write(Path(scratch, "run.log"), lines, size * 1_000_000, synthetic.FAULT)
                commands = [diagnose(log, "-o", f"{scratch}/report.{suffix}") for suffix in ("html", "zip")]
                page, bundle = seconds(commands, 1)
                print(f"{name}, {size} MB: HTML {page:.2f} s, bundle {bundle:.2f} s")
