"""Reads an index, such as `(nir - red) / (nir + red)`, as arithmetic. Nothing of it is ever run as code.

It has only operations that IEEE 754 rounds exactly, so a pixel has the same value on any machine and at any
place in an array. Logarithms and arbitrary powers do not.
"""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from catherd.feedback import listing, quoted
from catherd.problem import Problem

MAX_CHARACTERS, MAX_DEPTH, MAX_EXPONENT = 500, 40, 16
_FUNCTIONS: dict[str, np.ufunc] = {"abs": np.abs, "max": np.maximum, "min": np.minimum, "sqrt": np.sqrt}
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
# A name in double quotes may be a number, or hold any sign.
_NAME = r'\w+|"[^"]+"'
_TOKEN = re.compile(rf"{_NUMBER}(?!\w)|{_NAME}|\*\*|\S")

Step = str | float | tuple[Callable[..., Any], int]
"""A name or a number to put on a stack, or an operation and how many values it takes from there."""


def _divide(dividend: Any, divisor: Any) -> Any:
    """Infinity would pass for a number in what follows, as in 1 / (1 / 0)."""
    quotient = np.asarray(np.divide(dividend, divisor))
    np.copyto(quotient, np.nan, where=np.equal(divisor, 0))
    return quotient


def _power(base: Any, exponent: float) -> Any:
    whole, half = divmod(abs(exponent), 1)
    result = np.sqrt(base) if half else base * 0 + 1
    for _ in range(int(whole)):
        result = result * base
    return _divide(1.0, result) if exponent < 0 else result


_SUMS: dict[str, Callable[..., Any]] = {"+": np.add, "-": np.subtract}
_PRODUCTS: dict[str, Callable[..., Any]] = {"*": np.multiply, "/": _divide}


class Index:
    def __init__(self, name: str, formula: str, known: Collection[str]) -> None:
        """`known` has the names that the formula may use."""
        self.name = name
        self.steps = _Parser(name, formula, known).steps()

    def of(self, values: Mapping[str, NDArray[np.float64]]) -> NDArray[np.float64]:
        """NaN where it divides by zero, or takes the root of a negative number."""
        with np.errstate(all="ignore"):
            return np.asarray(_evaluated(self.steps, values))


def _evaluated(steps: list[Step], values: Mapping[str, NDArray[np.float64]]) -> Any:
    stack: list[Any] = []
    for step in steps:
        if isinstance(step, tuple):
            operation, count = step
            stack[-count:] = [operation(*stack[-count:])]
        else:
            stack.append(values[step] if isinstance(step, str) else step)
    return stack.pop()


class _Parser:
    """By recursive descent: a sum of products of signed powers."""

    def __init__(self, name: str, formula: str, known: Collection[str]) -> None:
        self._name, self._known, self._depth = name, known, 0
        if len(formula) > MAX_CHARACTERS:
            raise self._fault(f"is longer than {MAX_CHARACTERS} characters")
        # The next token is the last. The empty one marks the end.
        self._tokens: list[str] = ["", *reversed(_TOKEN.findall(formula))]

    def steps(self) -> list[Step]:
        steps = self._sum()
        self._expect("", "an operator")
        if not any(isinstance(step, str) for step in steps):
            raise self._fault("uses no band")
        return steps

    def _sum(self) -> list[Step]:
        return self._chain(_SUMS, lambda: self._chain(_PRODUCTS, self._signed))

    def _chain(
        self, operators: Mapping[str, Callable[..., Any]], operand: Callable[[], list[Step]]
    ) -> list[Step]:
        steps = operand()
        while operator := self._take(*operators):
            steps += [*operand(), (operators[operator], 2)]
        return steps

    def _signed(self) -> list[Step]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._fault(f"is nested more than {MAX_DEPTH} deep")
        if sign := self._take("+", "-"):
            steps = self._signed()
            steps += [(np.negative, 1)] if sign == "-" else []
        else:
            steps = self._operand()
            steps += [self._exponent(), (_power, 2)] if self._take("**", "^") else []
        self._depth -= 1
        return steps

    def _exponent(self) -> float:
        steps = self._signed()
        with np.errstate(all="ignore"):
            value = np.nan if any(isinstance(step, str) for step in steps) else float(_evaluated(steps, {}))
        if not (abs(value) <= MAX_EXPONENT and value % 0.5 == 0):
            raise self._fault(f"has an exponent that is no multiple of 0.5 within ±{MAX_EXPONENT}")
        return value

    def _operand(self) -> list[Step]:
        if self._take("("):
            steps = self._sum()
            self._expect(")", "')'")
            return steps
        if not re.fullmatch(f"{_NUMBER}|{_NAME}", self._tokens[-1]):
            raise self._unexpected("a name or a number")
        token = self._tokens.pop()
        if re.fullmatch(_NUMBER, token):
            if token in self._known:
                remedy = f'Write "{token}", in double quotes, for the band, and {token}.0 for the number.'
                raise self._fault(f"has {token}, which is both a number and a band's name", remedy)
            return [float(token)]
        if self._take("("):
            return self._call(token)
        if (name := token.strip('"')) not in self._known:
            remedy = f"Add it to imagery.bands, or use one of {listing(self._known)}."
            raise self._fault(f"uses {quoted(name)}, which is no band, layer or earlier index", remedy)
        return [name]

    def _call(self, name: str) -> list[Step]:
        if not (function := _FUNCTIONS.get(name)):
            raise self._fault(f"calls {quoted(name)}, which is no known function")
        steps = self._sum()
        for _ in range(function.nin - 1):
            self._expect(",", "','")
            steps += self._sum()
        self._expect(")", "')'")
        return [*steps, (function, function.nin)]

    def _take(self, *tokens: str) -> str | None:
        return self._tokens.pop() if self._tokens[-1] in tokens else None

    def _expect(self, token: str, wanted: str) -> None:
        if self._take(token) is None:
            raise self._unexpected(wanted)

    def _unexpected(self, wanted: str) -> Problem:
        found = f"has {quoted(self._tokens[-1])}" if self._tokens[-1] else "ends"
        return self._fault(f"{found} where {wanted} should follow")

    def _fault(self, cause: str, remedy: str | None = None) -> Problem:
        grammar = f"Write it with names, numbers, + - * / **, parentheses and {', '.join(_FUNCTIONS)}."
        return Problem("BAD_PARAMS", f"The index {quoted(self._name)} {cause}.", remedy or grammar)
