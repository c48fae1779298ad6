"""Train the net that `segment` ships: `python -m training PHOTOGRAPHS OUTPUT.onnx`."""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from training.drawing import SIDE
from training.net import Net, export
from training.photographs import read_photographs
from training.scenes import Scene, Scenes

STEPS = 72_000
BATCH, CROP = 12, 96
KEPT_SCENES, STEPS_PER_SCENE = 300, 2  # drawing a scene is slow, so each gives many crops
MUON_RATE, ADAM_RATE, WEIGHT_DECAY = 0.012, 0.004, 0.02
WARM_UP = 100  # steps
PLANT_WEIGHT = torch.tensor(1.3)  # overlap gains more from a doubtful pixel than it risks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path, help="a folder with images/ and masks/")
    parser.add_argument("output", type=Path)
    parser.add_argument("--hold-out", help="leave out the names that hold this, such as a season's")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(arguments.seed)
    photographs = read_photographs(arguments.photographs)
    if arguments.hold_out:
        photographs = [each for each in photographs if arguments.hold_out not in each.name]
    rng = np.random.default_rng(arguments.seed)
    export(train(Scenes(rng, photographs), rng, arguments.steps), arguments.output)


def train(scenes: Scenes, rng: Generator, steps: int) -> Net:
    net = Net()
    matrices = [weights for weights in net.parameters() if weights.ndim == 2]
    others = [weights for weights in net.parameters() if weights.ndim != 2]
    optimisers = [
        torch.optim.Muon(matrices, MUON_RATE, WEIGHT_DECAY),
        torch.optim.Adam(others, ADAM_RATE),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda n: min((n + 1) / WARM_UP, 1 - n / steps))
        for each in optimisers
    ]
    kept = [scenes.draw() for _ in range(KEPT_SCENES)]
    began, losses = time.process_time(), []
    for step in range(1, steps + 1):
        if step % STEPS_PER_SCENE == 0:
            kept = [*kept[1:], scenes.draw()]
        colours, ground, plant, weight = batch_of(kept, rng)
        with torch.autocast("cpu", torch.bfloat16):
            logits = net(colours, ground)
        loss = loss_of(functional.pixel_shuffle(logits.float(), 2)[:, 0], plant, weight)
        loss.backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        losses.append(loss.item())
        if step % (steps // 20) == 0:
            minutes = (time.process_time() - began) / 60
            print(f"Step {step}: loss {np.mean(losses):.4f}, {minutes:.1f} CPU-minutes", flush=True)
            losses = []
    return net


def batch_of(scenes: list[Scene], rng: Generator) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Crops' colours, their scenes' grounds, and each pixel's share of plant and weight."""
    crops = []
    for index in rng.integers(len(scenes), size=BATCH):
        scene, window = scenes[index], any_window(rng)
        if not scene.plant[window].any():  # one more try, since bare ground is soon learnt
            window = any_window(rng)
        colours, plant, weight = scene.colours[window], scene.plant[window], scene.weight[window]
        if rng.random() < 0.5:
            colours, plant, weight = np.fliplr(colours), np.fliplr(plant), np.fliplr(weight)
        crops.append((colours, scene.ground, plant, weight))
    all_colours, grounds, plants, weights = (
        torch.from_numpy(np.array(each, np.float32)) for each in zip(*crops, strict=True)
    )
    return all_colours.permute(0, 3, 1, 2), grounds[..., None, None], plants, weights


def any_window(rng: Generator) -> tuple[slice, slice]:
    top, left = rng.integers(SIDE - CROP + 1, size=2)
    return slice(top, top + CROP), slice(left, left + CROP)


def loss_of(logits: Tensor, plant: Tensor, weight: Tensor) -> Tensor:
    """Cross-entropy, and each crop's Dice loss, so that seedlings count as much as canopies."""
    entropy = functional.binary_cross_entropy_with_logits(
        logits, plant, weight, pos_weight=PLANT_WEIGHT
    )
    found, true = logits.sigmoid() * weight, plant * weight
    smoothing = 100  # pixels; without it, a crop of bare ground would have no best answer
    shared, total = (found * true).sum((1, 2)), (found + true).sum((1, 2))
    return entropy + 0.5 * (1 - (2 * shared + smoothing) / (total + smoothing)).mean()


if __name__ == "__main__":
    main()
