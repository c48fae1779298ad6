"""Find the few features that the best-predicting subsets have in common.

Take a table's rows with `training_samples`, and give them with `SearchSettings` to
`prepare_search`. `score_every_subset` then ranks the subsets by the error of extremely randomised
trees, or `rank_scored_subsets` ranks those of a search made elsewhere. `select_groups` picks two
groups and their core from the ranking, and `feature_graph` shows which features work together. The
method is that of Azpiroz, Quartulli and Olaizola (2023), Applied Sciences 13(19), 10987.
"""

ENTRY_POINTS = (
    "samples.training_samples",
    "planning.SearchSettings",
    "study.prepare_search",
    "study.score_every_subset",
    "scored_subsets.rank_scored_subsets",
    "groups.select_groups",
    "graphs.feature_graph",
)
