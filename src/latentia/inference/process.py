"""Setting up a process that Latentia owns, before it loads any numeric library."""

import atexit
import gc
import os
import threading
import time
from contextlib import suppress

lazy import psutil

# People are fitted side by side, and their matrices are too small to share out. BLAS reads these
# as it loads, so a worker must be started with them.
ONE_BLAS_THREAD = dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


def tune_process() -> None:
    """Make the process start and end sooner."""
    # Searching the libraries' objects for garbage, as they load and at exit, takes over a third of
    # a short command's time.
    gc.set_threshold(100_000, 50, 50)
    atexit.register(gc.freeze)
    for name, threads in ONE_BLAS_THREAD.items():
        os.environ.setdefault(name, threads)


def start_worker(owner: int) -> None:
    """Tune a worker, and end it once the process with the id `owner` has ended."""
    tune_process()

    def watch() -> None:
        # Windows never gives an orphan a new parent, so the owner itself is watched.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(owner)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
