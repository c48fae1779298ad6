"""Where each flight lies from the outlines, given how it lies from its neighbours in time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from cropline.progress import Progress, each

if TYPE_CHECKING:
    from cropline.methods.plots.cross_correlation import Spectra

NEIGHBOURS = 3  # earlier flights that each is tried against; a crop soon looks different
# In the pictures' pixels, which measure 5 cm unless the images' own are coarser:
NOISE = 1  # growth and shadows move a match this far
LOOSE = 3  # a shift that is less sure than this is flagged
EDGE = 8  # the width on either side of an outline by which its fit is judged
EQUAL_FIT, NEARLY_EQUAL_FIT = 0.02, 0.15  # as shares of the best

Status = Literal["reference", "in_place", "moved", "given", "featureless", "doubtful"]
Pictures = Sequence[np.ndarray]  # a flight's view of each area, in which plants are high


@dataclass(frozen=True)
class Shift:
    status: Status
    metres: tuple[float, float] | None = None  # east and north, by which the outlines are moved
    error_m: float | None = None
    correlation: float | None = None  # the weakest on the way to the reference
    is_doubtful: bool = False
    has_alternative: bool = False  # the outlines fit a flight far from this reference as well


@dataclass(frozen=True)
class _Link:
    """Where a flight lies from another, in metres east and north."""

    metres: np.ndarray
    error_m: float = 0.0
    correlation: float = 1.0

    def then(self, other: "_Link") -> "_Link":
        error = float(np.hypot(self.error_m, other.error_m))
        return _Link(self.metres + other.metres, error, min(self.correlation, other.correlation))


Links = list[dict[int, _Link]]  # for each flight, the flights that it was matched with


def find_shifts(
    pictures: Sequence[Pictures | None],
    outlines: Pictures,
    pixel_m: float,
    given: Sequence[tuple[float, float] | None],
    reference: int | None,
    progress: Progress,
) -> list[Shift]:
    """The shift of every flight.

    Parameters
    ----------
    pictures : For each flight in order of time, the same areas of ground, with north up. None
        for a flight that shows nothing to match.
    outlines : For each area, where it lies inside a plot's outline.
    pixel_m : The size of their pixels.
    given : For each flight, its shift east and north in metres, if that is known.
    reference : The flight that the outlines sit on; by default the one that they fit best.
    """
    links = _match_neighbours(pictures, pixel_m, progress)
    alternatives: list[int] = []
    if reference is None:
        free = [n for n, picture in enumerate(pictures) if picture and given[n] is None]
        reference, alternatives = _best_fitting(free, links, pictures, outlines, pixel_m)
    anchors = [(n, shift) for n, shift in enumerate(given) if shift is not None]
    if reference is not None and given[reference] is None:
        anchors.insert(0, (reference, (0.0, 0.0)))
    found: dict[int, _Link] = {}
    for flight, shift in anchors:
        found = _reached(links, flight, _Link(np.array(shift))) | found
    shifts = []
    for flight, picture in enumerate(pictures):
        if given[flight] is not None:
            shifts.append(Shift("given", given[flight]))
        elif flight == reference:
            shifts.append(Shift("reference", (0.0, 0.0), has_alternative=bool(alternatives)))
        elif link := found.get(flight):
            east, north = link.metres.round(3).tolist()
            has_moved = np.hypot(east, north) > NOISE * pixel_m
            shifts.append(
                Shift(
                    "moved" if has_moved else "in_place",
                    (east, north) if has_moved else (0.0, 0.0),
                    error_m=round(link.error_m, 3),
                    correlation=round(link.correlation, 2),
                    is_doubtful=link.error_m > LOOSE * pixel_m,
                )
            )
        else:
            shifts.append(Shift("doubtful", is_doubtful=True) if picture else Shift("featureless"))
    return shifts


def _match_neighbours(
    pictures: Sequence[Pictures | None], pixel_m: float, progress: Progress
) -> Links:
    from cropline.methods.plots import cross_correlation

    links: Links = [{} for _ in pictures]
    recent: list[tuple[int, list[Spectra]]] = []
    for (flight, areas), _ in each(list(enumerate(pictures)), progress):
        if not areas:
            continue
        own = [cross_correlation.spectra(area) for area in areas]
        for earlier, theirs in recent:
            if earlier in _reached(links, flight):
                continue
            if found := cross_correlation.match(theirs, own):
                metres, error = found.shift * (pixel_m, -pixel_m), found.error * pixel_m
                links[earlier][flight] = _Link(metres, error, found.correlation)
                links[flight][earlier] = _Link(-metres, error, found.correlation)
        recent = [(flight, own), *recent[: NEIGHBOURS - 1]]
    return links


def _reached(links: Links, start: int, at: _Link | None = None) -> dict[int, _Link]:
    """Where each flight that is linked to `start` lies, if `start` lies `at`."""
    found, pending = {start: at or _Link(np.zeros(2))}, [start]
    while pending:
        flight = pending.pop()
        for other in links[flight].keys() - found.keys():
            found[other] = found[flight].then(links[flight][other])
            pending.append(other)
    return found


def _best_fitting(
    candidates: Sequence[int],
    links: Links,
    pictures: Sequence[Pictures | None],
    outlines: Pictures,
    pixel_m: float,
) -> tuple[int | None, list[int]]:
    """The flight in whose place the outlines fit best, and any far from it that do about as well.

    Each is judged on the whole season's pictures, or the date with the greenest crop would win.
    """
    if not candidates:
        return None, []
    linked = max((_reached(links, flight) for flight in candidates), key=len)
    places = {flight: link.metres / (pixel_m, -pixel_m) for flight, link in linked.items()}
    edges = [_edges(inside) for inside in outlines]
    if len(linked) == 1:  # no two flights match, so each has only its own picture
        alone = {
            n: _edge_contrasts(pictures[n] or (), edges, np.zeros((1, 2)))[0] for n in candidates
        }
        return max(alone, key=lambda flight: alone[flight]), []
    flights = [flight for flight in candidates if flight in places]
    offsets = np.array([places[flight] for flight in flights])
    fits = np.sum(
        [_edge_contrasts(pictures[n] or (), edges, at - offsets) for n, at in places.items()],
        axis=0,
    )
    # Of flights that fit equally well, the one from which the others need moving least.
    equal = np.flatnonzero(fits >= (1 - EQUAL_FIT) * fits.max())
    gaps = np.linalg.norm(offsets[:, None] - np.array(list(places.values())), axis=2)
    chosen = min(equal.tolist(), key=lambda n: round(float(gaps[n].sum()) / 2))
    apart = np.linalg.norm(offsets - offsets[chosen], axis=1) > 2 * LOOSE
    alternatives = np.flatnonzero(apart & (fits >= (1 - NEARLY_EQUAL_FIT) * fits[chosen]))
    return flights[chosen], [flights[n] for n in alternatives]


def _edges(inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points near the outlines, and weights that are positive within them and negative without."""
    import cv2

    weights = inside - cv2.GaussianBlur(inside.astype(np.float32), (0, 0), EDGE)
    points = np.argwhere(np.abs(weights) > 0.05)[::3]
    return points, weights[*points.T]


def _edge_contrasts(
    areas: Pictures, edges: Sequence[tuple[np.ndarray, np.ndarray]], moves: np.ndarray
) -> np.ndarray:
    """How much a flight changes across the outlines, for each move of them in (columns, rows).

    Alleys may be soil or grass, so the plots may be the greener side or the paler one.
    """
    from scipy import ndimage

    known = np.concatenate([area[np.isfinite(area)] for area in areas])
    contrasts = np.zeros(len(moves))
    for area, (points, weights) in zip(areas, edges, strict=True):
        standard = np.nan_to_num((area - known.mean()) / (known.std() + 1e-6))
        for n, move in enumerate(moves):
            contrasts[n] += weights @ ndimage.map_coordinates(
                standard, (points + move[::-1]).T, order=1
            )
    return np.abs(contrasts)
