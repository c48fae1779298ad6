"""When two columns have the same name."""


def name_key(name: str) -> str:
    """Two column names are the same when their keys are."""
    return name.strip().casefold()
