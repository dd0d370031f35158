"""Lets the site's API reference show the methods that fits take from functions.

Static analysis sees ``effects = method(effects.effects)`` as an attribute with no docstring.
"""

import griffe


class FunctionsAsMethods(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **kwargs: object) -> None:
        _describe_all(pkg["models"])


def _describe_all(parent: griffe.Module | griffe.Class) -> None:
    for name, member in list(parent.members.items()):
        if member.is_alias:
            continue
        if member.is_module or member.is_class:
            _describe_all(member)
        elif parent.is_class and member.is_attribute and not name.startswith("_"):
            parent.set_member(name, _described(member))


def _described(attribute: griffe.Attribute) -> griffe.Attribute | griffe.Function:
    """The method or property that a class attribute stands for, or else the attribute itself."""
    value, wrappers = attribute.value, []
    while isinstance(value, griffe.ExprCall) and value.arguments:
        wrappers.append(str(value.function))
        value = value.arguments[0]
    try:
        function = attribute.module[str(value)]
        if not function.is_function:
            return attribute
    except (KeyError, ValueError, griffe.AliasResolutionError):
        return attribute
    docstring = function.docstring and griffe.Docstring(
        function.docstring.value,
        parser=function.docstring.parser,
        parser_options=function.docstring.parser_options,
    )
    if "cached_property" in wrappers:
        return griffe.Attribute(attribute.name, annotation=function.returns, docstring=docstring)
    _, *parameters = function.parameters
    fit = griffe.Parameter("self", kind=griffe.ParameterKind.positional_or_keyword)
    return griffe.Function(
        attribute.name,
        parameters=griffe.Parameters(fit, *parameters),
        returns="Self" if "edit" in wrappers else function.returns,
        docstring=docstring,
    )
