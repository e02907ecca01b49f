"""How every numba kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """A kernel whose indices are checked, so that a damaged file raises IndexError and cannot crash the process."""
    return cast(F, numba.njit(boundscheck=True, fastmath=False, **_OPTIONS)(function))


def simd_kernel(function: F) -> F:
    """A kernel that vectorises: nothing is checked, so no index in it may come unbounded from stored data."""
    fastmath = {"reassoc", "contract", "nsz"}
    return cast(F, numba.njit(boundscheck=False, fastmath=fastmath, **_OPTIONS)(function))
