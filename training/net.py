"""A small U-Net in which nothing runs at the picture's full resolution."""

from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTHS = (16, 24, 40, 64)  # channels at a half, a quarter, an eighth and a sixteenth of the size


class Convolution(nn.Module):
    """With batch normalisation. The weights are a matrix, which the Muon optimiser needs."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.shape = outputs, inputs, size, size
        self.stride, self.padding = stride, (size - 1) // 2
        self.matrix = nn.Parameter(nn.init.kaiming_uniform_(torch.empty(self.shape)).flatten(1))
        self.normalise = nn.BatchNorm2d(outputs)

    def forward(self, values: Tensor) -> Tensor:
        weights = self.matrix.view(self.shape)
        return self.normalise(functional.conv2d(values, weights, None, self.stride, self.padding))


def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(Convolution(inputs, outputs, size, stride), nn.ReLU())


class Net(nn.Module):
    """Gives the logits of the four pixels of each 2 x 2 block as four channels."""

    def __init__(self) -> None:
        super().__init__()
        first, last = WIDTHS[0], WIDTHS[-1]
        self.stem = Convolution(3, first, size=4, stride=2)
        # The ground's own colour tells a green soil from a canopy that hides the soil.
        self.ground = nn.Conv2d(3, first, 1)
        self.first = layer(first, first)
        self.down = nn.ModuleList(
            nn.Sequential(layer(wide, wider, stride=2), layer(wider, wider))
            for wide, wider in pairwise(WIDTHS)
        )
        self.bottom = layer(last, last)
        self.narrow = nn.ModuleList(
            Convolution(wider, wide, size=1) for wide, wider in pairwise(WIDTHS)
        )
        self.up = nn.ModuleList(layer(wide, wide) for wide in WIDTHS[:-1])
        self.head = nn.Conv2d(first, 4, 1)

    def forward(self, colours: Tensor, ground: Tensor) -> Tensor:
        stem = functional.relu(self.stem(colours) + self.ground(ground))
        levels = [self.first(stem)]
        for down in self.down:
            levels.append(down(levels[-1]))
        values = levels.pop()
        values = values + self.bottom(values)
        for narrow, up in zip(reversed(self.narrow), reversed(self.up), strict=True):
            values = up(functional.interpolate(narrow(values), scale_factor=2) + levels.pop())
        return self.head(values + stem)


def export(net: Net, path: Path) -> None:
    """As ONNX, for any size that is a multiple of 16."""
    # OpenCV cannot spread one value over a layer, so it is given the ground for every block.
    example = torch.zeros(1, 3, 64, 64), torch.zeros(1, 3, 32, 32)
    torch.onnx.export(
        net.eval(),
        example,
        path,
        input_names=["colours", "ground"],
        output_names=["logits"],
        dynamic_axes={
            "colours": {2: "rows", 3: "columns"},
            "ground": {2: "half_rows", 3: "half_columns"},
        },
        opset_version=17,
        dynamo=False,
    )
