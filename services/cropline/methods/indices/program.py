"""From formulas to instructions for the interpreter, and running them on bands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cropline.errors import BadInput
from cropline.methods.choices import checks_choices
from cropline.methods.indices import interpreter
from cropline.methods.indices.bands import Band
from cropline.methods.indices.catalogue import Variant, catalogue
from cropline.methods.indices.graph import SYMBOLS, Graph
from cropline.methods.indices.simd import WIDTH


@dataclass(frozen=True, eq=False)
class Program:
    """Formulas that are compiled for one set of bands."""

    code: np.ndarray  # of `interpreter.INSTRUCTION`
    constants: np.ndarray
    parameters: dict[str, int]  # their places among the constants
    registers: int
    tables: np.ndarray
    lines: tuple[np.ndarray, ...]  # for each formula, the lines of the code that it needs

    def run(
        self,
        stored: np.ndarray,
        picks: np.ndarray | None = None,
        parameters: Mapping[str, float] | None = None,
    ) -> np.ndarray:
        """The formulas' values as float64 (formulas, pixels), with NaN where they are undefined.

        Parameters
        ----------
        stored : (bands, pixels). uint8, uint16, float32 and float64 are read without a copy.
        picks : The pixels to work on, by number, if not all. They are not checked.
        parameters : The numbers that formulas use by name, such as `Ta`.
        """
        if picks is not None:
            stored = interpreter.pick(interpreter.readable(stored), picks)
        out = np.empty((len(self.lines), stored.shape[1]))
        interpreter.run(
            self.code, self.memory(parameters), self.tables, interpreter.as_bytes(stored), out
        )
        return out

    def memory(self, parameters: Mapping[str, float] | None) -> np.ndarray:
        """The interpreter's memory, ready for a run. A parameter that is not given is NaN."""
        numbers = self.constants.copy()
        for name, place in self.parameters.items():
            numbers[place] = (parameters or {}).get(name, np.nan)
        return interpreter.new_memory(self.registers, numbers)

    def only(self, formula: int) -> "Program":
        """The program of just one of the formulas, which is far quicker than compiling it."""
        lines = self.lines[formula]
        return replace(self, code=self.code[lines], lines=(np.arange(lines.size),))


@checks_choices
def compute(
    indices: Sequence[str], bands: Mapping[str, np.ndarray], variant: Variant = "standard"
) -> dict[str, np.ndarray]:
    """Compute indices or formulas, as in `compute(["NDVI"], {"red": red, "nir": nir})`.

    Parameters
    ----------
    indices : Names from the catalogue, in any case, or formulas such as "NIR/RE - 1".
    bands : Arrays of one shape, by role: "blue", "green", "red", "red_edge" or "nir". Colours are
        from 0 to 255, and reflectance is from 0 to 1.
    variant : "standard", or "deswaef2021" for that paper's forms of CIVE, hue and intensity.

    Returns
    -------
    An array of float64 in the bands' shape for each entry of `indices`. It is NaN where the index
    is undefined, as at a zero denominator. A formula that cannot be read, or that needs a band
    which is not given, raises `BadInput`.

    References
    ----------
    De Swaef et al. (2021), Remote Sensing 13(1), 147, doi:10.3390/rs13010147.
    """
    known, indices = catalogue(variant), [indices] if isinstance(indices, str) else indices
    formulas = tuple(known[i.lower()].formula if i.lower() in known else i for i in indices)
    stored = np.array(list(bands.values()), np.float64)
    program = compile_formulas(formulas, tuple(Band(role) for role in bands), variant)
    values = program.run(stored.reshape(len(bands), -1))
    return dict(zip(indices, values.reshape(len(indices), *stored.shape[1:]), strict=True))


@lru_cache(maxsize=64)
@checks_choices
def compile_formulas(
    formulas: tuple[str, ...], bands: tuple[Band, ...], variant: Variant = "standard"
) -> Program:
    """Compile formulas for a set of bands, so that the steps which they share are computed once.

    Parameters
    ----------
    formulas : Such as `("NDVI", "NIR/RE - 1")`. A formula may use any index by its name.
    bands : The role and scale of each row of the array that the program will be given.
    variant : "standard", or "deswaef2021" for that paper's forms of CIVE, hue and intensity.

    Returns
    -------
    A `Program`. Its method `run` takes stored numbers as (bands, pixels), and returns float64
    values as (formulas, pixels), with NaN where a formula is undefined.
    """
    graph = Graph(variant)
    compiler = _Compiler(graph, bands)
    for formula in formulas:
        needs = graph.needs_of(formula)
        if lacking := [r for r in needs.lacks(compiler.bands) if r in SYMBOLS]:
            raise BadInput(f"'{formula:.80}' needs the {' and '.join(lacking)} band.")
        # Where a common scale cancels, it is not applied: rounding would turn the zero
        # denominators of whole numbers into tiny ones, and their quotients into huge ones.
        used = [band for band in bands if band.role in needs.inputs]
        one_scale = len({band.scale for band in used}) == 1
        cancels = needs.scale_free and one_scale and not any(band.offset for band in used)
        compiler.add_output(graph.add(formula), scaled=not cancels)
    return compiler.program()


class _Step(NamedTuple):
    name: str  # an operation, or "constant", "load", "lookup" or "result"
    operands: tuple[int, ...]  # earlier steps, by number
    detail: float | str  # a constant's value or name, or the number of a band, table or output


def _needed_for(last: int, operands_of: Sequence[tuple[int, ...]]) -> set[int]:
    """A step, and all those that it depends on."""
    needed, waiting = {last}, [last]
    while waiting:
        new = set(operands_of[waiting.pop()]) - needed
        needed |= new
        waiting += new
    return needed


class _Compiler:
    """Turns nodes of the graph into numbered steps, and those into instructions."""

    def __init__(self, graph: Graph, bands: Sequence[Band]) -> None:
        self.graph = graph
        self.bands = {band.role: band for band in bands}
        self.steps: dict[_Step, int] = {}
        self.tables: dict[tuple[int, bool], np.ndarray] = {}
        self.outputs = 0

    def add_output(self, root: int, *, scaled: bool) -> None:
        """Add the steps for a node's value. Without `scaled`, they work on the stored numbers."""
        needed, made = {root}, {}
        for number in range(root, -1, -1):
            if number in needed and not self._tabulated(number):
                needed.update(self.graph.nodes[number].operands)
        for number in sorted(needed):
            node = self.graph.nodes[number]
            if self._tabulated(number):
                made[number] = self._look_up(number, scaled)
            elif node.operation == "band":
                made[number] = self._band(str(node.value), scaled)
            elif node.operands:
                made[number] = self._step(node.operation, *(made[n] for n in node.operands))
            else:
                made[number] = self._step("constant", detail=node.value)
        self._step("result", *self._as_quotient(made[root]), detail=self.outputs)
        self.outputs += 1

    def program(self) -> Program:
        operands_of = [step.operands for step in self.steps]
        results = [number for step, number in self.steps.items() if step.name == "result"]
        needed = [_needed_for(result, operands_of) for result in results]
        # A result does its own last division, so that step is dropped unless another needs it.
        used = set[int]().union(*needed)
        self.steps = {step: number for step, number in self.steps.items() if number in used}
        constants = {n: step.detail for step, n in self.steps.items() if step.name == "constant"}
        held = self._registers()
        registers = max(held.values(), default=-1) + 1
        addresses = {n: interpreter.address_of(register) for n, register in held.items()}
        for place, number in enumerate(constants):
            addresses[number] = interpreter.address_of(registers) + place * WIDTH
        code: list[tuple[int, ...]] = []
        line_of: dict[int, int] = {}
        for (name, operands, detail), number in self.steps.items():
            if name == "constant":
                continue
            line_of[number] = len(code)
            # An instruction always has three operands. The detail follows the real ones.
            sources = [*(addresses[n] for n in operands), int(detail), 0, 0][:3]
            strides = [*(int(n not in constants) for n in operands), 0, 0, 0][:3]
            code.append((interpreter.CODES[name], addresses.get(number, 0), *sources, *strides))
        lines = tuple(np.array(sorted(line_of[n] for n in own if n in line_of)) for own in needed)
        instructions = np.array(code, interpreter.INSTRUCTION)
        numbers = np.array([np.nan if isinstance(c, str) else c for c in constants.values()], float)
        parameters = {c: n for n, c in enumerate(constants.values()) if isinstance(c, str)}
        return Program(instructions, numbers, parameters, registers, self._stacked_tables(), lines)

    def _stacked_tables(self) -> np.ndarray:
        """A row for each lookup table. A last NaN stands for whatever a table does not list."""
        levels = max(map(len, self.tables.values()), default=0)
        tables = np.full((len(self.tables), levels + 1), np.nan)
        for row, table in zip(tables, self.tables.values(), strict=True):
            row[: len(table)] = table
        return tables

    def _as_quotient(self, number: int) -> tuple[int, ...]:
        """The operands of a result: a register, and another to divide it by if there is one."""
        steps = list(self.steps)
        name, operands, _ = steps[number]
        if name == "/" and all(steps[n].name != "constant" for n in operands):
            return operands
        if name == "constant":
            return (self._step("*", number, self._step("constant", detail=1.0)),)
        return (number,)

    def _registers(self) -> dict[int, int]:
        """The register of each step that needs one. It is free again after its last use."""
        last_use = {operand: n for step, n in self.steps.items() for operand in step.operands}
        held: dict[int, int] = {}
        free, registers = list[int](), 0
        for (name, operands, _), number in self.steps.items():
            free += [held[n] for n in set(operands) if last_use[n] == number and n in held]
            if name not in ("constant", "result"):
                if not free:
                    free.append(registers)
                    registers += 1
                held[number] = free.pop()
        return held

    def _step(self, name: str, *operands: int, detail: float | str = 0) -> int:
        return self.steps.setdefault(_Step(name, operands, detail), len(self.steps))

    def _band(self, role: str, scaled: bool) -> int:
        band, step = self.bands[role], self._step("load", detail=list(self.bands).index(role))
        if scaled and band.scale != 1:
            operation, number = band.conversion
            step = self._step(operation, step, self._step("constant", detail=number))
        if scaled and band.offset:
            step = self._step("+", step, self._step("constant", detail=band.offset))
        return step

    def _tabulated(self, number: int) -> bool:
        """A slow step on one integer band is worked out once for each value of the band."""
        roles = list(self.graph.needs[number].inputs)
        slow = self.graph.nodes[number].operation in (*interpreter.LIBRARY_CALLS, "ifpos")
        band = self.bands.get(roles[0]) if len(roles) == 1 else None
        return slow and band is not None and band.levels > 0

    def _look_up(self, number: int, scaled: bool) -> int:
        (role,) = self.graph.needs[number].inputs
        if (number, scaled) not in self.tables:
            band = self.bands[role]
            direct = _Compiler(self.graph, [Band(role, band.scale, band.offset)])
            direct.add_output(number, scaled=scaled)
            every = np.arange(band.levels, dtype=np.float64)[None]
            self.tables[number, scaled] = direct.program().run(every)[0]
        table = list(self.tables).index((number, scaled))
        return self._step("lookup", self._band(role, False), detail=table)
