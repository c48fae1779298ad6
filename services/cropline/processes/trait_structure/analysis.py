"""From the table to every number of the analysis."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import BadInput, quoted
from cropline.methods.columns import is_constant
from cropline.methods.preparation.no_data import without_likely_codes
from cropline.methods.structure.adequacy import Adequacy, adequacy
from cropline.methods.structure.correlation import correlate, pearson
from cropline.methods.structure.effects import rank_indicators
from cropline.methods.structure.factors import MAX_ROUNDS, Factors, factor_analysis
from cropline.methods.structure.linkage import Tree, agglomerate, trait_distances
from cropline.methods.structure.names import LINKAGES, Linkage
from cropline.processes.trait_structure.declaration import TraitStructureInputs, check_size
from cropline.processes.trait_structure.treatments import read_trial
from cropline.progress import Progress, within


@dataclass(frozen=True)
class Analysis:
    names: list[str]
    rows: int
    dropped_rows: int
    constant: list[str]
    r: np.ndarray
    p_values: np.ndarray
    trees: dict[Linkage, Tree]  # the chosen linkage first
    clusters: dict[Linkage, np.ndarray]
    adequacy: Adequacy | None
    factors: Factors | None
    control: str | None
    indicators: pl.DataFrame | None
    warnings: list[str]

    @property
    def kept(self) -> list[str]:
        """The traits of the factor analysis."""
        return [self.names[index] for index in self.adequacy.kept] if self.adequacy else []

    @property
    def redundant(self) -> list[str]:
        kept = set(self.kept)
        return [name for name in self.names if name not in kept] if kept else []


def analyse(inputs: TraitStructureInputs, progress: Progress) -> Analysis:
    roles = [column for name in ("treatment", "plant") if (column := inputs.role(name))]
    given = inputs.dataset.load([*inputs.traits(), *roles])
    given, warnings = without_likely_codes(given, inputs.traits())
    frame, names, constant = _usable(given, inputs.traits(), warnings)
    values = np.column_stack([frame[name].to_numpy() for name in names]).astype(float)
    control, indicators = _rank(inputs, frame, names, values, warnings)
    r, p_values = correlate(values, inputs.correlation, within(progress, 0, 0.3))
    linear = r if inputs.correlation == "pearson" else pearson(values)
    distances = trait_distances(linear, len(values), absolute=inputs.absolute)
    trees = {
        name: agglomerate(distances, name) for name in dict.fromkeys([inputs.linkage, *LINKAGES])
    }
    fit, factors = _factor(inputs, names, values, warnings, within(progress, 0.4, 0.6))
    return Analysis(
        names,
        frame.height,
        given.height - frame.height,
        constant,
        r,
        p_values,
        trees,
        {name: tree.clusters(inputs.n_clusters) for name, tree in trees.items()},
        fit,
        factors,
        control,
        indicators,
        warnings,
    )


def _usable(
    given: pl.DataFrame, traits: list[str], warnings: list[str]
) -> tuple[pl.DataFrame, list[str], list[str]]:
    """The complete rows, the traits that vary in them, and those that do not."""
    # A column with no values would take every row with it.
    present = [name for name in traits if given[name].null_count() < given.height]
    frame = given.drop_nulls(pl.selectors.by_name(present))
    why = ""
    if frame.height < given.height:
        worst = max(present, key=lambda name: given[name].null_count())
        why = (
            f"{given.height - frame.height:,} of {given.height:,} rows have a missing value and "
            f"were left out; '{worst}' lacks the most ({given[worst].null_count():,})."
        )
        warnings.append(why)
    check_size(frame.height, len(present), why)
    names = [name for name in present if not is_constant(frame[name].to_numpy().astype(float))]
    if constant := [name for name in traits if name not in names]:
        warnings.append(why := f"Constant or empty, and left out: {quoted(constant)}.")
    check_size(frame.height, len(names), why)
    return frame, names, constant


def _rank(
    inputs: TraitStructureInputs,
    frame: pl.DataFrame,
    names: list[str],
    values: np.ndarray,
    warnings: list[str],
) -> tuple[str | None, pl.DataFrame | None]:
    treatment, plant = inputs.role("treatment"), inputs.role("plant")
    if not treatment:
        return None, None
    try:
        trial = read_trial(
            values, frame[treatment], frame[plant] if plant else None, inputs.control
        )
    except BadInput as error:
        if inputs.insists_on_ranking:
            raise
        warnings.append(f"The traits were not ranked by '{treatment}'. {error}")
        return None, None
    warnings += trial.warnings
    treated = {name: plants for name, plants in trial.plants.items() if name != trial.control}
    return trial.control, rank_indicators(
        names, trial.plants[trial.control], treated, inputs.correction
    )


def _factor(
    inputs: TraitStructureInputs,
    names: list[str],
    values: np.ndarray,
    warnings: list[str],
    progress: Progress,
) -> tuple[Adequacy | None, Factors | None]:
    skipped = "KMO, Bartlett's test and the factor analysis were skipped"
    if len(values) <= len(names):
        warnings.append(
            f"{skipped}: they need more rows ({len(values):,}) than traits ({len(names):,})."
        )
        return None, None
    if (fit := adequacy(values)) is None:
        warnings.append(f"{skipped}: every trait is a linear copy of '{names[0]}'.")
        return None, None
    factors = factor_analysis(
        fit.correlation,
        fit.explained,
        inputs.n_factors,
        inputs.extraction,
        inputs.rotation,
        progress,
    )
    if not fit.suitable:
        warnings.append(
            f"The traits share too little for reliable factors: KMO is {fit.kmo:.2f} (0.5 is "
            f"needed) and Bartlett's p is {fit.p_value:.2g} (under 0.05 is needed)."
        )
    if (inputs.n_factors or 0) > len(fit.kept):
        warnings.append(
            f"Only {len(fit.kept)} traits are independent, so there are as many factors."
        )
    cure = "Try another 'n_factors', or the 'extraction' 'pca'."
    if not factors.converged:
        warnings.append(f"The factors had not settled after {MAX_ROUNDS:,} rounds. {cure}")
    over = [names[fit.kept[i]] for i in np.flatnonzero(factors.communalities >= 1)]
    if over and inputs.extraction != "pca":
        warnings.append(
            f"The factors explain all the variance, or more, of {quoted(over)} (a Heywood case), "
            f"as happens among traits that nearly repeat one another. {cure}"
        )
    return fit, factors
