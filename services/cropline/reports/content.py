"""What a process hands over for its report. Cheap to import: no matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Picture:
    """One figure, drawn in both formats."""

    png: bytes = field(repr=False)
    svg: bytes = field(repr=False)
    png_is_legible: bool = True  # False when no installed font has some of its letters

    def _repr_png_(self) -> bytes:
        """Notebooks show the figure through this."""
        return self.png


@dataclass(frozen=True)
class Term:
    """What a code in a table, such as the heading `cprom`, stands for."""

    name: str  # a few words, such as "Cluster prominence"
    meaning: str  # one sentence, with the unit, and what is high or good


@dataclass(frozen=True)
class Report:
    """All text is plain: the page escapes it."""

    findings: Sequence[str]  # two or three sentences that a reader can act on
    show: Sequence[str] = ()  # figure and table outputs, in order; those not made are left out
    method: Sequence[str] = ()  # paragraphs
