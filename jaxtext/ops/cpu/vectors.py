"""Eight float32 numbers as one numba value. LLVM maps it to whatever the processor has.

That is one register of AVX2 or AVX-512, or two of ARM's NEON. Loads and stores take a contiguous
array or a pointer, with a flat offset, and check nothing.
"""

import itertools
import math
import operator
from collections.abc import Callable

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel.manager import DataModelManager
from numba.core.types import Type
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike

WIDTH = 8
_CACHE_LINE = 64

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(_INT, WIDTH)
_MASK = ir.VectorType(ir.IntType(1), WIDTH)
_BITS = ir.IntType(WIDTH)
_FALSE = ir.IntType(1)(0)

Index = int | np.uint64
"""Unsigned, where it can be, so that numba does not check for a negative index."""
Values = tuple[Value, ...]
Typed = tuple[Signature, Callable[..., Value | None]] | None
"""An intrinsic's signature and what writes its code, or None to refuse the arguments."""


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{WIDTH}")


_vector = Vector()


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, numba_type: Vector) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    first = -memory.ctypes.data % _CACHE_LINE
    return memory[first : first + size].view(dtype).reshape(shape)


def _repeated(builder: IRBuilder, scalar: Value) -> Value:
    zeros = ir.Constant(ir.VectorType(scalar.type, WIDTH), None)
    first = builder.insert_element(zeros, scalar, _INT(0))
    return builder.shuffle_vector(first, zeros, ir.Constant(_INTS, None))


def _address(
    context: BaseContext, builder: IRBuilder, sig: Signature, args: Values, to: ir.Type
) -> Value:
    data = args[0]
    if not isinstance(sig.args[0], types.CPointer):
        data = context.make_array(sig.args[0])(context, builder, data).data
    return builder.bitcast(builder.gep(data, [args[1]]), to.as_pointer())


def _holds(array: Type, *dtypes: Type) -> bool:
    return array.dtype in dtypes and getattr(array, "layout", "C") == "C"


@intrinsic
def at(typing: Context, array: Type, offset: Type) -> Typed:
    """A pointer to an entry. It does not keep the array alive."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> Value:
        return _address(context, builder, sig, args, context.get_data_type(array.dtype))

    pointer = types.CPointer(array.dtype)
    return (pointer(array, types.uint64), generate) if _holds(array, array.dtype) else None


@intrinsic(prefer_literal=True)
def local(typing: Context, size: Type, dtype: Type) -> Typed:
    """A pointer to a constant number of entries on the stack, which LLVM may keep in registers."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> Value:
        room = cgutils.alloca_once(builder, context.get_data_type(dtype.dtype), size.literal_value)
        room.align = _CACHE_LINE
        return room

    return types.CPointer(dtype.dtype)(size, dtype), generate


@intrinsic
def repeat(typing: Context, scalar: Type) -> Typed:
    """A vector with the scalar in every place."""
    return _vector(types.float32), lambda _, builder, __, args: _repeated(builder, args[0])


@intrinsic
def load(typing: Context, array: Type, offset: Type) -> Typed:
    """The vector at an offset of float32 or int32 entries."""
    if not _holds(array, types.float32, types.int32):
        return None

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> Value:
        stored = _INTS if array.dtype == types.int32 else _FLOATS
        value = builder.load(_address(context, builder, sig, args, stored), align=4)
        return builder.sitofp(value, _FLOATS) if stored is _INTS else value

    return _vector(array, types.uint64), generate


@intrinsic
def store(typing: Context, array: Type, offset: Type, value: Type) -> Typed:
    """Write a vector at an offset of float32 entries."""
    if not _holds(array, types.float32):
        return None

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> None:
        address = _address(context, builder, sig, args, _FLOATS)
        builder.store(args[2], address, align=4)

    return types.void(array, types.uint64, _vector), generate


@intrinsic
def matches(typing: Context, array: Type, offset: Type, value: Type) -> Typed:
    """A bit for each place of an int32 vector that holds the value."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> Value:
        ints = builder.load(_address(context, builder, sig, args, _INTS), align=4)
        equal = builder.icmp_signed("==", ints, _repeated(builder, args[2]))
        return builder.zext(builder.bitcast(equal, _BITS), ir.IntType(64))

    return types.uint64(array, types.uint64, types.int32), generate


@intrinsic
def where(typing: Context, bits: Type, chosen: Type, other: Type) -> Typed:
    """``chosen`` in the places whose bit is set, and ``other`` elsewhere."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> Value:
        mask = builder.bitcast(builder.trunc(args[0], _BITS), _MASK)
        return builder.select(mask, *args[1:])

    return _vector(types.uint64, _vector, _vector), generate


@intrinsic
def lowest_bit(typing: Context, bits: Type) -> Typed:
    """The place of the lowest set bit; 64 if there is none."""
    return types.uint64(types.uint64), lambda _, builder, __, args: builder.cttz(args[0], _FALSE)


@intrinsic
def gather(typing: Context, indices: Type, offset: Type, array: Type) -> Typed:
    """A float32 array's entries at a vector of int32 indices."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> Value:
        source = context.make_array(sig.args[0])(context, builder, args[0]).data
        data = context.make_array(sig.args[2])(context, builder, args[2]).data
        first, result = builder.gep(source, [args[1]]), ir.Constant(_FLOATS, None)
        for place in map(_INT, range(WIDTH)):
            index = builder.zext(builder.load(builder.gep(first, [place])), ir.IntType(64))
            result = builder.insert_element(result, builder.load(builder.gep(data, [index])), place)
        return result

    return _vector(indices, types.uint64, array), generate


@intrinsic
def total(typing: Context, value: Type) -> Typed:
    """The sum of a vector's entries."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> Value:
        (sums,) = args
        for distance in (4, 2, 1):
            partners = ir.Constant(_INTS, [place ^ distance for place in range(WIDTH)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, _INT(0))

    return types.float32(_vector), generate


@intrinsic
def prefetch(typing: Context, array: Type, offset: Type) -> Typed:
    """Start bringing an entry into the cache. Any offset is harmless."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> None:
        address = _address(context, builder, sig, args, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])

    return types.void(array, types.uint64), generate


@intrinsic
def pick(typing: Context, weights: Type, uniform: Type) -> Typed:
    """The place that a uniform in [0, 1) selects from a vector of weights, never a zero one."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> Value:
        weights, uniform = args
        zeros, totals = ir.Constant(_FLOATS, None), weights
        for shift in (1, 2, 4):
            earlier = [place - shift if place >= shift else WIDTH for place in range(WIDTH)]
            shifted = builder.shuffle_vector(totals, zeros, ir.Constant(_INTS, earlier))
            totals = builder.fadd(totals, shifted)
        total = builder.shuffle_vector(totals, totals, ir.Constant(_INTS, [WIDTH - 1] * WIDTH))
        target = builder.fmul(total, _repeated(builder, uniform))
        positive = builder.bitcast(builder.fcmp_ordered(">", weights, zeros), _BITS)
        beyond = builder.bitcast(builder.fcmp_ordered(">", totals, target), _BITS)
        # These sums round unevenly, so the target can pass every positive weight: take the last.
        first = builder.cttz(builder.and_(beyond, positive), _FALSE)
        last = builder.sub(_BITS(WIDTH - 1), builder.ctlz(builder.or_(positive, _BITS(1)), _FALSE))
        place = builder.select(builder.icmp_unsigned("<", first, last), first, last)
        return builder.zext(place, ir.IntType(64))

    return types.uint64(_vector, types.float32), generate


@intrinsic
def pick_each(typing: Context, weights: Type, uniforms: Type) -> Typed:
    """As ``pick``, for eight vectors in a row and their uniforms. The places come as counters."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> Value:
        first = builder.bitcast(args[0], _FLOATS.as_pointer())
        rows = [builder.load(builder.gep(first, [_INT(n)]), align=4) for n in range(WIDTH)]
        # Transpose, by swapping ever smaller corners.
        for size in (4, 2, 1):
            low = [WIDTH + place - size if place & size else place for place in range(WIDTH)]
            for n in (n for n in range(WIDTH) if not n & size):
                pair, orders = (rows[n], rows[n + size]), (low, [place + size for place in low])
                rows[n], rows[n + size] = (
                    builder.shuffle_vector(*pair, ir.Constant(_INTS, order)) for order in orders
                )
        *running, last = itertools.accumulate(rows, builder.fadd)
        target, passed = builder.fmul(last, args[1]), ir.Constant(_FLOATS, None)
        for totals in running:
            passed = _count_passed(builder, passed, totals, target)
        return passed

    return _vector(types.CPointer(types.float32), _vector), generate


def _count_passed(builder: IRBuilder, counters: Value, totals: Value, target: Value) -> Value:
    passed = builder.zext(builder.fcmp_ordered("<=", totals, target), _INTS)
    return builder.bitcast(builder.add(builder.bitcast(counters, _INTS), passed), _FLOATS)


@intrinsic
def count_passed(typing: Context, counters: Type, totals: Type, target: Type) -> Typed:
    """Add 1 where a total is at most the target. Counters start as zeros, and are not floats."""
    kind = _vector(_vector, _vector, _vector)
    return kind, lambda _, builder, __, args: _count_passed(builder, *args)


@intrinsic
def store_counters(typing: Context, array: Type, offset: Type, counters: Type) -> Typed:
    """Write counters at an offset of uint32 entries."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> None:
        builder.store(args[2], _address(context, builder, sig, args, _FLOATS), align=4)

    kind = types.void(array, types.uint64, _vector)
    return (kind, generate) if _holds(array, types.uint32) else None


@intrinsic
def next_uniforms(typing: Context, state: Type) -> Typed:
    """Uniforms in [0, 1) from eight xoshiro128+ generators (Blackman and Vigna, 2021)."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> Value:
        def shifted(shift: Callable[..., Value], words: Value, bits: int) -> Value:
            return shift(words, ir.Constant(_INTS, [bits] * WIDTH))

        first = builder.bitcast(args[0], _INTS.as_pointer())
        places = [builder.gep(first, [_INT(n)]) for n in range(4)]
        a, b, c, d = (builder.load(place, align=4) for place in places)
        ac, bd = builder.xor(a, c), builder.xor(b, d)
        state = (
            builder.xor(a, bd),
            builder.xor(b, ac),
            builder.xor(ac, shifted(builder.shl, b, 9)),
            builder.or_(shifted(builder.shl, bd, 11), shifted(builder.lshr, bd, 21)),
        )
        for words, place in zip(state, places, strict=True):
            builder.store(words, place, align=4)
        whole = builder.sitofp(shifted(builder.lshr, builder.add(a, d), 8), _FLOATS)
        return builder.fmul(whole, ir.Constant(_FLOATS, [2**-24] * WIDTH))

    return _vector(types.CPointer(types.uint32)), generate


def _define_operator(function: Callable[..., object], build: Callable[..., Value]) -> None:
    @intrinsic
    def apply(typing: Context, left: Type, right: Type) -> Typed:
        return _vector(_vector, _vector), lambda _, builder, __, args: build(builder, *args)

    @overload(function)
    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures
        if left == right == _vector:
            return lambda left, right: apply(left, right)


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
