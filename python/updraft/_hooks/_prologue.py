"""Puts an offer at the start of a function that is written in Python, by changing its code.

A wrapper would be missed by names that were imported earlier and by `__array_function__`, and its
frame would be blamed for the function's warnings. The function's own source is therefore compiled
again, on its own lines, inside a few more statements.
"""

import ast
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any

from . import Replacement, UnrecognisedError

# The original's statements take the place of `pass`. `conclude` is not written in Python, so that
# no KeyboardInterrupt can come before it.
_TEMPLATE = """
_updraft_is_large = {test}
try:
    if _updraft_is_large:
        _updraft_result = _updraft_offer_{name}({arguments})
        if _updraft_result is not None:
            return _updraft_result
    pass
finally:
    if _updraft_is_large:
        _updraft_conclude()
"""


class DeclinedError(Exception):
    """The original is to run."""


def require(condition: object) -> None:
    if not condition:
        raise DeclinedError


class _Function:
    """Lets a function's code be replaced as an attribute is. Its module gets the names that the new
    code uses, and keeps them for calls that are still under way."""

    def __init__(self, function: FunctionType, names: Mapping[str, object]) -> None:
        vars(self).update(function=function, names=names, __code__=function.__code__)

    def __setattr__(self, name: str, value: object) -> None:
        own = vars(self)
        own["function"].__globals__.update(own["names"])
        setattr(own["function"], name, value)
        own[name] = value


def with_prologues(
    hooks: Mapping[Callable[..., Any], Callable[..., object]],
    test: Callable[[str], str],
    names: Mapping[str, object],
) -> Iterator[Replacement]:
    """Offers each function to its hook whenever the expression `test(first parameter)` holds.

    A hook takes the original function and those of its parameters that it knows, and is passed over
    unless the rest have their defaults. It returns the result, or raises `DeclinedError`. `names`
    has `_updraft_conclude`, which ends each such call, and what the test needs.
    """
    lines_of = functools.cache(_read_lines)
    for public, hook in hooks.items():
        function: FunctionType = inspect.unwrap(public)
        code = function.__code__
        if "_updraft_is_large" in code.co_varnames:
            raise UnrecognisedError("an earlier import of the package has hooked it")
        parameters = _parameters(code)
        prologue = _TEMPLATE.format(
            test=test(parameters[0]), name=code.co_name, arguments=", ".join(parameters)
        )
        offer = {f"_updraft_offer_{code.co_name}": _offer(function, hook)}
        yield Replacement(
            _Function(function, {**names, **offer}),
            "__code__",
            _compile_within(prologue, code, lines_of(code.co_filename)),
        )


def _parameters(code: CodeType) -> tuple[str, ...]:
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


def _offer(function: FunctionType, hook: Callable[..., object]) -> Callable[..., object]:
    original = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    original.__kwdefaults__ = function.__kwdefaults__
    parameters, known = _parameters(function.__code__), _parameters(hook.__code__)[1:]
    positional = reversed(parameters[: function.__code__.co_argcount])
    defaults = dict(zip(positional, reversed(function.__defaults__ or ()), strict=False))
    defaults.update(function.__kwdefaults__ or {})
    needed = known[: len(known) - len(hook.__defaults__ or ())]
    if not set(needed) <= set(parameters) <= {*known, *defaults}:
        raise UnrecognisedError(f"{function.__name__} takes ({', '.join(parameters)})")
    others = [name for name in parameters if name not in known]

    def offer(*values: object) -> object:
        given = dict(zip(parameters, values, strict=True))
        try:
            require(all(given.pop(name) is defaults[name] for name in others))
            return hook(original, **given)
        except DeclinedError:
            return None

    return offer


def _read_lines(path: str) -> list[str]:
    with open(path, encoding="utf-8") as file:
        return file.readlines()


def _compile_within(prologue: str, code: CodeType, lines: list[str]) -> CodeType:
    first = code.co_firstlineno - 1
    end = max(line for _, _, line in code.co_lines() if line is not None)
    while end < len(lines) and lines[end][0] in " \n":
        end += 1
    module = ast.parse("\n" * first + "".join(lines[first:end]))
    definition = module.body[0]
    if not isinstance(definition, ast.FunctionDef) or code.co_freevars:
        raise UnrecognisedError(f"{code.co_name} is not a plain function")
    # The prologue has to be on one line, which is that of `def`.
    test, attempt = ast.parse(prologue).body
    for node in (*ast.walk(test), *ast.walk(attempt)):
        vars(node).update(lineno=definition.lineno, end_lineno=definition.lineno)
        vars(node).update(col_offset=0, end_col_offset=0)
    assert isinstance(attempt, ast.Try)
    start = 0 if ast.get_docstring(definition, clean=False) is None else 1
    attempt.body[-1:] = definition.body[start:]
    definition.body[start:] = [test, attempt]
    compiled = compile(module, code.co_filename, "exec", dont_inherit=True)
    (new,) = (each for each in compiled.co_consts if isinstance(each, CodeType))
    if _parameters(new) != _parameters(code) or not set(code.co_names) <= set(new.co_names):
        raise UnrecognisedError(f"the source of {code.co_name} has changed since it was imported")
    return new
