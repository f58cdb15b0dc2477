"""What Triton needs to compile kernels while a program runs."""

from __future__ import annotations

import json
import os
import re
import shutil
from pathlib import Path

from trtdebug.probe.children import run_child
from trtdebug.probe.machine.host import TOOL_SECONDS
from trtdebug.probe.machine.packages import PYTHON_SECONDS, WITHOUT_WORKING_FOLDER
from trtdebug.probe.machine.survey import C_COMPILER, PYTHON_HEADER, Survey

_ASK = WITHOUT_WORKING_FOLDER + (
    "import importlib.util, json, sysconfig; triton = importlib.util.find_spec('triton'); "
    "folders = [sysconfig.get_path('include'), sysconfig.get_config_var('INCLUDEPY')]; "
    "print(json.dumps([triton and triton.origin, folders]))"
)
_PTXAS = ("backends/nvidia/bin/ptxas*", "third_party/cuda/bin/ptxas")  # before Triton 3


def read_compilers(python: str) -> Survey:
    """Find the compilers and headers that the Triton of `python` would use, if it has one."""
    outcome = run_child([python, "-c", _ASK], PYTHON_SECONDS)
    if outcome.status != 0 or not outcome.output.rstrip().endswith("]]"):
        return Survey()  # the probe for packages says what is wrong with this Python
    triton, folders = json.loads(outcome.output.splitlines()[-1])
    if not triton:
        return Survey()
    headers = (Path(folder, "Python.h") for folder in folders if folder)
    found = Survey(tools={PYTHON_HEADER: next(map(str, filter(Path.exists, headers)), "")})
    if os.name != "nt":  # Triton for Windows brings its own
        names = [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"]
        found.tools[C_COMPILER] = next(filter(None, map(shutil.which, names)), "")
    chosen = (os.environ.get(name, "") for name in ("TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH"))
    bundled = (str(path) for pattern in _PTXAS for path in sorted(Path(triton).parent.glob(pattern)))
    for path in filter(None, map(shutil.which, (*chosen, *bundled))):
        if release := re.search(r"release (\d+\.\d+)", run_child([path, "--version"], TOOL_SECONDS).output):
            found.ptxas.append(release[1])
            found.tools.setdefault(f"Triton's ptxas {release[1]}", path)
    return found
