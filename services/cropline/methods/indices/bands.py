"""How a band's stored numbers become values. Cheap to import."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Band:
    """A measured band. Its value is the stored number times `scale`, plus `offset`.

    Attributes
    ----------
    role : What the band holds, such as "blue", "green", "red", "red_edge", "nir" or "thermal".
    scale, offset : They turn a stored number into a colour from 0 to 255, a reflectance from 0 to
        1, or a temperature in °C.
    levels : 256 or 65536 if the band is stored as unsigned integers of 8 or 16 bits, and otherwise
        0. Slow steps of a formula are then computed once for each level.
    """

    role: str
    scale: float = 1.0
    offset: float = 0.0
    levels: int = 0

    @property
    def conversion(self) -> tuple[str, float]:
        """The operation, "*" or "/", and the number with which to apply the scale."""
        # Dividing by 257 is exact where multiplying by its reciprocal is not.
        divisor = 1 / self.scale
        if 1 < divisor < 1e15 and math.isclose(divisor, round(divisor), rel_tol=1e-14):
            return "/", round(divisor)
        return "*", self.scale
