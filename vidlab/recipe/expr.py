"""Formulas over time. They are parsed and walked here, and never run as Python."""

from __future__ import annotations

import ast
import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from vidlab.arrays import plain, spelled
from vidlab.errors import BadValueError, about, brief

MAX_LENGTH = 2000
MAX_DEPTH = 200

VARIABLES = ("t", "frame", "frames", "seconds", "width", "height")
_CONSTANTS = {"pi": np.pi, "tau": 2 * np.pi, "e": np.e}
_UFUNCS = (
    "sin cos tan asin acos atan atan2 sinh cosh tanh arcsin arccos arctan arctan2 "
    "exp log log2 log10 sqrt abs sign floor ceil hypot pow mod radians degrees"
)
# name: (function, number of arguments, or None for two or more)
_FUNCTIONS: dict[str, tuple[Callable[..., Any], int | None]] = {
    **{name: (getattr(np, name), getattr(np, name).nin) for name in _UFUNCS.split()},
    "round": (np.rint, 1),
    "min": (lambda *values: functools.reduce(np.minimum, values), None),
    "max": (lambda *values: functools.reduce(np.maximum, values), None),
    "clip": (np.clip, 3),
    "clamp": (np.clip, 3),
    "where": (np.where, 3),
}
_OPERATORS: dict[type[ast.AST], np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}


class Expr:
    """Arithmetic on t, frame, frames, seconds, width and height, such as "5 * sin(pi * t)"."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise BadValueError(f"a formula is text, not {brief(text)}")
        self._text = text
        with about(f"formula {text[:80]!r}"):
            self._tree = _parse(text)
            self.variables: set[str] = set()
            value = self.evaluate(self._note_variable)
            if not self.variables and not np.isfinite(value):
                raise BadValueError(f"its value is {spelled(value)}, not a finite number")

    def _note_variable(self, name: str) -> float:
        self.variables.add(name)
        return 1.0

    @property
    def text(self) -> str:
        return self._text

    def evaluate(self, variable: Callable[[str], Any]) -> Any:
        with np.errstate(all="ignore"):
            return _evaluate(self._tree, variable, 0)

    def scaled(self, factor: float, x: float, y: float) -> Expr:
        """The formula that gives `factor` times this one, on a picture scaled by (x, y)."""
        tree = _DivideSizes({"width": x, "height": y}).visit(_parse(self._text))
        if factor != 1:
            tree = ast.BinOp(ast.Constant(plain(factor)), ast.Mult(), tree)
        converted = Expr(ast.unparse(tree))
        # "width / 4" and "90 * t" already follow the clip, and keep their wording.
        samples = np.random.default_rng(0).uniform(0, 12, (len(VARIABLES), 512)) ** 4 / 10
        probe = dict(zip(VARIABLES, samples, strict=True)).__getitem__
        same = np.allclose(converted.evaluate(probe), self.evaluate(probe), 1e-12, 0, True)
        return self if same else converted

    def __eq__(self, other: object) -> bool:
        return self._text == other._text if isinstance(other, Expr) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._text)

    def __repr__(self) -> str:
        return f"Expr({self._text!r})"

    def __reduce__(self) -> tuple[type[Expr], tuple[str]]:
        return Expr, (self._text,)


class _DivideSizes(ast.NodeTransformer):
    def __init__(self, divisors: dict[str, float]) -> None:
        self.divisors = divisors

    def visit_Name(self, node: ast.Name) -> ast.expr:
        divisor = self.divisors.get(node.id, 1)
        return node if divisor == 1 else ast.BinOp(node, ast.Div(), ast.Constant(plain(divisor)))


def _parse(text: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise BadValueError(f"it has {len(text)} characters; the limit is {MAX_LENGTH}")
    try:
        return ast.parse(" ".join(text.split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise BadValueError(f"it does not parse: {getattr(error, 'msg', error)}") from None


def _evaluate(node: ast.expr, variable: Callable[[str], Any], depth: int) -> Any:
    """Everything is float64, so that 9**9**9 overflows at once and truth is 0 or 1."""
    if depth > MAX_DEPTH:
        raise BadValueError(f"it is nested more than {MAX_DEPTH} deep")

    def apply(function: Callable[..., Any], *operands: ast.expr) -> Any:
        values = (_evaluate(operand, variable, depth + 1) for operand in operands)
        return np.asarray(function(*values), np.float64)

    match node:
        case ast.Constant(value=int() | float() as value):
            return np.float64(value if value < 1e308 else np.inf)
        case ast.Name(id=name) if name in VARIABLES:
            return np.asarray(variable(name), np.float64)
        case ast.Name(id=name) if name in _CONSTANTS:
            return np.float64(_CONSTANTS[name])
        case ast.Name(id=name):
            raise BadValueError(
                f"unknown name {name!r}; use {', '.join([*VARIABLES, *_CONSTANTS])}"
            )
        case ast.BinOp(op=ast.BitXor()):
            raise BadValueError("write ** for a power, not ^")
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return apply(_OPERATORS[type(op)], left, right)
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return apply(_OPERATORS[type(op)], operand)
        case ast.BoolOp(op, values):
            return apply(lambda *truths: functools.reduce(_OPERATORS[type(op)], truths), *values)
        case ast.Compare(left, ops, others) if all(type(op) in _OPERATORS for op in ops):
            return apply(functools.partial(_compare, ops), left, *others)
        case ast.IfExp(test, body, orelse):
            return apply(np.where, test, body, orelse)
        case ast.Call(ast.Name(id=name), arguments, []):
            return apply(_function(name, len(arguments)), *arguments)
    raise BadValueError(f"only arithmetic is allowed, not {type(node).__name__} syntax")


def _compare(ops: list[ast.cmpop], *values: Any) -> Any:
    pairs = zip(ops, itertools.pairwise(values), strict=True)
    return functools.reduce(np.logical_and, (_OPERATORS[type(op)](*pair) for op, pair in pairs))


def _function(name: str, given: int) -> Callable[..., Any]:
    if name not in _FUNCTIONS:
        raise BadValueError(f"unknown function {name!r}; use {', '.join(_FUNCTIONS)}")
    function, wanted = _FUNCTIONS[name]
    if given != wanted and (wanted is not None or given < 2):
        raise BadValueError(f"{name}() takes {wanted or '2 or more'} arguments, not {given}")
    return function
