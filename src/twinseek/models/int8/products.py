"""Sums of products of small integers, a register at a time, in the best instructions that this CPU has."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from .cpu import AVX512, REGISTER, VNNI

I8, I16, I32 = ir.IntType(8), ir.IntType(16), ir.IntType(32)
SUMS, _WORDS, _BYTES = ir.VectorType(I32, REGISTER), ir.VectorType(I16, 2 * REGISTER), ir.VectorType(I8, 4 * REGISTER)
_BYTE_PAIRS, _WORD_PAIRS = (
    ("avx512.pmaddubs.w.512", "avx512.pmaddw.d.512") if AVX512 else ("avx2.pmadd.ub.sw", "avx2.pmadd.wd")
)


def call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, **options)


def add_word_products(builder: Any, sums: Any, a: Any, b: Any) -> Any:
    """Adds to each lane the products of the two signed 16-bit numbers that `a` and `b` each hold there."""
    if VNNI:  # the operands are typed as LLVM 20 wants them; later versions convert that form
        return call(builder, f"llvm.x86.avx512.vpdpwssd.{REGISTER * 32}", SUMS, sums, a, b)
    words = (builder.bitcast(operand, _WORDS) for operand in (a, b))
    return builder.add(sums, call(builder, f"llvm.x86.{_WORD_PAIRS}", SUMS, *words))


def add_byte_products(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    """Adds to each lane the products of its four unsigned inputs and its four signed weights.

    Without VNNI, each half of a lane is first summed in 16 bits. `quantize` keeps the weights small enough for that.
    """
    if VNNI:
        return call(builder, f"llvm.x86.avx512.vpdpbusd.{REGISTER * 32}", SUMS, sums, inputs, weights)
    octets = (builder.bitcast(operand, _BYTES) for operand in (inputs, weights))
    return add_word_products(builder, sums, call(builder, f"llvm.x86.{_BYTE_PAIRS}", _WORDS, *octets), _WORDS(1))
