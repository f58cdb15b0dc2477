"""Run the probes side by side. Each may fail or hang alone."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping

from trtdebug.errors import InputError
from trtdebug.probe.machine import compilers, hardware, host, libraries, packages
from trtdebug.probe.machine.scripts import SCRIPTS
from trtdebug.probe.machine.survey import Survey

_FILE_SECONDS = 12  # for a probe that waits on a dead network mount; those with a child end sooner
_SECONDS = {"kernel launch": hardware.LAUNCH_SECONDS + 1}


def survey_machine(python: str | None = None, *, launch: bool = True) -> Survey:
    """Survey this machine, and the environment of `python`."""
    interpreter = packages.choose_python(python)
    probes = {
        **({"kernel launch": hardware.launch_kernel} if launch else {}),
        "NVML": hardware.read_nvml,
        "system": host.read_system,
        "tools": host.read_tools,
        "libraries": libraries.read_libraries,
        "Python": lambda: packages.read_python(interpreter),
    }
    if launch:
        probes["compilers"] = lambda: compilers.read_compilers(interpreter)
    found = gather(probes)
    if python and "Python" in found.failures:
        raise InputError(found.failures["Python"])
    return found


def gather(probes: Mapping[str, Callable[[], Survey]]) -> Survey:
    """Join what the probes find, in their order."""
    parts: dict[str, Survey] = {}

    def run(name: str) -> None:
        try:
            parts[name] = probes[name]()
        except Exception as error:  # whatever a strange machine throws, the other probes still report
            parts[name] = Survey(failures={name: f"{type(error).__name__}: {error}"})

    started = time.monotonic()
    threads = {name: threading.Thread(target=run, args=(name,), daemon=True) for name in probes}
    for thread in threads.values():
        thread.start()
    found = Survey()
    for name, thread in threads.items():
        thread.join(max(0, started + _SECONDS.get(name, _FILE_SECONDS) - time.monotonic()))
        found.absorb(parts.get(name) or Survey(failures={name: "it did not answer in time"}))
    return found


def collector_script() -> str:
    """Return the shell script that surveys a machine with no trtdebug."""
    script = (SCRIPTS / "collector.sh").read_text(encoding="utf-8")
    launch = (SCRIPTS / "launch.py").read_text(encoding="utf-8").partition("\n\n")[2]
    script = script.replace("@TOOLS@", " ".join(host.TOOLS)).replace("@VARIABLES@", "|".join(host.VARIABLES))
    return script.replace("@LAUNCH@\n", launch)
