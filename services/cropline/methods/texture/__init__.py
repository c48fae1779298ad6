"""Texture traits of a canopy, from its grey-level co-occurrence matrix (GLCM).

`canopy_counts` counts the pairs of grey levels within a plant's mask, and `texture_traits` turns
the counts into the 23 traits of Gupta et al. (2022). For an array that is already cut into levels,
`cooccurrence` gives the counts.
"""

ENTRY_POINTS = ("canopy.canopy_counts", "cooccurrence.cooccurrence", "traits.texture_traits")
