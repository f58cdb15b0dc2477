"""Starts the guard in a Python process, then runs the sitecustomize that this one hides.

Any Python that the command starts reads this file, so it must parse in all of them.
"""

import os
import sys


def _start_guard(folder):  # type: (str) -> None
    # Under another name: putting trtdebug on sys.path would show the program all of its site-packages.
    name = "_trtdebug"
    if name not in sys.modules:
        package = sys.modules[name] = type(sys)(name)
        package.__path__ = [os.path.dirname(os.path.dirname(folder))]
        __import__(name + ".guarding.inside.startup", fromlist=["guard_process"]).guard_process()


def _main():  # type: () -> None
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    try:
        if sys.version_info[:2] >= (3, 8):  # noqa: UP036
            _start_guard(folder)
    except Exception as error:
        import json

        gap = {"kind": "not-started", "reason": repr(error)}
        sys.stderr.write("[trtdebug 3] gap: " + json.dumps(gap) + "\n")  # `records` may be out of reach too

    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


_main()
