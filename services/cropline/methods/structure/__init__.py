"""Which traits measure the same thing, and which show a treatment best.

`correlate` relates every pair of traits. For factors, call `adequacy` and pass its result to
`factor_analysis`. For clusters, pass Pearson's correlations to `trait_distances`, and those to
`agglomerate`. `rank_indicators` compares treatments with a control. All but that ranking follow
Gupta, Kaur and Kaur (2022). Inferring agronomical insights for wheat canopy using image-based
curve fit K-means segmentation algorithm and statistical analysis. Article 1875013.
"""

ENTRY_POINTS = (
    "correlation.correlate",
    "adequacy.adequacy",
    "factors.factor_analysis",
    "linkage.trait_distances",
    "linkage.agglomerate",
    "effects.rank_indicators",
)
