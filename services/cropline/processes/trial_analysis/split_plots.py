"""A split plot whose subplots are averaged."""

from dataclasses import replace

import numpy as np

from cropline.methods.preparation.labels import pair_codes
from cropline.methods.trials.fields import TrialColumns
from cropline.methods.trials.hidden_design import crosses
from cropline.methods.trials.subplots import without_level_effects
from cropline.processes.common.trial_headings import is_trait_heading
from cropline.processes.trial_analysis.field_book import JoinedTables
from cropline.processes.trial_analysis.questions import possible_rates, unused_labels
from cropline.processes.trial_analysis.roles import Roles


def with_subplots_levelled(
    roles: Roles, tables: JoinedTables, columns: TrialColumns
) -> tuple[Roles, np.ndarray]:
    """The roles and the traits' values. A column whose levels are in every plot is no trait."""
    trials = np.zeros(tables.rows, int)  # a code for each field and date
    for part in filter(None, (columns.environments, columns.treatments, columns.dates)):
        trials = pair_codes(trials, part.codes)
    plots = pair_codes(trials, columns.plots.codes)
    factors = {
        name: labels
        for name, labels in (*unused_labels(roles, tables), *possible_rates(roles, tables))
        if is_trait_heading(name) and crosses(plots, labels.codes)
    }
    traits = [name for name in roles.traits if name not in factors] or roles.traits
    values = tables.numbers(traits)
    for name, labels in factors.items():
        levelled = np.column_stack(
            [without_level_effects(trait, plots, labels.codes, trials) for trait in values.T]
        )
        if not np.array_equal(levelled, values, equal_nan=True):
            tables.warnings.append(
                f"Some plots lack a level of '{name}', so their means were corrected for that."
            )
        values = levelled
    return replace(roles, traits=traits, spare=roles.spare - factors.keys()), values
