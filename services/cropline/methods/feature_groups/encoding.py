"""A target of ordered codes, such as growth stages, as a regression sees it."""

from typing import Literal

import numpy as np

Encoding = Literal["raw", "ordinal"]


def encoded(stages: np.ndarray, encoding: Encoding) -> tuple[np.ndarray, np.ndarray]:
    """The target to fit, and the known codes. `ordinal` is a code's position among them."""
    codes, positions = np.unique(stages, return_inverse=True)
    return positions.astype(float) if encoding == "ordinal" else stages, codes


def decoded(estimates: np.ndarray, codes: np.ndarray, encoding: Encoding) -> np.ndarray:
    """Estimates on the scale of the codes."""
    return (
        np.interp(estimates, np.arange(len(codes)), codes) if encoding == "ordinal" else estimates
    )


def unit_of(target: str, encoding: Encoding) -> str:
    return f"steps between {target} codes" if encoding == "ordinal" else f"{target} units"
