"""How every numba kernel is compiled."""

import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys
from xxhash import xxh32_hexdigest

F = TypeVar("F", bound=Callable[..., Any])
_REORDER = {"reassoc", "contract", "nsz"}


def kernel(function: F) -> F:
    """A kernel whose indices are checked, so that a damaged file raises IndexError and cannot crash the process."""
    return _compiled(function, nogil=True, boundscheck=True, fastmath=False)


def brief_kernel(function: F) -> F:
    """A checked kernel that keeps the GIL, since handing it to another thread would take longer than the work."""
    return _compiled(function, nogil=False, boundscheck=True, fastmath=False)


def simd_kernel(function: F) -> F:
    """A kernel that vectorises: nothing is checked, so no index in it may come unbounded from stored data."""
    return _compiled(function, nogil=True, boundscheck=False, fastmath=_REORDER)


def inner_kernel(function: F) -> F:
    """A `simd_kernel` for another's inner loop. It allocates nothing, so it need not count references to its arrays."""
    return _compiled(function, nogil=True, boundscheck=False, fastmath=_REORDER, _nrt=False)


def _compiled(function: F, **options: Any) -> F:
    # Numba's cache notices a change in the kernel's own file alone. Its name carries all else that is compiled in.
    function.__qualname__ += f"_{_stamp(function.__module__)}"
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no folder can be written
        dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


class _Cache(FunctionCache):
    """Numba's own first imports all that compiling might need, SciPy included: a quarter of a command's time.

    Loading a kernel that calls an array's `sum`, `min` or the like imports that anyway, so kernels use Python's.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@cache
def _stamp(name: str) -> str:
    """Of a module's source, and of the kernels and numbers that it has imported by its first kernel."""
    module = sys.modules[name]
    imported = [
        _stamp(value.__module__) if isinstance(value, Dispatcher) else repr(value)
        for value in vars(module).values()
        if (isinstance(value, Dispatcher) and value.__module__ != name) or isinstance(value, int | float | np.number)
    ]
    return xxh32_hexdigest(Path(inspect.getfile(module)).read_bytes() + repr(imported).encode())
