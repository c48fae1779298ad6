"""The articles that several processes follow."""

CANOPY_PAPER = (
    "Gupta, Kaur and Kaur (2022). Inferring agronomical insights for wheat canopy using "
    "image-based curve fit K-means segmentation algorithm and statistical analysis. "
    "Article 1875013."
)
GROWTH_PAPER = (
    "Ma, Wu, Shen, Duan and Liu (2021). ML-LME: a plant growth situation analysis model using the "
    "hierarchical effect of fractal dimension. Mathematics 9(12), 1322. doi:10.3390/math9121322."
)
PHENOLOGY_PAPER = "Azpiroz, Quartulli and Olaizola (2023), Applied Sciences 13(19), 10987."
