"""Functions of a fit's values, as methods of the fit."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import update_wrapper
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
ValueT = TypeVar("ValueT")


def method(
    function: Callable[Concatenate[ValueT, P], T], value: str = "_topics"
) -> Callable[Concatenate[Any, P], T]:
    """A method with a function's docstring and arguments, but for the first: the fit's value."""

    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return function(getattr(self, value), *args, **kwargs)

    return _described(call, function, inspect.signature(function))


def edit(
    function: Callable[Concatenate[ValueT, P], object],
    value: str = "_topics",
    field: str = "_curation",
) -> Callable[Concatenate[T, P], T]:
    """The same, for a function that gives a field of a new fit."""

    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return replace(self, **{field: function(getattr(self, value), *args, **kwargs)})

    return _described(call, function, inspect.signature(function).replace(return_annotation=Self))


def _described(call: Any, function: Callable[..., object], signature: inspect.Signature) -> Any:
    first, *rest = signature.parameters.values()
    own = first.replace(name="self", annotation=first.empty)
    call.__signature__ = signature.replace(parameters=[own, *rest])
    return update_wrapper(call, function)
