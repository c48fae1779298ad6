"""Which search to make and how long it will take, or a refusal that says what would fit."""

from dataclasses import dataclass
from math import comb
from typing import Literal

from cropline.errors import BadInput
from cropline.limits import limits
from cropline.methods.choices import checks_choices
from cropline.methods.feature_groups import costs
from cropline.methods.feature_groups.subsets import SubsetSpace

GROUP_SIZE, MIN_SIZE, MAX_SIZE = 6, 3, 7  # the paper's
MAX_MINUTES = 120
FEWEST_SUBSETS = 16  # to tell which features matter; smaller subsets make up the number
MOST_CANDIDATES = 500
MOST_RULES_IN_A_SUBSET = 700_000  # those of up to 4 among 32 features
SearchChoice = Literal["auto", costs.SearchKind]


@checks_choices
@dataclass(frozen=True)
class SearchSettings:
    """Which subsets to try, and how to score them.

    Attributes
    ----------
    n_mandatory : How many of the first features are in every model, and in no subset.
    min_size, max_size : The fewest and the most features in a subset. By default the fewest is 3,
        or 1 where that would leave under 16 subsets.
    group_size : The features in a recommended group. By default up to 6.
    search : `exhaustive`, `surrogate` or `halving`. `auto` is exhaustive up to 20,000 subsets.
    sample_size : How many subsets a shortcut scores to learn from.
    max_minutes : A search that would take one core longer is refused.
    max_rule_size : The most features in an association rule.
    holdout : With 10 or more units, keep a fifth of them out of the search for a final test.
    n_trees : The trees in each forest.
    seed : For the folds, the trees and the sample.
    """

    n_mandatory: int = 0
    min_size: int | None = None
    max_size: int = MAX_SIZE
    group_size: int | None = None
    search: SearchChoice = "auto"
    sample_size: int = costs.SAMPLE
    max_minutes: float = MAX_MINUTES
    max_rule_size: int = 4
    holdout: bool = True
    n_trees: int = costs.TREES
    seed: int = 0


@dataclass(frozen=True)
class SearchPlan:
    space: SubsetSpace
    search: costs.SearchKind
    sample: int
    group_size: int
    subset_seconds: float  # to score one
    seconds: float  # for the whole job, on one core
    budget: float  # the seconds that it may take

    @property
    def fits(self) -> bool:
        return self.seconds <= self.budget and self.space.total <= limits().max_subsets


def plan_search(settings: SearchSettings, n_candidates: int, n_rows: int) -> SearchPlan:
    plan = _planned(settings, n_rows, n_candidates, settings.max_size, settings.search)
    if settings.min_size is not None and settings.min_size > n_candidates:
        raise BadInput(
            f"'min_size' is {settings.min_size}, but there are {n_candidates} candidates."
        )
    if not plan.fits:
        raise BadInput(_refusal(settings, n_rows, plan))
    return plan


def capped_group_size(settings: SearchSettings, n_candidates: int, largest_subset: int) -> int:
    if not 2 <= n_candidates <= MOST_CANDIDATES:
        raise BadInput(
            f"There must be 2 to {MOST_CANDIDATES} candidate features that vary, besides the "
            f"mandatory ones; there are {n_candidates:,}."
        )
    sizes = range(2, settings.max_rule_size + 1)
    if sum(comb(largest_subset, size) * 2**size for size in sizes) > MOST_RULES_IN_A_SUBSET:
        raise BadInput(
            f"A subset of {largest_subset} features holds too many rules of up to "
            f"{settings.max_rule_size} to mine. Lower 'max_rule_size'."
        )
    return min(settings.group_size or GROUP_SIZE, largest_subset, n_candidates - 1)


def _planned(
    settings: SearchSettings, n_rows: int, n_candidates: int, max_size: int, asked: SearchChoice
) -> SearchPlan:
    max_size = min(max_size, n_candidates)
    size = capped_group_size(settings, n_candidates, max_size)
    space = SubsetSpace(n_candidates, min(settings.min_size or MIN_SIZE, max_size), max_size)
    if space.total < FEWEST_SUBSETS and settings.min_size is None:
        space = SubsetSpace(n_candidates, 1, max_size)
    usual: costs.SearchKind = "exhaustive" if space.total <= costs.MOST_EXHAUSTIVE else "surrogate"
    search = usual if asked == "auto" else asked
    sample = costs.sample_size(search, space.total, settings.sample_size)
    search = "exhaustive" if sample == space.total else search
    width = settings.n_mandatory + max_size
    subset_seconds = costs.forest_seconds(max(n_rows, 1), width, costs.FOLDS, settings.n_trees)
    seconds = costs.search_seconds(search, space.total, sample, subset_seconds, settings.n_trees)
    seconds += subset_seconds * costs.comparison_forests(n_candidates, size)
    budget = min(settings.max_minutes * 60, limits().max_job_seconds)
    return SearchPlan(space, search, sample, size, subset_seconds, seconds, budget)


def _refusal(settings: SearchSettings, n_rows: int, plan: SearchPlan) -> str:
    space, cures = plan.space, _cures(settings, n_rows, plan.space)
    if space.total > limits().max_subsets:
        over = f"the limit of {limits().max_subsets:,} subsets (CROPLINE_MAX_SUBSETS)"
    elif plan.seconds > limits().max_job_seconds:
        longest = costs.duration(limits().max_job_seconds)
        over = f"the limit of {longest} (CROPLINE_MAX_JOB_SECONDS)"
    else:
        over = f"the budget of {settings.max_minutes:g} min"
        cures.append("raise 'max_minutes'")
    return (
        f"{space.n_candidates} candidates in sizes {space.min_size} to {space.max_size} make "
        f"{space.total:,} subsets. The {plan.search} search would take one core about "
        f"{costs.duration(plan.seconds)}, and is over {over}. To go on, "
        f"{', or '.join(cures) or 'use fewer rows, candidates or trees'}."
    )


def _cures(settings: SearchSettings, n_rows: int, space: SubsetSpace) -> list[str]:
    """For each way to shrink the search, the smallest step that is enough."""
    n, largest, least = space.n_candidates, space.max_size, max(space.min_size, 2)
    ways: list[list[tuple[str, int, int, SearchChoice]]] = [
        [("set search=surrogate", n, largest, "surrogate")],
        [(f"lower 'max_size' to {k}", n, k, settings.search) for k in range(least, largest)],
        [(f"keep {k} candidates", k, largest, settings.search) for k in range(least, n)],
    ]
    cures = []
    for steps in ways:
        for cure, n_candidates, max_size, search in reversed(steps):
            plan = _planned(settings, n_rows, n_candidates, max_size, search)
            if plan.fits:
                cures.append(
                    f"{cure} ({plan.space.total:,} subsets, {costs.duration(plan.seconds)})"
                )
                break
    return cures
