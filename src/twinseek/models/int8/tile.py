"""The innermost loop of an int8 matrix product: a few rows of inputs times one panel of weights.

A panel holds `COLUMNS` outputs as [4 inputs, output, input], which is the order that both VNNI and AMX read.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .cpu import AMX, AVX512, REGISTER, VNNI
from .products import I8, I32, SUMS, add_byte_products, call
from .simd import intrinsic, repeat

COLUMNS = 64
ROWS, AMX_ROWS = 6 if AVX512 or VNNI else 4, 32  # the most rows of a tile
_BREADTH = 4 if AVX512 else 2  # registers of sums for each row: with the operands, they fill the CPU's
_STEP = 4 * COLUMNS  # a panel's bytes for four inputs
_AMX_SIDE, _AMX_DEPTH = 16, 64  # one of AMX's registers holds 16 rows of 64 bytes
_AMX_SHAPES = bytes([1, *[0] * 15, *[_AMX_DEPTH, 0] * 8, *[0] * 16, *[_AMX_SIDE] * 8, *[0] * 8])
_SIZE, _VOID = ir.IntType(64), ir.VoidType()


class _Tile(NamedTuple):
    """The arguments of a tile's function, and the builder that emits its code."""

    builder: Any
    inputs: Any
    weights: Any
    depth: Any
    out: Any
    ahead: Any
    pace: Any

    def at(self, address: Any, *terms: tuple[Any, Any], kind: Any = I8) -> Any:
        """A pointer to `address` plus the product of each term's two factors."""
        pointer = self.builder.inttoptr(address, I8.as_pointer())
        for term in terms:
            factors = (_SIZE(factor) if isinstance(factor, int) else factor for factor in term)
            pointer = self.builder.gep(pointer, [self.builder.mul(*factors)])
        return self.builder.bitcast(pointer, kind.as_pointer())

    def loops(self, columns: int, inputs: int, step: Callable[[Any, Any], None], finish: Callable[[Any], None]) -> None:
        """Calls `step(left, first input)` all along the depth and then `finish(left)`, for each group of columns."""
        builder, fetches = self.builder, max(inputs * columns // COLUMNS // 2, 1)
        ahead = cgutils.alloca_once_value(builder, self.ahead)
        pace = builder.udiv(builder.mul(self.pace, _SIZE(inputs * columns)), _SIZE(COLUMNS * fetches))
        with cgutils.for_range_slice(builder, _SIZE(0), _SIZE(COLUMNS), _SIZE(columns)) as (left, _):
            with cgutils.for_range_slice(builder, _SIZE(0), self.depth, _SIZE(inputs)) as (first, _):
                for _ in range(fetches):
                    call(builder, "llvm.prefetch.p0", _VOID, self.at(builder.load(ahead)), I32(0), I32(2), I32(1))
                    builder.store(builder.add(builder.load(ahead), pace), ahead)
                step(left, first)
            finish(left)


def _emit_vectors(tile: _Tile, height: int) -> None:
    builder, at = tile.builder, tile.at
    columns = range(0, REGISTER * _BREADTH, REGISTER)
    sums = {place: cgutils.alloca_once_value(builder, SUMS(0)) for place in product(range(height), columns)}

    def step(left: Any, first: Any) -> None:
        loaded = {
            column: builder.load(at(tile.weights, (first, COLUMNS), (left, 4), (column, 4), kind=SUMS), align=1)
            for column in columns
        }
        for row in range(height):
            quad = builder.load(at(tile.inputs, (row, tile.depth), (first, 1), kind=I32), align=1)
            spread = repeat(builder, quad, REGISTER)
            for column in columns:
                cell = sums[row, column]
                builder.store(add_byte_products(builder, builder.load(cell), spread, loaded[column]), cell)

    def finish(left: Any) -> None:
        for (row, column), cell in sums.items():
            builder.store(builder.load(cell), at(tile.out, (row, _STEP), (left, 4), (column, 4), kind=SUMS), align=4)
            builder.store(SUMS(0), cell)

    tile.loops(REGISTER * _BREADTH, 4, step, finish)


def _emit_amx(tile: _Tile, height: int) -> None:
    """Registers 0 to 3 hold sums, and are zero between tiles; 4 and 5 hold inputs; 6 and 7, weights."""
    at, blocks = tile.at, list(product(range(height // _AMX_SIDE), range(2)))

    def amx(name: str, *arguments: Any) -> None:
        call(tile.builder, f"llvm.x86.{name}", _VOID, *(I8(it) if isinstance(it, int) else it for it in arguments))

    def step(left: Any, first: Any) -> None:
        for row, column in blocks:
            if column == 0:
                amx("tileloadd64", 4 + row, at(tile.inputs, (row * _AMX_SIDE, tile.depth), (first, 1)), tile.depth)
            if row == 0:
                weights = at(tile.weights, (first, COLUMNS), (left, 4), (column * _AMX_SIDE, 4))
                amx("tileloadd64", 6 + column, weights, _SIZE(_STEP))
            amx("tdpbusd", 2 * row + column, 4 + row, 6 + column)

    def finish(left: Any) -> None:
        for row, column in blocks:
            out = at(tile.out, (row * _AMX_SIDE, _STEP), (left, 4), (column * _AMX_SIDE, 4))
            amx("tilestored64", 2 * row + column, out, _SIZE(_STEP))
            amx("tilezero", 2 * row + column)

    tile.loops(2 * _AMX_SIDE, _AMX_DEPTH, step, finish)


def _call_tile(builder: Any, emit: Callable[[_Tile, int], None], heights: range, rows: Any, arguments: Any) -> None:
    """Calls the function for the least of the heights that holds `rows`."""
    for height in heights:
        kind = ir.FunctionType(_VOID, [_SIZE] * len(arguments))
        function = cgutils.get_or_insert_function(builder.module, kind, f"twinseek_tile_{height}")
        if function.is_declaration:
            function.linkage = "internal"
            function.attributes.add("noinline")  # it needs every register: inlined, its sums were spilled
            tile = _Tile(ir.IRBuilder(function.append_basic_block()), *function.args)
            emit(tile, height)
            tile.builder.ret_void()
        with builder.if_then(builder.icmp_unsigned("<", builder.sub(_SIZE(height), rows), _SIZE(heights.step))):
            builder.call(function, arguments)


@intrinsic
def multiply_tile(
    _: Any, amx: Any, rows: Any, inputs: Any, weights: Any, depth: Any, out: Any, ahead: Any, pace: Any
) -> Any:
    """Writes the int32 product of `inputs` [rows, depth] and a panel of `weights` to `out` [rows, COLUMNS].

    Those three are addresses, and need room for a whole tile's rows. Meanwhile `pace` × `depth` bytes are fetched from
    `ahead` on, so that the next panel does not wait for memory.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        amx, rows, *rest = arguments
        with builder.if_else(amx) as (with_amx, without):
            with with_amx:
                if AMX:
                    _call_tile(builder, _emit_amx, range(_AMX_SIDE, AMX_ROWS + 1, _AMX_SIDE), rows, rest)
            with without:
                _call_tile(builder, _emit_vectors, range(2, ROWS + 1, 2), rows, rest)

    return types.void(types.boolean, *[types.intp] * 7), generate


@intrinsic
def switch_amx(_: Any, on: Any) -> Any:
    """Shapes and zeroes this thread's AMX registers, or gives them up, which spares the system saving them."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        if AMX:
            shapes = context.insert_const_bytes(builder.module, _AMX_SHAPES, "twinseek_amx_shapes")
            with builder.if_else(arguments[0]) as (turn_on, turn_off):
                with turn_on:
                    call(builder, "llvm.x86.ldtilecfg", _VOID, shapes)
                with turn_off:
                    call(builder, "llvm.x86.tilerelease", _VOID)

    return types.void(types.boolean), generate
