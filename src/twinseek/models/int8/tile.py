"""The innermost loop of an int8 matrix product, generated for the instructions that this CPU has."""

from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .simd import F32, FEATURES, I8, I32, call, repeat

ROWS, COLUMNS = 6, 64
_STEP = 4 * COLUMNS  # a panel's bytes for four inputs: one instruction multiplies four pairs in each lane
_VNNI = bool(FEATURES & {"avx512vnni", "avxvnni"})
# Lanes in a register, and the rows and registers of sums that fit in the CPU beside the operands.
_LANES, _HEIGHT, _BREADTH = (16, 6, 4) if "avx512vnni" in FEATURES else (8, 6, 2) if _VNNI else (8, 3, 2)
_SUMS, _BYTES, _WORDS = (ir.VectorType(ir.IntType(bits), _LANES * 32 // bits) for bits in (32, 8, 16))


def _multiply_add(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    """Adds to each lane the products of its four unsigned inputs and its four signed weights."""
    if _VNNI:
        operands = (builder.bitcast(operand, _BYTES) for operand in (inputs, weights))
        return call(builder, f"llvm.x86.avx512.vpdpbusd.{_LANES * 32}", _SUMS, sums, *operands)
    # AVX2's product of bytes saturates, so even and odd bytes are widened and multiplied apart.
    inputs, weights, eight = builder.bitcast(inputs, _WORDS), builder.bitcast(weights, _WORDS), _WORDS(8)
    even = builder.and_(inputs, _WORDS(255)), builder.ashr(builder.shl(weights, eight), eight)
    odd = builder.lshr(inputs, eight), builder.ashr(weights, eight)
    for operands in (even, odd):
        sums = builder.add(sums, call(builder, "llvm.x86.avx2.pmadd.wd", _SUMS, *operands))
    return sums


def _emit_tile(builder: Any, inputs: Any, weights: Any, depth: Any, out: Any, ahead: Any) -> None:
    size = depth.type

    def at(address: Any, kind: Any, *offsets: Any) -> Any:
        pointer = builder.inttoptr(address, I8.as_pointer())
        for offset in offsets:
            pointer = builder.gep(pointer, [size(offset) if isinstance(offset, int) else offset])
        return builder.bitcast(pointer, kind.as_pointer())

    for top, left in product(range(0, ROWS, _HEIGHT), range(0, COLUMNS, _LANES * _BREADTH)):
        rows, columns = range(top, top + _HEIGHT), range(left, left + _LANES * _BREADTH, _LANES)
        sums = {place: cgutils.alloca_once_value(builder, _SUMS(0)) for place in product(rows, columns)}
        with cgutils.for_range(builder, builder.lshr(depth, size(2))) as loop:
            four, step, half = (builder.mul(loop.index, size(stride)) for stride in (4, _STEP, _STEP // 2))
            for line in range(0, _STEP // 2, 64) if top == left == 0 else ():
                call(builder, "llvm.prefetch.p0", ir.VoidType(), at(ahead, I8, half, line), I32(0), I32(2), I32(1))
            loaded = {column: builder.load(at(weights, _SUMS, step, 4 * column), align=1) for column in columns}
            for row in rows:
                quad = builder.load(at(inputs, I32, builder.mul(depth, size(row)), four), align=1)
                spread = repeat(builder, quad, _LANES)
                for column in columns:
                    cell = sums[row, column]
                    builder.store(_multiply_add(builder, builder.load(cell), spread, loaded[column]), cell)
        for (row, column), cell in sums.items():
            floats = builder.sitofp(builder.load(cell), ir.VectorType(F32, _LANES))
            builder.store(floats, at(out, floats.type, 4 * (row * COLUMNS + column)), align=4)
    builder.ret_void()


@intrinsic
def multiply_tile(_: Any, inputs: Any, weights: Any, depth: Any, out: Any, ahead: Any) -> Any:
    """Writes the product of `inputs` [ROWS, depth] and one panel of `weights` to `out` [ROWS, COLUMNS], as floats.

    All but `depth` are addresses. Half a panel is fetched from `ahead` meanwhile: one short query waits for memory.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(builder.module, kind, "twinseek_tile")
        if function.is_declaration:
            function.linkage = "internal"
            function.attributes.add("noinline")  # it needs every register: inlined, its sums were spilled
            _emit_tile(ir.IRBuilder(function.append_basic_block()), *function.args)
        builder.call(function, arguments)

    return types.void(*[types.intp] * 5), generate
