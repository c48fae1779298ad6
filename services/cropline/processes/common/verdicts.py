"""What every process says, before all else, of a model that does not beat the plain mean."""


def not_recommended(subject: str, target: str, error: str, plain_mean_error: str) -> str:
    """`subject` begins the sentence, and the errors come with their units."""
    return (
        f"{subject} does not predict {target} clearly better than its plain mean does (a held-out "
        f"error of {error}, against {plain_mean_error}), so it is not recommended."
    )


def stored_without_skill(target: str) -> str:
    return (
        f"In validation, this model did not predict {target} clearly better than its plain mean, "
        "so do not rely on these estimates."
    )
