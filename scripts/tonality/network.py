"""The tonality network in PyTorch, for fitting. `melograph/tonality/network.py` describes it, and runs it on NumPy."""

import torch
from torch import nn
from torch.nn import functional

from melograph.tonality.layout import BLOCKS_DOWN, BLOCKS_UP, N_OUTPUTS, POOLING
from melograph.tonality.steps import CLASS_FEATURES, STEP_FEATURES

SHARED = 8  # channels that each tonic shows to the others


class Circulant(nn.Module):
    """A linear map from all 12 tonics to all 12, which depends only on the interval between them."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.inputs = inputs
        self.weight = nn.Parameter(torch.randn(12 * inputs, outputs) / (12 * inputs) ** 0.5)
        self.register_buffer(
            "intervals", (torch.arange(12)[:, None] - torch.arange(12)) % 12, persistent=False
        )

    def forward(self, x):
        whole = (
            self.weight.view(12, self.inputs, -1)[self.intervals]
            .transpose(1, 2)
            .reshape(12 * self.inputs, -1)
        )
        return (x.flatten(2) @ whole).unflatten(2, (12, -1))


class Block(nn.Module):
    def __init__(self, width, dilation, dropout):
        super().__init__()
        self.dilation = dilation
        self.dropout = dropout
        self.time = nn.Linear(3 * width, width)
        self.show = nn.Linear(width, SHARED, bias=False)
        self.others = Circulant(SHARED, width)
        self.out = nn.Linear(width, width, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(self, x):
        h = functional.layer_norm(x, x.shape[-1:])
        padded = functional.pad(h, (0, 0, 0, 0, self.dilation, self.dilation))
        around = torch.cat((padded[:, : x.shape[1]], h, padded[:, 2 * self.dilation :]), dim=-1)
        hidden = torch.relu(self.time(around) + self.others(self.show(h)))
        if self.training:  # whole channels of a piece at a time, which is cheap and suits neighbouring steps
            keep = torch.rand(len(x), 1, 1, hidden.shape[-1]) > self.dropout
            hidden = hidden * (keep / (1 - self.dropout)).to(hidden.dtype)
        return x + self.out(hidden)


class Network(nn.Module):
    def __init__(self, width, dropout):
        super().__init__()
        self.classes = Circulant(len(CLASS_FEATURES), width)
        self.general = nn.Linear(len(STEP_FEATURES), width)
        levels = lambda dilations: nn.ModuleList(  # noqa: E731
            nn.Sequential(*(Block(width, dilation, dropout) for dilation in level)) for level in dilations
        )
        self.down = levels(BLOCKS_DOWN)
        self.up = levels(BLOCKS_UP)
        self.head = nn.Linear(width, N_OUTPUTS)

    def forward(self, classes, general):
        x = self.classes(classes) + self.general(general)[:, :, None]
        finer = []
        for level, blocks in enumerate(self.down):
            if level:
                finer.append(x)
                x = x.unflatten(1, (-1, POOLING)).mean(dim=2)
            x = blocks(x)
        for blocks in self.up:
            x = blocks((finer.pop().unflatten(1, (-1, POOLING)) + x[:, :, None]).flatten(1, 2))
        return self.head(functional.layer_norm(x, x.shape[-1:]))
