import os
import subprocess
import sys
import threading
import time

import pytest

from latentia.inference.parallel import parallel_map


def test_a_worker_ends_with_an_owner_that_is_not_its_parent():
    owner = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    code = f"from latentia.inference.process import *; start_worker({owner.pid}); print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with owner, subprocess.Popen([sys.executable, "-uc", code], **pipes) as worker:
        worker.stdout.readline()
        assert worker.poll() is None
        owner.kill()
        assert worker.wait(30) != 0


def test_threads_keep_to_the_cores_that_were_allocated(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    threads = parallel_map(lambda _: time.sleep(0.01) or threading.get_ident(), range(6), "")
    assert len(set(threads)) == 1


@pytest.mark.skipif(os.name == "nt", reason="reads a worker's first environment")
def test_workers_start_with_one_blas_thread():
    code = """
from latentia.studies.engine.workers import _processes
first = _processes(1).submit(eval, "__import__('psutil').Process().environ()").result()
print(first["OPENBLAS_NUM_THREADS"])
"""
    environment = {k: v for k, v in os.environ.items() if k != "OPENBLAS_NUM_THREADS"}
    found = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert found.stdout.strip() == b"1", found.stderr
