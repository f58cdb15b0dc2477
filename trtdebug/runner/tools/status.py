"""Runs a program and records its exit status, which compute-sanitizer hides if CUDA never started.

A script: it imports nothing of trtdebug.
"""

import os
import signal
import subprocess
import sys

if __name__ == "__main__":
    for name in ("SIGINT", "SIGQUIT", "SIGUSR1", "SIGUSR2"):  # these are for the program
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), lambda *_: None)
    # A `preexec_fn` makes Python fork: before CUDA 12.2 the sanitizer loses a child of posix_spawn.
    status = subprocess.call(sys.argv[1:], close_fds=False, preexec_fn=int if os.name == "posix" else None)
    record = b'[trtdebug 3] exited: {"status": %d}\n' % status
    try:
        with open(os.environ["TRTDEBUG_RECORDS"], "ab") as records:
            records.write(record)
    except (KeyError, OSError):
        os.write(2, record)
    sys.exit(status if status >= 0 else 128 - status)
