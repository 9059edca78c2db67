"""Calling the peers that have no build for this Python, in the one that `PEER_PYTHON` names.

Run as a script, this is the other end. Only Python's own types pass between the two.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path


def call(name, *arguments):
    """Return what `MODULE.FUNCTION` in the folder `peers` returns."""
    if "PEER_PYTHON" not in os.environ:
        sys.exit("Set PEER_PYTHON to a Python with pyhgf, PyMC and nutpie (docs/validation.md).")
    with tempfile.TemporaryDirectory() as folder:
        message = Path(folder, "message")
        message.write_bytes(pickle.dumps((name, arguments)))
        subprocess.run([os.environ["PEER_PYTHON"], __file__, message], check=True)
        return pickle.loads(message.read_bytes())


if __name__ == "__main__":
    message = Path(sys.argv[1])
    name, arguments = pickle.loads(message.read_bytes())
    module, function = name.split(".")
    message.write_bytes(
        pickle.dumps(getattr(import_module(f"peers.{module}"), function)(*arguments))
    )
