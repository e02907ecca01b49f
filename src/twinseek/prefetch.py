"""Asking for memory ahead of its use. Candidates lie far apart, so a kernel would otherwise wait for each in turn."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import simd_kernel

AHEAD = 8  # rows
_LINE, _MOST_BYTES = 64, 1024  # past this, the processor sees the pattern by itself


@intrinsic
def _fetch_line(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        options = map(cgutils.int32_t, (0, 3, 1))  # to read, into every level of the data cache
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(call, [builder.inttoptr(arguments[0], cgutils.voidptr_t), *options])

    return types.void(types.intp), generate


@simd_kernel
def prefetch(array: np.ndarray, start: int, stop: int) -> None:
    """Of a contiguous array's items, counted flat. Any range is safe: a prefetch never faults."""
    first = np.intp(array.ctypes.data) + start * array.itemsize
    for address in range(first, first + min((stop - start) * array.itemsize, _MOST_BYTES), _LINE):
        _fetch_line(address)  # type: ignore[call-arg]
