"""Scenes to learn from: real fields, the same recoloured, and generated benches and cabinets."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from cropline.methods.segmentation.net_inputs import ground_colour, relative_colours
from training import props
from training.camera import photographed
from training.drawing import SIDE, Layer, clouds, colour_in, log_uniform, patches, pick
from training.photographs import Photograph
from training.plants import STRESSED_TISSUES, Plants, tissue_colour

BARE, DENSE = 0.12, 0.4  # the cover of a photograph that serves as soil, and as a canopy


@dataclass(frozen=True)
class Scene:
    rgb: np.ndarray
    colours: np.ndarray  # as the net sees them
    ground: np.ndarray
    plant: np.ndarray
    weight: np.ndarray


class Painting:
    """A scene in the making. All its arrays have a last axis, of colours or of 1."""

    def __init__(
        self,
        rng: Generator,
        rgb: np.ndarray,
        plant: np.ndarray | None = None,
        weight: np.ndarray | None = None,
    ) -> None:
        self.rng, self.rgb, self.generated = rng, rgb, plant is None
        self.plant = np.zeros((SIDE, SIDE, 1), np.float32) if plant is None else plant
        self.weight = np.ones((SIDE, SIDE, 1), np.float32) if weight is None else weight

    def add(self, layer: Layer, *, is_plant: bool, shadow: bool = True) -> None:
        rng = self.rng
        colours, opacity = layer.reduced()
        texture = rng.uniform(0.02, 0.14) * clouds(rng, log_uniform(rng, 5, 40))
        texture += rng.uniform(0, 0.1 if is_plant else 0.05) * clouds(rng, log_uniform(rng, 1, 4))
        colours *= 1 + texture
        if is_plant and rng.random() < 0.3:  # wax reflects the lamp
            colours += opacity * rng.uniform(10, 60) * patches(rng, log_uniform(rng, 4, 25), 0.7)
        self.paste(colours, opacity, is_plant=is_plant, shadow=shadow)

    def paste(
        self, colours: np.ndarray, opacity: np.ndarray, *, is_plant: bool, shadow: bool
    ) -> None:
        rng = self.rng
        if shadow:
            cast = np.roll(opacity, rng.integers(-7, 8, 2), axis=(0, 1))
            cast = cv2.GaussianBlur(cast, (0, 0), log_uniform(rng, 0.8, 6))[..., None]
            self.rgb = self.rgb * (1 - rng.uniform(0.05, 0.6) * cast)
        self.rgb = self.rgb * (1 - opacity) + colours
        # A stalk that is thinner than a pixel must still be found.
        covered = np.minimum(1.2 * opacity, 1)
        self.plant = self.plant * (1 - covered) + covered * is_plant
        self.weight = np.maximum(self.weight, opacity)

    def recolour(self, where: np.ndarray, colour: np.ndarray) -> None:
        """Give some of the picture another colour, and keep its light and shade."""
        light = self.rgb.mean(axis=2, keepdims=True) + 1
        usual = (light * where).sum() / (where.sum() + 1) + 1
        self.rgb = self.rgb + where * (colour * light / usual - self.rgb)

    def stress(self, share: np.ndarray | float, tissue: str) -> None:
        soft = cv2.GaussianBlur(self.plant, (0, 0), 0.7)[..., None]
        self.recolour(share * np.minimum(1.4 * soft, 1), tissue_colour(self.rng, tissue))

    def finished(self) -> Scene:
        rgb = photographed(self.rng, self.rgb.astype(np.float32), self.generated)
        # In a larger photograph, the ground elsewhere is not quite the ground here.
        ground = ground_colour(rgb[::2, ::2]) + self.rng.normal(0, (0.2, 0.06, 0.06))
        if self.generated and self.rng.random() < 0.3:
            ground = ground_colour(rgb[:40, :40])
        ground = ground.astype(np.float32)
        colours = relative_colours(rgb, ground)
        return Scene(rgb, colours, ground, self.plant[..., 0], self.weight[..., 0])


class Scenes:
    def __init__(self, rng: Generator, photographs: list[Photograph]) -> None:
        self.rng = rng
        self.wheat = [each for each in photographs if each.is_wheat]
        self.peanut = [each for each in photographs if not each.is_wheat] or self.wheat
        self.bare = [each for each in photographs if each.cover < BARE]
        self.dense = [each for each in self.wheat if each.cover > DENSE]

    def draw(self) -> Scene:
        kinds = {
            self.wheat_field: 50,
            self.peanut_field: 8,
            self.stressed_field: 7,
            self.sown_soil: 6,
            self.tray: 8,
            self.cabinet: 10,
            self.bench: 6,
            self.closed_canopy: 5,
        }
        return pick(self.rng, kinds)().finished()

    def wheat_field(self) -> Painting:
        rng = self.rng
        scale = pick(rng, {1: 4, log_uniform(rng, 0.75, 1.4): 4, log_uniform(rng, 0.5, 4): 2})
        painting = self._view(self.wheat, scale)
        if rng.random() < 0.1:
            self._other_soil(painting)
        return painting

    def peanut_field(self) -> Painting:
        painting = self._view(self.peanut, log_uniform(self.rng, 0.4, 4))
        if self.rng.random() < 0.3:
            self._other_soil(painting)
        return painting

    def stressed_field(self) -> Painting:
        rng = self.rng
        painting = self._view(self.wheat if rng.random() < 0.5 else self.peanut, self._scale())
        share = patches(rng, log_uniform(rng, 15, 150)) if rng.random() < 0.6 else 1
        painting.stress(share, pick(rng, STRESSED_TISSUES))
        return painting

    def sown_soil(self) -> Painting:
        rng, painting = self.rng, self._soil()
        things = props.Props(rng)
        pick(rng, {things.stubble: 2, things.clutter: 2, things.grit: 1})()
        painting.add(things.layer, is_plant=False)
        self._scatter(painting, upright=False)
        return painting

    def tray(self) -> Painting:
        rng, painting = self.rng, self._soil()
        things, plants = props.Props(rng), Plants(rng)
        if rng.random() < 0.7:
            things.grit()
        centres, spacing = things.tray()
        if rng.random() < 0.3:
            things.clutter()
        painting.add(things.layer, is_plant=False)
        form, size = plants.any_form(upright=False), spacing * rng.uniform(0.15, 0.6)
        for centre in centres:
            if np.abs(centre - SIDE / 2).max() < SIDE / 2 + size and rng.random() < 0.85:
                form(centre + rng.normal(0, spacing / 12, 2), size * rng.uniform(0.5, 1.2))
        painting.add(plants.layer, is_plant=True)
        return painting

    def cabinet(self) -> Painting:
        rng = self.rng
        painting, things, plants = Painting(rng, props.backdrop(rng)), props.Props(rng), Plants(rng)
        foot, size = rng.uniform((60, 130), (SIDE - 60, SIDE)), log_uniform(rng, 30, 200)
        if rng.random() < 0.75:
            things.frame()
        if rng.random() < 0.3:
            things.strut()
        things.pot(foot, size * rng.uniform(0.2, 0.6))
        painting.add(things.layer, is_plant=False, shadow=False)
        form = plants.any_form(upright=True)
        for _ in range(rng.integers(1, 4)):
            form(foot + rng.normal(0, 3, 2), size * rng.uniform(0.6, 1))
        painting.add(plants.layer, is_plant=True, shadow=False)
        return painting

    def bench(self) -> Painting:
        rng = self.rng
        painting, things = Painting(rng, props.backdrop(rng)), props.Props(rng)
        things.clutter()
        painting.add(things.layer, is_plant=False, shadow=rng.random() < 0.3)
        if rng.random() < 0.3:
            rgb, plant, weight = self._any(self.peanut).view(rng, self._scale())
            cutting = Painting(rng, rgb, plant * weight)
            if rng.random() < 0.5:
                cutting.stress(patches(rng, 60), pick(rng, STRESSED_TISSUES))
            painting.paste(cutting.rgb * cutting.plant, cutting.plant, is_plant=True, shadow=True)
        else:
            self._scatter(painting, upright=rng.random() < 0.3)
        return painting

    def closed_canopy(self) -> Painting:
        """Leaves that hide nearly all of the soil. Half of these canopies are ripe."""
        rng = self.rng
        tissue = pick(rng, {"straw": 4, "yellow": 1, "green": 3, "glaucous": 1})
        if self.dense and tissue in STRESSED_TISSUES and rng.random() < 0.4:
            painting = self._view(self.dense, self._scale())
            painting.stress(1, tissue)
            return painting
        painting, plants = self._soil(), Plants(rng, tissue)
        painting.rgb *= rng.uniform(0.15, 0.7)
        plants.canopy()
        painting.add(plants.layer, is_plant=True)
        painting.generated = True
        return painting

    def _scatter(self, painting: Painting, upright: bool) -> None:
        rng, plants = self.rng, Plants(self.rng)
        form, size = plants.any_form(upright), log_uniform(rng, 12, 260)
        for centre in rng.uniform(0, SIDE, (rng.integers(0, 3 + int(200 // size)), 2)):
            form(centre, size * rng.uniform(0.6, 1.2))
        painting.add(plants.layer, is_plant=True, shadow=rng.random() < 0.8)

    def _soil(self) -> Painting:
        painting = self._view(self.bare, self._scale())
        if self.rng.random() < 0.6:
            self._other_soil(painting)
        painting.generated = self.rng.random() < 0.5
        return painting

    def _other_soil(self, painting: Painting) -> None:
        """Recolour the soil as peat, red earth, sand or clay."""
        rng = self.rng
        colour = colour_in(rng, (8, 48), (0.05, 0.55), (0.12, 0.75))
        painting.recolour(rng.uniform(0.5, 0.9) * (1 - painting.plant), colour)

    def _view(self, photographs: list[Photograph], scale: float) -> Painting:
        return Painting(self.rng, *self._any(photographs).view(self.rng, scale))

    def _any(self, photographs: list[Photograph]) -> Photograph:
        return photographs[self.rng.integers(len(photographs))]

    def _scale(self) -> float:
        return log_uniform(self.rng, 0.5, 2.5)
