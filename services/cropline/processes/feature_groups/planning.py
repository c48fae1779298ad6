"""Which search a job will make and how long it will take, or a refusal that says what would fit."""

from dataclasses import dataclass
from math import comb
from typing import TYPE_CHECKING, Literal

from cropline.errors import BadInput
from cropline.limits import limits
from cropline.methods.feature_groups import costs
from cropline.methods.feature_groups.subsets import Space

if TYPE_CHECKING:
    from cropline.processes.feature_groups.declaration import FeatureGroupsInputs

GROUP_SIZE = 6  # the paper's
FEWEST_SUBSETS = 16  # to tell which features matter; smaller subsets make up the number
MOST_CANDIDATES = 500
MOST_RULES_IN_A_SUBSET = 700_000  # those of up to 4 among 32 features
Asked = Literal["auto", costs.Search]


@dataclass(frozen=True)
class SearchPlan:
    space: Space
    search: costs.Search
    sample: int
    group_size: int
    each: float  # seconds, for one subset
    seconds: float  # for the whole job, on one core
    budget: float  # the seconds that it may take

    @property
    def fits(self) -> bool:
        return self.seconds <= self.budget and self.space.total <= limits().max_subsets


def plan_search(inputs: "FeatureGroupsInputs", n_candidates: int, n_rows: int) -> SearchPlan:
    plan = _planned(inputs, n_rows, n_candidates, inputs.max_size, inputs.search)
    if inputs.min_size > n_candidates and "min_size" in inputs.model_fields_set:
        raise BadInput(f"'min_size' is {inputs.min_size}, but there are {n_candidates} candidates.")
    if not plan.fits:
        raise BadInput(_refusal(inputs, n_rows, plan))
    return plan


def capped_group_size(inputs: "FeatureGroupsInputs", n_candidates: int, largest_subset: int) -> int:
    if not 2 <= n_candidates <= MOST_CANDIDATES:
        raise BadInput(
            f"There must be 2 to {MOST_CANDIDATES} candidate features that vary, besides the "
            f"mandatory ones; there are {n_candidates:,}."
        )
    sizes = range(2, inputs.max_rule_size + 1)
    if sum(comb(largest_subset, size) * 2**size for size in sizes) > MOST_RULES_IN_A_SUBSET:
        raise BadInput(
            f"A subset of {largest_subset} features holds too many rules of up to "
            f"{inputs.max_rule_size} to mine. Lower 'max_rule_size'."
        )
    return min(inputs.group_size or GROUP_SIZE, largest_subset, n_candidates - 1)


def _planned(
    inputs: "FeatureGroupsInputs", n_rows: int, n_candidates: int, max_size: int, asked: Asked
) -> SearchPlan:
    max_size = min(max_size, n_candidates)
    size = capped_group_size(inputs, n_candidates, max_size)
    space = Space(n_candidates, min(inputs.min_size, max_size), max_size)
    if space.total < FEWEST_SUBSETS and "min_size" not in inputs.model_fields_set:
        space = Space(n_candidates, 1, max_size)
    usual: costs.Search = "exhaustive" if space.total <= costs.MOST_EXHAUSTIVE else "surrogate"
    search = usual if asked == "auto" else asked
    sample = costs.sample_size(search, space.total, inputs.sample_size)
    search = "exhaustive" if sample == space.total else search
    width = len(inputs.mandatory or ()) + max_size
    each = costs.forest_seconds(max(n_rows, 1), width, costs.FOLDS, inputs.n_trees)
    seconds = costs.search_seconds(search, space.total, sample, each, inputs.n_trees)
    seconds += each * costs.comparison_forests(n_candidates, size)
    budget = min(inputs.max_minutes * 60, limits().max_job_seconds)
    return SearchPlan(space, search, sample, size, each, seconds, budget)


def _refusal(inputs: "FeatureGroupsInputs", n_rows: int, plan: SearchPlan) -> str:
    space, cures = plan.space, _cures(inputs, n_rows, plan.space)
    if space.total > limits().max_subsets:
        over = f"the limit of {limits().max_subsets:,} subsets (CROPLINE_MAX_SUBSETS)"
    elif plan.seconds > limits().max_job_seconds:
        longest = costs.duration(limits().max_job_seconds)
        over = f"the limit of {longest} (CROPLINE_MAX_JOB_SECONDS)"
    else:
        over = f"the budget of {inputs.max_minutes:g} min"
        cures.append("raise 'max_minutes'")
    return (
        f"{space.n_candidates} candidates in sizes {space.min_size} to {space.max_size} make "
        f"{space.total:,} subsets. The {plan.search} search would take one core about "
        f"{costs.duration(plan.seconds)}, and is over {over}. To go on, "
        f"{', or '.join(cures) or 'use fewer rows, candidates or trees'}."
    )


def _cures(inputs: "FeatureGroupsInputs", n_rows: int, space: Space) -> list[str]:
    """For each way to shrink the search, the smallest step that is enough."""
    n, largest, least = space.n_candidates, space.max_size, max(space.min_size, 2)
    ways: dict[str, list[tuple[int, int, Asked]]] = {
        "set search=surrogate": [(n, largest, "surrogate")],
        "lower 'max_size' to {1}": [(n, k, inputs.search) for k in range(least, largest)],
        "keep {0} candidates": [(k, largest, inputs.search) for k in range(least, n)],
    }
    cures = []
    for way, steps in ways.items():
        for step in reversed(steps):
            if (plan := _planned(inputs, n_rows, *step)).fits:
                size = f"{plan.space.total:,} subsets, {costs.duration(plan.seconds)}"
                cures.append(f"{way.format(*step)} ({size})")
                break
    return cures
