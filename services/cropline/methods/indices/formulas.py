"""The formula language: numbers, names, + - * / ^ and a few functions. It is never run as code."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from cropline.errors import BadInput

MAX_LENGTH = 1000
MAX_NESTING = 32

# Each function's arguments and meaning.
FUNCTIONS = {
    "abs": ("x", "absolute value"),
    "sqrt": ("x", "square root"),
    "cbrt": ("x", "cube root"),
    "exp": ("x", "e to the power of x"),
    "log": ("x", "natural logarithm"),
    "sind": ("x", "sine of x degrees"),
    "min": ("x, y", "the smaller; takes more arguments too"),
    "max": ("x, y", "the larger; takes more arguments too"),
    "ifpos": ("x, a, b", "a where x is above 0, otherwise b"),
}

TOKEN = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[A-Za-z_]\w*|\*\*|\S")
TYPED_SIGNS = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "÷": "/"})


@dataclass(frozen=True)
class Name:
    text: str


@dataclass(frozen=True)
class Operation:
    symbol: str  # one of + - * / ^, or a function
    arguments: int


# In postfix order, so that nothing recurses on a long chain such as a + b + c + ...
Formula = tuple[float | Name | Operation, ...]


def parse(text: str) -> Formula:
    if len(text) > MAX_LENGTH:
        raise BadInput(f"A formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    return _Parser(text).whole()


class _Parser:
    """A recursive-descent parser, with one method for each level of precedence."""

    def __init__(self, text: str) -> None:
        self.text = text
        found = TOKEN.findall(text.translate(TYPED_SIGNS))
        # The tokens still to be read, with the next one last. The empty one marks the end.
        self.ahead = ["", *("^" if token == "**" else token for token in reversed(found))]
        self.steps: list[float | Name | Operation] = []
        self.nesting = 0

    def whole(self) -> Formula:
        self.sum()
        self.expect("", "an operator (+ - * / ^)")
        return tuple(self.steps)

    def sum(self) -> None:
        self.chain(("+", "-"), self.product)

    def product(self) -> None:
        self.chain(("*", "/"), self.signed)

    def chain(self, symbols: tuple[str, str], operand: Callable[[], None]) -> None:
        operand()
        while self.ahead[-1] in symbols:
            symbol = self.ahead.pop()
            operand()
            self.steps.append(Operation(symbol, 2))

    def signed(self) -> None:
        # Every way of nesting passes through here: brackets, arguments, signs and powers.
        if self.nesting > MAX_NESTING:
            raise self.error(f"it is nested more than {MAX_NESTING} deep")
        self.nesting += 1
        if self.take("-"):
            self.signed()
            self.steps += [-1.0, Operation("*", 2)]
        elif self.take("+"):
            self.signed()
        else:
            self.value()
            if self.take("^"):
                self.signed()
                self.steps.append(Operation("^", 2))
        self.nesting -= 1

    def value(self) -> None:
        token = self.ahead[-1]
        if self.take("("):
            self.sum()
            self.expect(")", "an operator or ')'")
        elif re.match(r"\.?[0-9]", token):
            if not math.isfinite(number := float(self.ahead.pop())):
                raise self.error(f"the number {token} is too large")
            self.steps.append(number)
        elif re.match(r"[A-Za-z_]", token):
            self.ahead.pop()
            if self.take("("):
                self.call(token.lower())
            else:
                self.steps.append(Name(token))
        else:
            raise self.unexpected("a number, a name or '('")

    def call(self, function: str) -> None:
        if function not in FUNCTIONS:
            raise self.error(f"'{function}' is not one of the functions {', '.join(FUNCTIONS)}")
        given = 0
        while not given or self.take(","):
            self.sum()
            given += 1
        self.expect(")", "an operator, ',' or ')'")
        names = FUNCTIONS[function][0]
        wanted = names.count(",") + 1
        if given < wanted or (given > wanted and function not in ("min", "max")):
            raise self.error(f"it should read {function}({names})")
        # max(a, b, c) becomes max(a, max(b, c)).
        self.steps += [Operation(function, wanted)] * (given - wanted + 1)

    def take(self, token: str) -> bool:
        if found := self.ahead[-1] == token:
            self.ahead.pop()
        return found

    def expect(self, token: str, wanted: str) -> None:
        if not self.take(token):
            raise self.unexpected(wanted)

    def unexpected(self, wanted: str) -> BadInput:
        found = f"'{self.ahead[-1]:.20}'" if self.ahead[-1] else "the end"
        hint = " (write decimals with a point)" if found == "','" else ""
        return self.error(f"expected {wanted} but found {found}{hint}")

    def error(self, cause: str) -> BadInput:
        return BadInput(f"The formula '{self.text:.80}' cannot be read: {cause}.")
