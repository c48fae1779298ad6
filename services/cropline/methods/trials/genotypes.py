"""The names of a trial's genotypes: their spellings, the checks, and those to leave out."""

import numpy as np
import polars as pl

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.methods.preparation.ids import id_keys
from cropline.methods.preparation.labels import Labels, commonest_names, match_labels
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import quoted

CHECK_MARKS = ["1", "true", "yes", "y", "x", "check", "control", "c"]


def with_one_spelling(table: PreparedTable, genotypes: Labels, answer: str | None) -> Labels:
    """Merge names that differ only in a space or a hyphen, or ask if there is no `answer`.

    A mark between two numbers counts, since 1-12 and 11-2 are different lines.
    """
    names = genotypes.name_series
    keys = names.str.replace_all(r"[\s_-]+", "-").str.replace_all(r"(\p{L})-", "$1")
    if keys.n_unique() == len(keys) or answer == "keep":
        return genotypes
    if answer is None:
        spellings = pl.DataFrame({"name": names, "key": keys})
        alike = spellings.filter(keys.is_duplicated()).sort("key")["name"].to_list()
        answers = {"merge": "They are the same", "keep": "They are different"}
        choices = [Choice(words, {"genotype_spelling": key}) for key, words in answers.items()]
        raise AmbiguousInput(
            f"Some genotypes differ only in a space or a hyphen: {quoted(alike)}. Set "
            "genotype_spelling=merge if they are the same, or keep if they are different.",
            Question("genotype_spelling", choices),
        )
    return table.respelt(genotypes, commonest_names(genotypes, keys))


def genotype_codes(role: str, given: list[str], genotypes: Labels) -> list[int]:
    """The codes of the genotypes that the input `role` names. A name may be a list with commas."""
    codes = {name: code for code, name in enumerate(genotypes.names)}
    typed = [name for text in given for name in ([text] if text in codes else text.split(","))]
    names = match_labels(id_keys(pl.Series(typed, dtype=pl.String)), genotypes.names)
    if unknown := [text for text, name in zip(typed, names, strict=True) if name is None]:
        raise BadInput(
            f"'{role}' names {quoted(unknown)}, which no plot has. The genotypes are "
            f"{quoted(genotypes.names)}."
        )
    return [codes[name] for name in names]


def without_genotypes(genotypes: Labels, unwanted: list[str]) -> Labels:
    """With a blank in every row of the unwanted ones."""
    codes = genotype_codes("exclude_genotypes", unwanted, genotypes)
    return genotypes.renamed(genotypes.name_series.scatter(codes, None), sort=False)


def marked_checks(marks: Labels, column: str, genotypes: Labels) -> list[int]:
    """The codes of the genotypes that have a plot marked as a check."""
    is_marked = marks.texts().str.to_lowercase().is_in(CHECK_MARKS).fill_null(False).to_numpy()
    codes = genotypes.codes[is_marked & ~genotypes.blank]
    if not len(codes):
        raise BadInput(f"'checks': '{column}' marks no plot with 1, yes or check.")
    return list(np.unique(codes).tolist())
