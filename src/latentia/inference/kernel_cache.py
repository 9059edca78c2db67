"""Numba's cache of compiled kernels, made to notice all that a kernel was compiled from."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import is_jitted


class KernelCache(FunctionCache):
    """Numba watches only a kernel's own file, yet freezes constants and helpers from others."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Return the compiled kernel, or None if it must be compiled again."""
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # a damaged file can make unpickling raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        """Keep a compiled kernel. If the disk refuses, the next run only compiles again."""
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        return *super()._index_key(sig, codegen), _fingerprint(self._py_func)


def _fingerprint(function: Callable[..., Any]) -> str:
    """Hash a function's code, the constants that it reads and the kernels that it calls."""
    code = function.__code__
    literals = [item for item in code.co_consts if isinstance(item, int | float)]
    digest = hashlib.sha256(code.co_code + repr((literals, code.co_names)).encode())
    for name in code.co_names:
        used = function.__globals__.get(name)
        if is_jitted(used):
            digest.update(_fingerprint(getattr(used, "py_func", function)).encode())
        elif isinstance(used, int | float | tuple | np.ndarray | np.generic):
            digest.update(repr(np.asarray(used, object).tolist()).encode())
    return digest.hexdigest()
