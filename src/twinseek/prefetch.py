"""Asking for memory ahead of its use. Candidates lie far apart, so a kernel would otherwise wait for each in turn."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import inner_kernel

AHEAD = 8  # rows
_LINE, _MOST_BYTES = 64, 1024  # past this, the processor sees the pattern by itself


def _fetcher(locality: int) -> Any:
    @intrinsic
    def fetch_line(_: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
            options = map(cgutils.int32_t, (0, locality, 1))  # to read, as data
            call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            builder.call(call, [builder.inttoptr(arguments[0], cgutils.voidptr_t), *options])

        return types.void(types.intp), generate

    return fetch_line


_fetch_to_keep, _fetch_in_passing = _fetcher(3), _fetcher(0)


@inner_kernel
def prefetch(array: np.ndarray, start: int, stop: int, once: bool) -> None:
    """Of a contiguous array's items, counted flat. Any range is safe: a prefetch never faults.

    What is read `once` displaces less from the caches.
    """
    first = np.intp(array.ctypes.data) + start * array.itemsize
    for address in range(first, first + min((stop - start) * array.itemsize, _MOST_BYTES), _LINE):
        if once:
            _fetch_in_passing(address)
        else:
            _fetch_to_keep(address)
