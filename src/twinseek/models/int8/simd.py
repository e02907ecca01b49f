"""Vectors for numba, which has no way of its own to keep them in registers.

A lane is a float, unless a function says that it reads or gives integers. Loading and storing keep its bits.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_jitable, register_model

from .cpu import AVX512, REGISTER, VNNI
from .products import I8, I16, I32, add_word_products, call

LANES = 32 if AVX512 else 8  # eight vectors fill half of the registers
BLOCK = 128  # the size of a Hadamard transform; on MiniLM, 32 gave a third more error
# Inputs of dense layers are unsigned bytes, up to twice this. Without VNNI, inputs and weights share a limit; at 100,
# the weights lose almost nothing, and theirs is the error that pooling does not average out.
ZERO_POINT = 127 if VNNI else 100

F32 = ir.FloatType()
_FLOATS, _INTS = ir.VectorType(F32, LANES), ir.VectorType(I32, LANES)
_EXP2 = (0.0551717, 0.2426111, 0.6932610, 0.9999281)  # 2**x on [-0.5, 0.5], within 8e-5
_ROUNDER = 1.5 * 2**23  # adding it rounds a float, and leaves the whole number in the low bits

intrinsic: Any = extending.intrinsic  # its declared type keeps the first parameter, which callers do not give
# The parts of a kernel. They allocate nothing, so they need not count references.
step = register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)
inlined = register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True, forceinline=True)

Vector = Any  # how kernels annotate `vector`


class _VectorType(types.Type):
    pass


vector = _VectorType(f"float32x{LANES}")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def shuffle(builder: Any, values: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(values, values, ir.VectorType(I32, len(order))(order))


def repeat(builder: Any, scalar: Any, count: int) -> Any:
    return shuffle(builder, builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, I32(0)), [0] * count)


def _rounded(builder: Any, values: Any, offset: int = 0) -> Any:
    return builder.bitcast(builder.fadd(values, _FLOATS(_ROUNDER + offset), flags=["contract"]), _INTS)


def _operation(result: Any) -> Callable[[Callable], Any]:
    """Makes a numba function from one that emits code for vectors. A number stands for itself in every lane."""

    def decorate(emit: Callable) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = [
                value if kind == vector else repeat(builder, context.cast(builder, value, kind, types.float32), LANES)
                for value, kind in zip(arguments, signature.args, strict=True)
            ]
            return emit(builder, *operands)

        typers = (
            lambda _, a: (result(a), generate),
            lambda _, a, b: (result(a, b), generate),
            lambda _, a, b, c: (result(a, b, c), generate),
        )
        return intrinsic(typers[emit.__code__.co_argcount - 2])

    return decorate


def _access(result: Any, element: Any, count: int) -> Callable[[Callable], Any]:
    """Makes `function(array, index[, vector])` from one that emits code for the `count` elements from there on."""

    def decorate(emit: Callable) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            kind, index = signature.args[0], arguments[1]
            array = context.make_array(kind)(context, builder, arguments[0])
            indices = cgutils.unpack_tuple(builder, index) if kind.ndim > 1 else [index]
            pointer = cgutils.get_item_pointer(context, builder, kind, array, indices)
            return emit(builder, builder.bitcast(pointer, ir.VectorType(element, count).as_pointer()), *arguments[2:])

        if emit.__code__.co_argcount == 2:
            return intrinsic(lambda _, array, index: (result(array, index), generate))
        return intrinsic(lambda _, array, index, values: (result(array, index, values), generate))

    return decorate


@_access(vector, F32, LANES)
def load(builder: Any, pointer: Any) -> Any:
    return builder.load(pointer, align=4)


@_access(vector, F32, 1)
def load_one(builder: Any, pointer: Any) -> Any:
    """One element, in every lane."""
    return shuffle(builder, builder.load(pointer, align=4), [0] * LANES)


@_access(types.void, F32, LANES)
def store(builder: Any, pointer: Any, values: Any) -> None:
    builder.store(values, pointer, align=4)


@_access(types.void, I8, LANES)
def store_bytes(builder: Any, pointer: Any, values: Any) -> None:
    """Stores values within ±ZERO_POINT, rounded and raised by that."""
    builder.store(builder.trunc(_rounded(builder, values, ZERO_POINT), pointer.type.pointee), pointer, align=1)


@_access(types.void, I16, LANES)
def store_pairs(builder: Any, pointer: Any, values: Any) -> None:
    """Stores values rounded to 16 bits, two in each element."""
    builder.store(builder.trunc(_rounded(builder, values), pointer.type.pointee), pointer, align=4)


@_access(types.void, F32, BLOCK)
def hadamard(builder: Any, pointer: Any) -> None:
    """Multiplies one block by Sylvester's Hadamard matrix, in place."""
    block = builder.load(pointer, align=4)
    for stride in (1 << step for step in range(BLOCK.bit_length() - 1)):
        signs = block.type([-1.0 if lane & stride else 1.0 for lane in range(BLOCK)])
        partners = shuffle(builder, block, [lane ^ stride for lane in range(BLOCK)])
        block = call(builder, f"llvm.fmuladd.v{BLOCK}f32", block.type, block, signs, partners)
    builder.store(block, pointer, align=4)


@_operation(vector)
def filled(builder: Any, value: Any) -> Any:
    return value


@_operation(vector)
def larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation(vector)
def smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation(vector)
def magnitude(builder: Any, values: Any) -> Any:
    return call(builder, f"llvm.fabs.v{LANES}f32", _FLOATS, values)


@_operation(vector)
def swap_pairs(builder: Any, values: Any) -> Any:
    return shuffle(builder, values, [lane ^ 1 for lane in range(LANES)])


@_operation(vector)
def exp2(builder: Any, powers: Any) -> Any:
    """Two to powers between -126 and 126."""
    rounded = _rounded(builder, powers)
    whole = builder.fsub(builder.bitcast(rounded, _FLOATS), _FLOATS(_ROUNDER), flags=["contract"])
    fraction, result = builder.fsub(powers, whole, flags=["contract"]), _FLOATS(_EXP2[0])
    for coefficient in _EXP2[1:]:
        result = call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, result, fraction, _FLOATS(coefficient))
    return builder.bitcast(builder.add(builder.bitcast(result, _INTS), builder.shl(rounded, _INTS(23))), _FLOATS)


@_operation(vector)
def pair(builder: Any, low: Any, high: Any) -> Any:
    """Both values in one lane, each rounded to 16 bits."""
    halves = builder.and_(_rounded(builder, low), _INTS(0xFFFF)), builder.shl(_rounded(builder, high), _INTS(16))
    return builder.bitcast(builder.or_(*halves), _FLOATS)


@_operation(vector)
def add_products(builder: Any, sums: Any, a: Any, b: Any) -> Any:
    """Adds the dot product of two pairs to an integer."""
    operands, parts = [builder.bitcast(operand, _INTS) for operand in (sums, a, b)], []
    for start in range(0, LANES, REGISTER):
        lanes = list(range(start, start + REGISTER))
        parts.append(add_word_products(builder, *(shuffle(builder, operand, lanes) for operand in operands)))
    return builder.bitcast(builder.shuffle_vector(parts[0], parts[-1], _INTS(list(range(LANES)))), _FLOATS)


@_operation(vector)
def as_floats(builder: Any, integers: Any) -> Any:
    return builder.sitofp(builder.bitcast(integers, _INTS), _FLOATS)


@_operation(types.float32)
def total(builder: Any, values: Any) -> Any:
    return call(builder, f"llvm.vector.reduce.fadd.v{LANES}f32", F32, F32(0), values, fastmath=["reassoc"])


@_operation(types.float32)
def largest(builder: Any, values: Any) -> Any:
    return call(builder, f"llvm.vector.reduce.fmax.v{LANES}f32", F32, values, fastmath=["nnan"])


def _overload_arithmetic(name: str, instruction: str) -> None:
    apply = _operation(vector)(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for function in (getattr(operator, name), getattr(operator, f"i{name}")):
        overload(function)(lambda a, b: (lambda a, b: apply(a, b)) if vector in (a, b) else None)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _overload_arithmetic(_name, _instruction)
