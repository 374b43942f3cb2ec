"""Four actions' costs in one vector register, for use inside kernels.

A table of costs has shape ``(groups, items, 4)``, and its group g holds actions 4g to 4g + 3.
Numba vectorises only long loops, and a loop over actions is short, so these operations are
spelled out in LLVM's portable vector instructions.
"""

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 4
_VECTOR = ir.VectorType(ir.IntType(64), LANES)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
_NUMBA_VECTOR = _Vector()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    items = builder.extract_value(table.shape, 1)
    offset = builder.add(builder.mul(arguments[1], items), arguments[2])
    return builder.gep(builder.bitcast(table.data, _VECTOR.as_pointer()), [offset])


def _load(_: Any, table: Any, group: Any, item: Any) -> Any:
    """Return ``table[group, item]``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _NUMBA_VECTOR(table, types.intp, types.intp), emit


def _store(_: Any, table: Any, group: Any, item: Any, vector: Any) -> Any:
    """Set ``table[group, item] = vector``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=8)

    return types.void(table, types.intp, types.intp, vector), emit


def _plus(_: Any, first: Any, second: Any) -> Any:
    """Return ``first + second``."""
    return _NUMBA_VECTOR(first, second), lambda _, builder, __, arguments: builder.add(*arguments)


def _minus(_: Any, first: Any, second: Any) -> Any:
    """Return ``first - second``."""
    return _NUMBA_VECTOR(first, second), lambda _, builder, __, arguments: builder.sub(*arguments)


def _zeros(_: Any) -> Any:
    """Return four zeros."""
    return _NUMBA_VECTOR(), lambda *_: _VECTOR(None)


def _least(_: Any, vector: Any) -> Any:
    """Return ``min(vector)``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR.element, [_VECTOR])
        reduce = builder.module.declare_intrinsic("llvm.vector.reduce.smin.v4i64", fnty=kind)
        return builder.call(reduce, arguments)

    return types.int64(vector), emit


load, store, plus, minus, zeros, least = map(
    intrinsic, (_load, _store, _plus, _minus, _zeros, _least)
)
