"""How every kernel is compiled: once, on first use, with a word to the user."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event

from latentia.inference.kernel_cache import KernelCache

_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": False}
# Reordering sums lets loops use vector instructions; NaN and infinity keep their meaning.
# A helper is copied into each caller, or the last digits would depend on which was loaded first.
_VECTOR = _OPTIONS | {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "forceinline": True}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` with Numba, releasing the GIL so that threads share the cores."""
    return _compile(function, _OPTIONS)


def vector_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile like `kernel`, but let arithmetic be reordered, which changes the last digits."""
    return _compile(function, _VECTOR)


def inner_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile like `vector_kernel` a function that makes no array, and so counts no references."""
    return _compile(function, _VECTOR | {"_nrt": False})


def inlined_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper into each kernel that calls it, where a call costs more than the work."""
    return _compile(function, _OPTIONS | {"inline": "always"})


def _compile[Function: Callable[..., Any]](function: Function, options: dict[str, Any]) -> Function:
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # neither the installation nor the user's cache folder is writable
        compiled._cache = KernelCache(function)
    return compiled


class _CompilationNotice(event.Listener):
    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and started.data["dispatcher"].__module__.startswith("latentia"):
            self.told = True
            print("Compiling for this computer; later runs skip this step.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        """Numba requires this method; nothing is said when compilation ends."""


event.register("numba:compile", _CompilationNotice())
