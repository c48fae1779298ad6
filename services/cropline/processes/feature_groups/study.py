"""The table as the search sees it, or the subsets of a search made elsewhere."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.limits import check_limit
from cropline.methods.feature_groups.ranking import Ranking
from cropline.methods.feature_groups.samples import SearchSamples, strongest_first
from cropline.methods.feature_groups.scoring import Scorer
from cropline.methods.feature_groups.subsets import PAD, SEPARATOR
from cropline.methods.preparation.adjustments import Note
from cropline.phrases import listed_rows
from cropline.processes.common.answers import open_table
from cropline.processes.feature_groups.declaration import FeatureGroupsInputs
from cropline.processes.feature_groups.planning import SearchPlan, capped_group_size, plan_search


@dataclass(frozen=True)
class SearchStudy:
    inputs: FeatureGroupsInputs
    names: list[str]  # of the candidates
    plan: SearchPlan
    samples: SearchSamples
    aside: np.ndarray  # the rows of the hold-out
    scorer: Scorer  # on the other rows
    warnings: list[Note]

    def holdout_scorer(self) -> Scorer:
        """Trains on the searched rows, and is tested on the others."""
        return _scorer(self.inputs, self.samples, slice(None), np.where(self.aside, 0, -1))


def prepare(inputs: FeatureGroupsInputs) -> SearchStudy:
    prepared = inputs.prepare()
    assert prepared and inputs.mandatory is not None
    samples, warnings = prepared
    searched = ~(samples.holdout(inputs.seed) & inputs.holdout)
    samples = strongest_first(samples, len(inputs.mandatory), searched)
    names = samples.names[len(inputs.mandatory) :]
    aside = samples.holdout(inputs.seed) & inputs.holdout
    plan = plan_search(inputs, len(names), int((~aside).sum()))
    scorer = _scorer(inputs, samples, ~aside, samples.folds(inputs.seed, ~aside))
    return SearchStudy(inputs, names, plan, samples, aside, scorer, warnings)


def _scorer(
    inputs: FeatureGroupsInputs, samples: SearchSamples, rows: np.ndarray | slice, folds: np.ndarray
) -> Scorer:
    mandatory, candidates = np.hsplit(samples.features[rows], [len(inputs.mandatory or ())])
    return Scorer.of(
        mandatory, candidates, samples.target[rows], folds, inputs.seed, inputs.n_trees
    )


def given_ranking(inputs: FeatureGroupsInputs) -> tuple[Ranking, list[Note]]:
    assert inputs.scored_subsets
    subsets, errors = inputs.scored_columns()
    table = open_table(inputs, "scored_subsets", [subsets, errors])
    lists = table.frame[subsets]
    check_limit("max_subsets", len(lists), "Rows in 'scored_subsets'")
    name = pl.element().str.strip_chars()
    baskets = lists.cast(pl.String).fill_null("").str.split(SEPARATOR)
    baskets = baskets.list.eval(name.filter(name != "")).list.unique().list.sort()
    rmse, sizes = table.numbers([errors])[:, 0], baskets.list.len().to_numpy().astype(int)
    faults = {"names no feature": sizes == 0, "has an empty or negative 'rmse'": ~(rmse >= 0)}
    for fault, faulty in faults.items():
        if faulty.any():
            raise BadInput(
                f"'scored_subsets' {fault} in {listed_rows(np.flatnonzero(faulty))}. Correct or "
                "remove them."
            )
    if sizes.max(initial=0) < 2:
        raise BadInput(f"No row of 'scored_subsets' has two features. Join names by '{SEPARATOR}'.")
    every = baskets.explode()
    names = every.unique().sort().to_list()
    capped_group_size(inputs, len(names), sizes.max())
    members = np.full((len(sizes), sizes.max()), PAD, np.int16)
    members[np.arange(sizes.max()) < sizes[:, None]] = every.rank("dense").to_numpy() - 1
    limit = np.inf if inputs.max_rmse is None else inputs.max_rmse
    again = len(members) - baskets.n_unique()
    warning = f"Rows that repeat an earlier subset, and count each time: {again:,}."
    return Ranking.of(names, members, rmse, limit), [warning] * bool(again)
