"""Holding the samplers' functions, and the records that they take, to their jaxtyping shapes."""

import functools
import inspect
import sys
import types
import typing

import jaxtyping
import numpy as np

hints_of = functools.cache(typing.get_type_hints)


def check(value, hint, path):
    """Raise TypeError unless each array in the value has its shape, with one size for each name."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        errors = []
        for part in parts:
            try:
                return check(value, part, path)
            except TypeError as error:
                errors.append(str(error))
        raise TypeError("; ".join(errors))
    if origin is tuple:
        parts = parts[:1] * len(value) if parts[-1] is ... else parts
        for item, part in zip(value, parts, strict=True):
            check(item, part, path)
    elif origin is dict:
        for name, item in value.items():
            check(item, parts[1], f"{path}[{name}]")
    elif isinstance(hint, type) and hint.__module__.startswith("jaxtext.samplers."):
        check_record(value, hint, path)
    elif (hint is type(None) or hasattr(hint, "dim_str")) and not isinstance(value, hint):
        raise TypeError(f"{path} is {value!r}, not {hint}")


def check_sizes(values, path):
    """A number such as num_topics fixes the axis "topics"."""
    for name, size in values.items():
        if isinstance(size, int) and (name.startswith("num_") or name == "width"):
            axis = jaxtyping.Shaped[np.ndarray, name.removeprefix("num_")]
            check(np.empty(size), axis, f"{path}.{name}")


def check_record(record, kind, path):
    if not isinstance(record, kind):
        raise TypeError(f"{path} is no {kind.__name__}")
    hints = hints_of(kind)
    check_sizes({name: getattr(record, name, None) for name in [*hints, "width"]}, path)
    for name, hint in hints.items():
        if name == "order":
            # A role model's order for the fused sweep has its own numbers of topics and blocks.
            with jaxtyping.jaxtyped("context"):
                check(record.order, hint, f"{path}.order")
        else:
            check(getattr(record, name), hint, f"{path}.{name}")


def checked(function):
    """The function, with its arguments and its result checked at each call."""

    @functools.wraps(function)
    def call(*arguments, **options):
        hints = hints_of(function)
        given = inspect.signature(function).bind(*arguments, **options).arguments
        # The data come first, as other shapes are worked out from their sizes.
        names = sorted(given.keys() & hints, key=lambda n: (n not in ("data", "layout"), n))
        with jaxtyping.jaxtyped("context"):
            check_sizes(given, function.__name__)
            for name in names:
                check(given[name], hints[name], f"{function.__name__}: {name}")
            result = function(*arguments, **options)
            check(result, hints.get("return", object), f"{function.__name__}: result")
        return result

    return call


def check_every_call(monkeypatch):
    """Put every function of the samplers, and all that they import from ops, under the check."""
    for name, module in list(sys.modules.items()):
        for key, value in list(vars(module).items()) if "jaxtext.samplers." in name else ():
            if inspect.isfunction(value) and value.__module__.startswith("jaxtext."):
                monkeypatch.setattr(module, key, checked(value))
