"""Kernels in a package of their own, compiled as Latentia's are."""

import importlib
import sys

import pytest

KERNELS = """
from latentia.inference.compiled import kernel
from constants_elsewhere import STEP

@kernel
def helper(x):
    return x + STEP

@kernel
def advance(x):
    return 2 * helper(x)
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import the kernels afresh, with this value of a constant in another file."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "cached_kernels.py").write_text(KERNELS)

    def loaded(step):
        (tmp_path / "constants_elsewhere.py").write_text(f"STEP = {step}")
        for name in "cached_kernels", "constants_elsewhere":
            monkeypatch.delitem(sys.modules, name, raising=False)
        importlib.invalidate_caches()
        return importlib.import_module("cached_kernels").advance

    return loaded


def test_the_cache_is_used_until_a_constant_in_another_file_changes(load):
    assert load(1)(0) == 2
    again = load(1)
    assert (again(0), sum(again.stats.cache_hits.values())) == (2, 1)
    assert load(5)(0) == 10


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_damaged_cache_is_compiled_again(load, tmp_path, ending):
    load(1)(0)
    files = list(tmp_path.rglob(f"*.{ending}"))
    assert files
    for file in files:
        file.write_bytes(file.read_bytes()[:40])
    assert load(1)(0) == 2
    again = load(1)
    assert (again(0), sum(again.stats.cache_hits.values())) == (2, 1)
