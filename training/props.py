"""Generated things that are not plants: backdrops, trays, pots, frames, tape, cards and litter."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from training.drawing import SIDE, Layer, clouds, colour_in, direction, log_uniform, patches, pick

MATERIALS = {  # hue, saturation and value
    "white": ((0, 360), (0, 0.1), (0.8, 1.1)),
    "grey": ((0, 360), (0, 0.1), (0.3, 0.8)),
    "black": ((0, 360), (0, 0.25), (0.02, 0.22)),
    "slate": ((165, 230), (0.1, 0.5), (0.25, 0.7)),
    "pale green": ((80, 180), (0.04, 0.16), (0.5, 1)),
    "beige": ((25, 55), (0.1, 0.4), (0.65, 1)),
    "terracotta": ((5, 28), (0.55, 0.95), (0.45, 0.9)),
    "blue": ((190, 235), (0.5, 1), (0.4, 0.95)),
    "painted": ((165, 400), (0.4, 1), (0.4, 1)),  # not green, or no green could be trusted
}
BACKDROPS = {"white": 5, "grey": 2, "black": 2.5, "beige": 1.5, "blue": 0.7, "pale green": 1}
PLASTICS = {"black": 3, "slate": 3, "grey": 1.5, "white": 2, "terracotta": 1.5, "blue": 0.7}
FRAMES = {"black": 4, "grey": 3, "pale green": 2, "terracotta": 1.5, "white": 1, "beige": 1.5}
TAPES = {"white": 4, "beige": 2, "blue": 1, "grey": 1, "black": 1}
CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
LETTERS = list("ABCDEFGHKMPRSTabcdeghnr0123456789-")


def material(rng: Generator, shares: Mapping[str, float]) -> np.ndarray:
    return colour_in(rng, *MATERIALS[pick(rng, shares)])


def backdrop(rng: Generator) -> np.ndarray:
    """A wall, a sheet of paper or a cloth, unevenly lit."""
    light = 1 + rng.uniform(0, 0.1) * clouds(rng, rng.uniform(100, 400))
    if rng.random() < 0.4:
        light += rng.uniform(0, 0.1) * clouds(rng, log_uniform(rng, 1, 12))
    colour = material(rng, BACKDROPS)
    wall = colour * light
    if rng.random() < 0.3:  # in a fold or a corner, a cloth is darker and stronger in colour
        folds = patches(rng, log_uniform(rng, 30, 200), log_uniform(rng, 0.7, 10))
        wall *= 1 + folds * (rng.uniform(0.6, 0.95) * (colour / colour.max()) ** 1.5 - 1)
    return wall


class Props:
    """Draws things that all lie square to one another, as they do on a bench."""

    def __init__(self, rng: Generator) -> None:
        self.rng, self.layer = rng, Layer()
        angle = rng.normal(0, 0.03) if rng.random() < 0.8 else rng.uniform(0, 7)
        self.axes = direction(angle + np.array([0, np.pi / 2]))

    def box(self, centre: np.ndarray, half_sides: tuple[float, float], colour: np.ndarray) -> None:
        self.layer.polygon(centre + (CORNERS * half_sides) @ self.axes, colour)

    def bar(self, centre: np.ndarray, axis: int, half_width: float, colour: np.ndarray) -> None:
        """A bar that runs right across the scene."""
        self.box(centre, (half_width, 2 * SIDE) if axis else (2 * SIDE, half_width), colour)

    def tray(self) -> tuple[np.ndarray, float]:
        """The rims of a grid of pots. Gives the pots' centres and their spacing."""
        rng = self.rng
        spacing, colour = log_uniform(rng, 45, 300), material(rng, PLASTICS)
        steps = spacing * np.arange(-int(200 / spacing) - 1, int(200 / spacing) + 2)
        origin, rim = rng.uniform(0, SIDE, 2), spacing * rng.uniform(0.04, 0.16)
        centres = origin + np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2) @ self.axes
        is_round = rng.random() < 0.3
        for share, light in ((1, 0.7), (0.75, 1.25), (0.55, 1), (0.12, rng.uniform(0.3, 1.4))):
            if is_round:
                ring = (spacing / 2 - rim / 2) * direction(np.linspace(0, 2 * np.pi, 40))
                for centre in centres:
                    self.layer.line(centre + ring, light * colour, 2 * share * rim)
                continue
            for axis in (0, 1):
                for step in steps + spacing / 2:
                    self.bar(origin + step * self.axes[1 - axis], axis, share * rim, light * colour)
        if rng.random() < 0.4:
            tag = material(rng, TAPES)
            for centre in centres:
                self.layer.disc(centre + 0.36 * spacing * self.axes.sum(axis=0), spacing / 16, tag)
        return centres, spacing

    def frame(self) -> None:
        """The rails and walls of a cabinet, with their bolts and coloured fringes."""
        rng = self.rng
        for _ in range(rng.integers(1, 4)):
            centre, axis = rng.uniform(0, SIDE, 2), int(rng.random() < 0.7)
            half_width, colour = log_uniform(rng, 1.5, 40), material(rng, FRAMES)
            if rng.random() < 0.5:
                self.bar(centre, axis, half_width + rng.uniform(0.4, 2), self._fringe())
            self.bar(centre, axis, half_width, colour)
            for offset in rng.uniform(-half_width, half_width, rng.integers(0, 5)):
                shade = colour * rng.uniform(0.4, 1.5) + rng.uniform(0, 25)
                self.bar(centre + offset * self.axes[1 - axis], axis, half_width / 9, shade)
            for along in rng.uniform(-SIDE, SIDE, rng.integers(0, 4)):
                self.layer.disc(centre + along * self.axes[axis], half_width / 5, colour + 120)

    def strut(self) -> None:
        """A rail that runs away from the camera."""
        rng = self.rng
        ends = rng.uniform(0, SIDE, 2) + np.outer([-2, 2], SIDE * direction(rng.uniform(0, 7)))
        colour, width = material(rng, FRAMES), log_uniform(rng, 2, 40)
        self.layer.line(ends, colour, width)
        self.layer.line(
            ends + rng.normal(0, width / 4, 2), colour * rng.uniform(0.5, 1.4), width / 4
        )

    def pot(self, top: np.ndarray, size: float) -> None:
        """A pot in its carrier, seen from the side."""
        rng = self.rng
        colour = material(rng, PLASTICS)
        outline = size * np.array([[-1, 0], [1, 0], [0.75, 2], [-0.75, 2]])
        if rng.random() < 0.3:
            self.layer.line(top + outline[[0, 1, 2, 3, 0]], self._fringe(), rng.uniform(1, 2.5))
        self.layer.polygon(top + outline, colour)
        self.box(top, (1.1 * size, size / rng.uniform(6, 25)), material(rng, PLASTICS))
        for _ in range(rng.integers(0, 7)):
            centre = top + size * rng.uniform((-1, 0.3), (1, 2))
            sides = size * log_uniform(rng, 0.03, 1), size * log_uniform(rng, 0.03, 0.5)
            self.box(centre, sides, material(rng, PLASTICS))

    def clutter(self) -> None:
        things = {self.tape: 3, self.label: 2, self.markers: 2, self.card: 1.5, self.mesh: 1}
        for _ in range(self.rng.integers(0, 4)):
            pick(self.rng, things)(self.rng.uniform(0, SIDE, 2))

    def tape(self, centre: np.ndarray) -> None:
        rng = self.rng
        colour, half_width = material(rng, TAPES), log_uniform(rng, 1, 14)
        for _ in range(rng.integers(1, 4)):
            self.bar(rng.uniform(0, SIDE, 2), int(rng.integers(2)), half_width, colour)

    def label(self, centre: np.ndarray) -> None:
        rng = self.rng
        height = log_uniform(rng, 5, 30)
        self.box(centre, (2.5 * height, height), material(rng, {"white": 4, "painted": 1}))
        words, ink = "".join(rng.choice(LETTERS, 5)), material(rng, {"black": 3, "blue": 1})
        self.layer.text(words, centre + height * np.array([-2.2, 0.5]), height, ink)

    def markers(self, centre: np.ndarray) -> None:
        rng = self.rng
        colour = material(rng, {"blue": 3, "white": 2, "terracotta": 1})
        radius = log_uniform(rng, 3, 25)
        for place in (centre, *rng.uniform(0, SIDE, (rng.integers(3), 2))):
            self.layer.disc(place, radius, colour)

    def card(self, centre: np.ndarray) -> None:
        rng = self.rng
        chip, fill = log_uniform(rng, 8, 45), rng.uniform(0.36, 0.45)
        self.box(centre, (3.2 * chip, 2.2 * chip), material(rng, {"black": 3, "grey": 1}))
        for row in range(4):
            for column in range(6):
                place = centre + chip * np.array([column - 2.5, row - 1.5]) @ self.axes
                colour = material(rng, {"painted": 1} if row < 3 else {"grey": 1, "white": 1})
                self.box(place, (fill * chip, fill * chip), colour)

    def mesh(self, centre: np.ndarray) -> None:
        rng = self.rng
        spacing, colour = log_uniform(rng, 6, 50), material(rng, PLASTICS)
        half_width = spacing * rng.uniform(0.03, 0.15)
        for axis in (0, 1):
            for step in np.arange(-SIDE, SIDE, spacing):
                self.bar(centre + step * self.axes[1 - axis], axis, half_width, colour)

    def grit(self) -> None:
        """Perlite, vermiculite and bark, as in potting compost."""
        rng = self.rng
        size = log_uniform(rng, 0.8, 4)
        colours = [material(rng, {"white": 1, "beige": 2, "black": 1}) for _ in range(3)]
        for centre in rng.uniform(0, SIDE, (int(rng.uniform(100, 900) / size), 2)):
            corners = centre + rng.normal(0, size, (4, 2))
            self.layer.polygon(corners, colours[rng.integers(3)] * rng.uniform(0.6, 1))

    def stubble(self) -> None:
        """Chopped straw of an earlier crop, which is straight and blunt."""
        rng = self.rng
        colour, width = material(rng, {"beige": 1}), log_uniform(rng, 1, 5)
        for start in rng.uniform(0, SIDE, (rng.integers(3, 50), 2)):
            end = start + width * rng.uniform(3, 18) * direction(rng.uniform(0, 7))
            self.layer.line(np.array([start, end]), colour * rng.uniform(0.6, 1), width)

    def _fringe(self) -> np.ndarray:
        return colour_in(self.rng, (70, 300), (0.1, 0.45), (0.15, 0.7))
