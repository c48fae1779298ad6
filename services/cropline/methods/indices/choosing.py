"""Which indices a request names, and which of them a set of bands can give."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from cropline.errors import BadInput
from cropline.methods.choices import checks_choices
from cropline.methods.indices.catalogue import (
    BANDS,
    COLOUR,
    EXTRAS,
    MULTISPECTRAL,
    SHARES,
    Index,
    Variant,
    catalogue,
)
from cropline.methods.indices.graph import PARAMETERS, ROLES, FormulaNeeds, Graph
from cropline.phrases import quoted

# "unscaled" is reflectance times an unknown number; "raw" is a camera's uncalibrated counts.
Units = Literal["colour", "reflectance", "unscaled", "raw"]

LISTED = (*COLOUR, *MULTISPECTRAL, *SHARES)


@dataclass(frozen=True)
class IndexRequest:
    indices: tuple[Index, ...]
    named: frozenset[str]  # asked for one by one, so that leaving one out is an error
    variant: Variant = "standard"


@dataclass(frozen=True)
class AvailableBands:
    """The bands of an image or a table, which decide the indices that it can give."""

    roles: Collection[str]
    units: Units
    aligned: bool = True  # False for raw frames from separate lenses

    def why_unavailable(self, formula: str, variant: Variant = "standard") -> str | None:
        """Why the formula cannot be computed, to follow its name in a sentence."""
        needs = _needs(formula, variant)
        optical = needs.inputs & BANDS.keys()
        if lacking := needs.lacks([*self.roles, *PARAMETERS]):
            noun = "bands" if len(lacking) > 1 else "band"
            return f"needs the {' and '.join(lacking)} {noun}"
        if lacking := needs.lacks(self.roles):
            return "needs 'air_temperature'" if lacking[0] == "Ta" else "needs a method in 'cwsi'"
        if len(optical) > 1 and not self.aligned:
            return (
                "combines raw frames from separate lenses, which are not aligned; "
                "use a mosaic, or set 'aligned' once you have lined them up"
            )
        if needs.srgb and self.units != "colour":
            return (
                "is defined on a colour camera's values on a scale of 0 to 255, and these are not"
            )
        # A band's own counts are given for a raw frame or a single band. Beside indices, they
        # would be mistaken for reflectance.
        counts = formula in BANDS.values() and (self.units == "raw" or len(self.roles) == 1)
        if optical and self.units in ("unscaled", "raw") and not (needs.scale_free or counts):
            return (
                "depends on the reflectance scale, which is not stated; "
                "give 'scale', such as 1/32768, 1/10000 or 1/65535"
            )
        return None

    def units_of(self, formula: str, variant: Variant = "standard") -> str:
        """The units that the formula's values depend on; empty if there are none."""
        needs = _needs(formula, variant)
        return "" if needs.scale_free or needs.inputs.isdisjoint(BANDS) else self.units


def request_indices(
    names: Sequence[str], formulas: Mapping[str, str], variant: Variant = "standard"
) -> IndexRequest:
    """Catalogue indices by name, or "all", then the caller's own formulas."""
    known = catalogue(variant)
    chosen: dict[str, Index] = {}
    named = set(formulas)
    for name in filter(None, (part.strip() for text in names for part in text.split(","))):
        if name.lower() == "all":
            chosen |= {index.name: known[index.name.lower()] for index in LISTED}
        else:
            index = find_index(name, variant)
            chosen[index.name] = index
            named.add(index.name)
    for name, formula in formulas.items():
        if (name.lower() in known and known[name.lower()].title) or name.lower() in ROLES:
            raise BadInput(f"'{name}' already names an index or a band. Rename your formula.")
        if not _needs(formula, variant).inputs:
            raise BadInput(f"The formula '{name}' uses no band.")
        chosen[name] = Index(name, formula)
    return IndexRequest(tuple(chosen.values()), frozenset(named), variant)


@checks_choices
def find_index(name: str, variant: Variant = "standard") -> Index:
    """Look an index up in the catalogue.

    Parameters
    ----------
    name : Its name or one of its other names, in any case, such as "ndvi" or "a*".
    variant : "standard", or "deswaef2021" for that paper's forms of CIVE, hue and intensity.

    Returns
    -------
    The index, with its `name`, `title`, `formula` and `aliases`. An unknown name raises
    `BadInput`, which suggests similar ones.
    """
    titled = {key: index for key, index in catalogue(variant).items() if index.title}
    if index := titled.get(name.lower()):
        return index
    if close := difflib.get_close_matches(name.lower()[:40], titled):
        suggestions = list(dict.fromkeys(titled[key].name for key in close))
        hint = f"did you mean {quoted(suggestions)}?"
    else:
        hint = f"there are: {', '.join(index.name for index in (*LISTED, *EXTRAS))}."
    raise BadInput(f"There is no index '{name:.40}'; {hint} Define your own in 'formulas'.")


def choose_indices(
    wanted: IndexRequest, available: AvailableBands
) -> tuple[list[Index], dict[str, str]]:
    """The indices that can be computed, and the reason for each of the others."""
    reasons = {i.name: available.why_unavailable(i.formula, wanted.variant) for i in wanted.indices}
    possible = [index for index in wanted.indices if not reasons[index.name]]
    return possible, {name: reason for name, reason in reasons.items() if reason}


def require_named(wanted: IndexRequest, left_out: Mapping[str, str], where: str) -> None:
    """Refuse a request that asks by name for an index which had to be left out."""
    for name, reason in left_out.items():
        if name in wanted.named:
            raise BadInput(f"{name} cannot be computed for {where}: it {reason}.")


def by_reason(left_out: Mapping[str, str]) -> dict[str, list[str]]:
    """The names of the indices that were left out, grouped by the reason."""
    grouped: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        grouped.setdefault(reason, []).append(name)
    return grouped


@lru_cache(maxsize=512)
def _needs(formula: str, variant: Variant) -> FormulaNeeds:
    return Graph(variant).needs_of(formula)
