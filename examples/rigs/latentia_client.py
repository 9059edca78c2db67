"""Latentia's adaptive designs from another Python, such as PsychoPy's. Copy this file as it is."""

import os
import subprocess


class Client:
    """Runs `latentia threshold next --stream`. `next` is the stimulus to show; None once done."""

    def __init__(self, *options, program="latentia"):
        # PsychoPy points these at its own Python, which would mislead Latentia's.
        own = {k: v for k, v in os.environ.items() if k not in ("PYTHONHOME", "PYTHONPATH")}
        line = [program, "threshold", "next", "--stream", *map(str, options)]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(line, stdin=pipe, stdout=pipe, text=True, env=own)
        self._read()

    def record(self, stimulus, response, time=None):
        """Save a trial as it was really shown, and move `next` on."""
        print(float(stimulus), int(response), time, file=self._process.stdin, flush=True)
        self._read()

    def close(self):
        """End the session."""
        self._process.communicate()

    def _read(self):
        reply = self._process.stdout.readline().strip()
        if not reply or reply.startswith("error"):
            raise RuntimeError(reply or "Latentia stopped. Its message is in the console.")
        self.next = None if reply == "done" else float(reply)
