"""The names, arguments and flags that users may rely on: ``python -m tests.contract.surface``.

A release's list is kept in released/, and never changes.
"""

import dataclasses
import inspect
import json
from functools import cached_property

import typer

import jaxtext as jt
import jaxtext.sklearn
from jaxtext.cli.app import app


def parameters(function):
    """Each parameter's name, kind and default, in order."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
        if p.name != "self"
    ]


def members(cls):
    """The public fields, properties and methods that are ours, by name."""
    found = {f.name: None for f in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else {}
    for name in dir(cls):
        member = inspect.getattr_static(cls, name)
        inner = getattr(member, "fget", None) or getattr(member, "func", member)
        inner = getattr(inner, "__func__", inner)
        if inspect.isfunction(inner) and inner.__module__.startswith("jaxtext"):
            is_value = isinstance(member, property | cached_property)
            found[name] = None if is_value else parameters(getattr(cls, name))
    return {name: value for name, value in found.items() if not name.startswith("_")}


def surface(**results):
    """Every public name, with its parameters if it is called. ``results`` adds classes by name."""
    public = {name: getattr(jt, name) for name in jt.__all__} | results
    public |= {f"sklearn.{n}": getattr(jaxtext.sklearn, n) for n in jaxtext.sklearn.__all__}
    found = {}
    for name, thing in public.items():
        # Results come from calls, so their constructors are not offered.
        made = name in results or name.endswith(("Fit", "Warning"))
        found[name] = None if made else parameters(thing)
        if inspect.isclass(thing):
            found |= {f"{name}.{member}": value for member, value in members(thing).items()}
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [p.name for p in command.params if p.param_type_name == "argument"]
        found[f"jaxtext {name}"] = [[argument, "POSITIONAL_ONLY", None] for argument in arguments]
        for option in (p for p in command.params if p.param_type_name == "option"):
            for flag in *option.opts, *option.secondary_opts:
                default = [["default", "KEYWORD_ONLY", str(option.default)]]
                found[f"jaxtext {name} {flag}"] = default
    return found


def as_text(found):
    return "".join(f"{name}\t{json.dumps(value)}\n" for name, value in sorted(found.items()))


if __name__ == "__main__":
    print(as_text(surface()), end="")
