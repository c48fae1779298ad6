"""The warnings of a finished job."""

from cropline.methods.biplot.validation import FEW_ROWS, MIN_ROWS
from cropline.methods.preparation.adjustments import Note
from cropline.phrases import quoted, with_and
from cropline.processes.local_biplot.outcome import BiplotOutcome

POOR_FIT = 0.3
NEARLY_ONE = 1 - 1e-6


def warnings(outcome: BiplotOutcome) -> list[Note]:
    study, analysis = outcome.study, outcome.analysis
    notes = list(study.notes)
    if study.inputs.include_target:
        notes.append(
            f"'{study.inputs.target}' helped to shape the map, so the clusters differ in it by "
            "construction, and their scores are not those of a prediction."
        )
    if without_arrows := [subset for subset, local in enumerate(analysis.biplots) if local is None]:
        notes.append(
            f"No arrows for {_in_words(without_arrows)}: they need 3 rows that vary in two "
            "directions."
        )
    fits = {s: local.fit for s, local in enumerate(analysis.biplots) if local}
    poor = [subset for subset, fit in fits.items() if fit is not None and fit < POOR_FIT]
    if poor and study.inputs.alignment != "orthogonal":  # whose fit also reflects the scale
        notes.append(
            f"The arrows describe the map poorly in {_in_words(poor)} (fit under {POOR_FIT}). "
            "Trust the angles between them there, but not where they point."
        )
    if copies := [name for name, r in outcome.closest_to_target(10) if abs(r) > NEARLY_ONE]:
        notes.append(
            f"{quoted(copies)} may be the target in other units. If so, put it in 'exclude'."
        )
    return [*notes, *_regression_warnings(outcome)]


def _regression_warnings(outcome: BiplotOutcome) -> list[str]:
    if outcome.regressions is None:
        return []
    scores, notes = outcome.regressions.scores, []
    if skipped := [s for s in range(len(outcome.analysis.subsets)) if s not in scores]:
        notes.append(
            f"No regression for {_in_words(skipped)}: it needs {MIN_ROWS} rows and a target that "
            "varies."
        )
    if 0 in scores and len(held_out := outcome.study.held_out) == 2:
        notes.append(
            f"The error is for an unseen '{held_out[0].column}' on an unseen "
            f"'{held_out[1].column}'. For a model that will be used only at the times in this "
            "table, leave 'time' out."
        )
    if few := [subset for subset, each in scores.items() if each.n < FEW_ROWS]:
        notes.append(
            f"Scores for {_in_words(few)} rest on under {FEW_ROWS} rows, and are unsteady."
        )
    if collinear := [s for (s, _), fit in outcome.regressions.refits.items() if not fit.reliable]:
        notes.append(
            f"In {_in_words(collinear)}, some features are combinations of others, so the linear "
            "importances are unreliable. The scores are not affected."
        )
    return notes


def _in_words(subsets: list[int]) -> str:
    numbers = [str(subset) for subset in subsets if subset]
    parts = ["all rows"] if 0 in subsets else []
    if numbers:
        parts.append(f"cluster{'s' if len(numbers) > 1 else ''} {', '.join(numbers)}")
    return with_and(parts)
