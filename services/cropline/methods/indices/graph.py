"""Formulas as one graph, in which a step that several of them share stands once."""

import difflib
import math
from collections.abc import Collection
from dataclasses import dataclass

from cropline.errors import BadInput
from cropline.methods.indices.catalogue import BANDS, Variant, catalogue
from cropline.methods.indices.formulas import Name, Operation, parse

# Bands that no catalogue index uses, and the numbers that may differ from plot to plot.
OTHER_BANDS = {"thermal": "T"} | {role: role for role in ("value", "surface", "terrain", "mask")}
PARAMETERS = ("Ta", "Twet", "Tdry")
SYMBOLS = BANDS | OTHER_BANDS
ROLES = {name.lower(): role for role, symbol in SYMBOLS.items() for name in (role, symbol)}


@dataclass(frozen=True)
class Node:
    operation: str  # "number", "parameter", "band", or an operation of the formula language
    operands: tuple[int, ...] = ()
    value: float | str = 0.0  # the number, the parameter's name or the band's role


@dataclass(frozen=True)
class FormulaNeeds:
    """What a formula asks of its input."""

    inputs: frozenset[str] = frozenset()  # band roles and parameters
    # With every band multiplied by k, the result is multiplied by k to this power; else NaN.
    degree: float = 0.0
    srgb: bool = False

    @property
    def scale_free(self) -> bool:
        return abs(self.degree) < 1e-12

    def lacks(self, present: Collection[str]) -> list[str]:
        return sorted(self.inputs.difference(present))


class Graph:
    """The steps of all the formulas that were added, with what each step needs."""

    def __init__(self, variant: Variant = "standard") -> None:
        self.nodes: list[Node] = []  # operands come before the steps that use them
        self.needs: list[FormulaNeeds] = []
        self._known = catalogue(variant)
        self._numbered: dict[Node, int] = {}
        self._added: dict[str, tuple[int, bool]] = {}

    def add(self, formula: str) -> int:
        """The number of the node that holds the formula's value."""
        return self._expand(formula)[0]

    def needs_of(self, formula: str) -> FormulaNeeds:
        number, srgb = self._expand(formula)
        return FormulaNeeds(self.needs[number].inputs, self.needs[number].degree, srgb)

    def _expand(self, formula: str) -> tuple[int, bool]:
        """The formula's node, and whether it uses an index that is defined only on sRGB."""
        if formula not in self._added:
            stack: list[int] = []
            srgb = False
            for step in parse(formula):
                if isinstance(step, Operation):
                    operands = stack[-step.arguments :]
                    stack[-step.arguments :] = [self._operate(step.symbol, operands)]
                elif isinstance(step, Name):
                    number, named_srgb = self._name(step.text, formula)
                    stack.append(number)
                    srgb |= named_srgb
                else:
                    stack.append(self._node(Node("number", value=step), FormulaNeeds()))
            self._added[formula] = stack[0], srgb
        return self._added[formula]

    def _name(self, name: str, formula: str) -> tuple[int, bool]:
        key = name.lower()
        if role := ROLES.get(key):
            return self._node(Node("band", value=role), FormulaNeeds(frozenset([role]), 1.0)), False
        if name in PARAMETERS:
            return self._node(Node("parameter", value=name), FormulaNeeds(frozenset([name]))), False
        if index := self._known.get(key):
            number, srgb = self._expand(index.formula)
            return number, srgb or index.srgb
        close = difflib.get_close_matches(key, self._known, n=1, cutoff=0.7)
        hint = f" Did you mean {self._known[close[0]].name}?" if close else ""
        raise BadInput(
            f"The formula '{formula:.80}' uses '{name:.40}', which is neither a band "
            f"({', '.join(BANDS.values())}, T) nor an index.{hint}"
        )

    def _operate(self, symbol: str, operands: list[int]) -> int:
        last = self.nodes[operands[-1]]
        if symbol == "^" and last == Node("number", value=2.0):  # far quicker than a power
            return self._operate("*", [operands[0], operands[0]])
        inputs = frozenset().union(*(self.needs[operand].inputs for operand in operands))
        needs = FormulaNeeds(inputs, self._degree(symbol, operands))
        return self._node(Node(symbol, tuple(operands)), needs)

    def _degree(self, symbol: str, operands: list[int]) -> float:
        """The `FormulaNeeds.degree` of an operation on these nodes."""
        degrees = [self.needs[operand].degree for operand in operands]
        last = self.nodes[operands[-1]]
        match symbol:
            case "*":
                return degrees[0] + degrees[1]
            case "/":
                return degrees[0] - degrees[1]
            case "^" if last.operation == "number":
                return degrees[0] * float(last.value)
            case "sqrt" | "cbrt":
                return degrees[0] / (2 if symbol == "sqrt" else 3)
            case "+" | "-" | "min" | "max" | "abs" | "ifpos":
                # A scale changes no sign, so the test of an `ifpos` may have any degree.
                alike = set(degrees[1:] if symbol == "ifpos" else degrees)
                return alike.pop() if len(alike) == 1 and not math.isnan(degrees[0]) else math.nan
        return math.nan if any(degrees) else 0.0

    def _node(self, node: Node, needs: FormulaNeeds) -> int:
        if node not in self._numbered:
            self._numbered[node] = len(self.nodes)
            self.nodes.append(node)
            self.needs.append(needs)
        return self._numbered[node]
