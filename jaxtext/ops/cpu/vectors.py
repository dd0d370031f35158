"""Eight float32 numbers as one numba value. LLVM maps it to whatever the processor has.

That is one register of AVX2 or AVX-512, or two of ARM's NEON. Loads and stores take a contiguous
array or a pointer, with a flat offset, and check nothing.
"""

import itertools
import math
import operator
from collections.abc import Callable
from functools import wraps
from typing import Any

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
Writer = Callable[..., Value | None]
Typed = tuple[Signature, Writer] | None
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


def padded(values: np.ndarray) -> np.ndarray:
    """In float32, with zeros that fill the last axis up to whole vectors."""
    size = values.shape[-1]
    result = np.zeros((*values.shape[:-1], size + -size % WIDTH), np.float32)
    result[..., :size] = values
    return result


def _first_entry(context: BaseContext, builder: IRBuilder, kind: Type, value: Value) -> Value:
    """An array as a pointer, and any other value as it is."""
    is_array = isinstance(kind, types.Array)
    return context.make_array(kind)(context, builder, value).data if is_array else value


def _holds(array: Type, *dtypes: Type) -> bool:
    return array.dtype in dtypes and getattr(array, "layout", "C") == "C"


def _instruction(result: Type, *kinds: Type | set[Type]) -> Callable[[Writer], Any]:
    """Make a numba intrinsic of a function that takes an IR builder and then the LLVM values.

    A set stands for an array or a pointer with one of those types of entry. It comes as a pointer.
    """

    def decorate(write: Writer) -> Any:
        def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> Any:
            pairs = zip(sig.args, args, strict=True)
            return write(builder, *(_first_entry(context, builder, *pair) for pair in pairs))

        @wraps(write)
        def typed(typing: Context, *given: Type) -> Typed:
            pairs = list(zip(kinds, given, strict=True))
            if any(isinstance(kind, set) and not _holds(own, *kind) for kind, own in pairs):
                return None
            return result(*(own if isinstance(k, set) else k for k, own in pairs)), generate

        return intrinsic(typed)

    return decorate


def _address(builder: IRBuilder, entries: Value, offset: Value, to: ir.Type) -> Value:
    return builder.bitcast(builder.gep(entries, [offset]), to.as_pointer())


@intrinsic
def at(typing: Context, array: Type, offset: Type) -> Typed:
    """A pointer to an entry. It does not keep the array alive."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> Value:
        return builder.gep(_first_entry(context, builder, array, args[0]), [args[1]])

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


def _repeated(builder: IRBuilder, scalar: Value) -> Value:
    """A vector with the scalar in every place."""
    zeros = ir.Constant(ir.VectorType(scalar.type, WIDTH), None)
    first = builder.insert_element(zeros, scalar, _INT(0))
    return builder.shuffle_vector(first, zeros, ir.Constant(_INTS, None))


def _count_passed(builder: IRBuilder, counters: Value, totals: Value, target: Value) -> Value:
    """Add 1 where a total is at most the target. Counters start as zeros, and are not floats."""
    passed = builder.zext(builder.fcmp_ordered("<=", totals, target), _INTS)
    return builder.bitcast(builder.add(builder.bitcast(counters, _INTS), passed), _FLOATS)


def _store(builder: IRBuilder, array: Value, offset: Value, value: Value) -> None:
    """Write a vector at an offset: floats to float32 entries, or counters to uint32 ones."""
    builder.store(value, _address(builder, array, offset, _FLOATS), align=4)


repeat = _instruction(_vector, types.float32)(_repeated)
count_passed = _instruction(_vector, _vector, _vector, _vector)(_count_passed)
store = _instruction(types.void, {types.float32}, types.uint64, _vector)(_store)
store_counters = _instruction(types.void, {types.uint32}, types.uint64, _vector)(_store)


@_instruction(_vector, {types.float32, types.int32, types.uint16, types.uint8}, types.uint64)
def load(builder: IRBuilder, array: Value, offset: Value) -> Value:
    """The vector at an offset of float32 entries, or of counts."""
    if not isinstance(entry := array.type.pointee, ir.IntType):
        return builder.load(_address(builder, array, offset, _FLOATS), align=4)
    address = _address(builder, array, offset, ir.VectorType(entry, WIDTH))
    return builder.sitofp(builder.zext(builder.load(address, align=1), _INTS), _FLOATS)


@_instruction(types.uint64, {types.int32}, types.uint64, types.int32)
def matches(builder: IRBuilder, array: Value, offset: Value, value: Value) -> Value:
    """A bit for each place of an int32 vector that holds the value."""
    ints = builder.load(_address(builder, array, offset, _INTS), align=4)
    equal = builder.icmp_signed("==", ints, _repeated(builder, value))
    return builder.zext(builder.bitcast(equal, _BITS), ir.IntType(64))


@_instruction(types.void, {types.int32}, types.uint64, types.int32, types.int32)
def move_count(builder: IRBuilder, array: Value, offset: Value, old: Value, new: Value) -> None:
    """Move a count between two places, which may lie outside this vector.

    Its address is known before the places are, so later loads need not wait for it.
    """
    address, places = _address(builder, array, offset, _INTS), ir.Constant(_INTS, [*range(WIDTH)])
    lost, won = (builder.icmp_signed("==", places, _repeated(builder, x)) for x in (old, new))
    change = builder.sub(builder.zext(won, _INTS), builder.zext(lost, _INTS))
    builder.store(builder.add(builder.load(address, align=4), change), address, align=4)


@_instruction(_vector, types.uint64, _vector, _vector)
def where(builder: IRBuilder, bits: Value, chosen: Value, other: Value) -> Value:
    """``chosen`` in the places whose bit is set, and ``other`` elsewhere."""
    return builder.select(builder.bitcast(builder.trunc(bits, _BITS), _MASK), chosen, other)


@_instruction(types.uint64, types.uint64)
def lowest_bit(builder: IRBuilder, bits: Value) -> Value:
    """The place of the lowest set bit; 64 if there is none."""
    return builder.cttz(bits, _FALSE)


@_instruction(_vector, {types.int32}, types.uint64, {types.float32})
def gather(builder: IRBuilder, indices: Value, offset: Value, array: Value) -> Value:
    """A float32 array's entries at a vector of int32 indices."""
    first, result = builder.gep(indices, [offset]), ir.Constant(_FLOATS, None)
    for place in map(_INT, range(WIDTH)):
        index = builder.zext(builder.load(builder.gep(first, [place])), ir.IntType(64))
        result = builder.insert_element(result, builder.load(builder.gep(array, [index])), place)
    return result


@_instruction(types.float32, _vector)
def total(builder: IRBuilder, sums: Value) -> Value:
    """The sum of a vector's entries."""
    for distance in (4, 2, 1):
        partners = ir.Constant(_INTS, [place ^ distance for place in range(WIDTH)])
        sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
    return builder.extract_element(sums, _INT(0))


@_instruction(types.void, {types.float32, types.int32}, types.uint64)
def prefetch(builder: IRBuilder, array: Value, offset: Value) -> None:
    """Start bringing an entry into the cache. Any offset is harmless."""
    address = _address(builder, array, offset, ir.IntType(8))
    kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, _INT(0), _INT(3), _INT(1)])


@_instruction(types.uint64, _vector, types.float32)
def pick(builder: IRBuilder, weights: Value, uniform: Value) -> Value:
    """The place that a uniform in [0, 1) selects from a vector of weights, never a zero one."""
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


@_instruction(_vector, {types.float32}, _vector)
def pick_each(builder: IRBuilder, weights: Value, uniforms: Value) -> Value:
    """As ``pick``, for eight vectors in a row and their uniforms. The places come as counters."""
    first = builder.bitcast(weights, _FLOATS.as_pointer())
    rows = [builder.load(builder.gep(first, [_INT(n)]), align=4) for n in range(WIDTH)]
    # Transpose, by swapping ever smaller corners.
    for size in (4, 2, 1):
        low = [WIDTH + place - size if place & size else place for place in range(WIDTH)]
        orders = ir.Constant(_INTS, low), ir.Constant(_INTS, [place + size for place in low])
        for n in (n for n in range(WIDTH) if not n & size):
            pair = rows[n], rows[n + size]
            rows[n], rows[n + size] = (builder.shuffle_vector(*pair, order) for order in orders)
    *running, last = itertools.accumulate(rows, builder.fadd)
    target, passed = builder.fmul(last, uniforms), ir.Constant(_FLOATS, None)
    for totals in running:
        passed = _count_passed(builder, passed, totals, target)
    return passed


@_instruction(_vector, {types.uint32})
def next_uniforms(builder: IRBuilder, generators: Value) -> Value:
    """Uniforms in [0, 1) from eight xoshiro128+ generators (Blackman and Vigna, 2021)."""

    def shifted(shift: Callable[..., Value], words: Value, bits: int) -> Value:
        return shift(words, ir.Constant(_INTS, [bits] * WIDTH))

    first = builder.bitcast(generators, _INTS.as_pointer())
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


def _define_operator(function: Callable[..., object], build: Callable[..., Value]) -> None:
    apply = _instruction(_vector, _vector, _vector)(lambda builder, a, b: build(builder, a, b))

    @overload(function)
    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures
        if left == right == _vector:
            return lambda left, right: apply(left, right)


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
