"""Columns of labels that people typed, such as treatments and stages."""

import re
import unicodedata

import polars as pl

from cropline.methods.preparation.ids import id_keys

ALLELES = re.compile(r"(?:([a-z])\1)+")
CODE = re.compile(r"[A-Za-z]{1,4}")


def spelling_key(label: str) -> str:
    """Equal for labels that differ only in case, a final full stop or the form of a letter."""
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def one_spelling(cells: pl.Series, *, genotypes: bool = True) -> pl.Series:
    """As text, with 'Control' and 'control.' both in their commonest spelling. Blanks are null.

    With `genotypes`, case still counts in a set such as AA, Aa and aa, and between short codes
    that are all a column holds, such as NP, Np, nP and np.
    """
    text = id_keys(cells.alias("label"))  # polars would read a name such as "^a$" as a pattern
    counts = text.drop_nulls().value_counts().sort("count", "label", descending=[True, False])
    alike: dict[str, list[str]] = {}
    for label in counts["label"]:
        alike.setdefault(spelling_key(label), []).append(label)
    if genotypes and len(alike) == 1 and all(map(CODE.fullmatch, counts["label"])):
        return text.alias(cells.name)
    usual = {
        other: spellings[0]
        for key, spellings in alike.items()
        if len(spellings) > 1 and not (genotypes and _are_genotypes(key, spellings))
        for other in spellings[1:]
    }
    return (text.replace(usual) if usual else text).alias(cells.name)


def _are_genotypes(key: str, spellings: list[str]) -> bool:
    mixed = any(not (label.islower() or label.isupper()) for label in spellings)
    return mixed and bool(ALLELES.fullmatch(key))
