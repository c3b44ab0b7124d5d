"""`prediction/network.py` in PyTorch, for a batch of lessons."""

import numpy as np
import torch
from lessons import SIGN_LEVELS
from torch.nn import functional

from melograph.prediction.evidence import N_VALUES, OTHERS
from melograph.prediction.hearing import N_PITCHES
from melograph.prediction.network import LEAST_SHARE, LOG_SCALE, MARGIN, N_HEADS, WIDTH

# The tables, and the share of each one's cues that is dropped in training, so that no habit of the sources is relied on.
TABLES = {"facts": 0.25, "tones": 0.15}


class Model(torch.nn.Module):
    """Its parameters have the names and shapes of `Network`."""

    def __init__(self, shapes):
        super().__init__()
        for name, shape in shapes.items():
            spread = {"signs": 0.4, "heads": 0.3, "state": 0.02, "output": 0.02}.get(name, 0.1)
            spread = 0.01 if name in TABLES or name.endswith("bias") else spread
            setattr(self, name, torch.nn.Parameter(spread * torch.randn(shape)))

    def forward(self, batch):
        """The log probability of each candidate."""
        votes, cast = self._votes(batch)
        inputs = torch.cat([batch["shares"].float(), votes], dim=2)
        gauges = torch.cat([batch["gauges"].float(), cast], dim=1)
        state = torch.relu(gauges @ self.gauges + self._summed("facts", batch))
        says = state @ self.state
        first = torch.relu(inputs @ self.shares + self._summed("tones", batch) + says[:, None, :WIDTH])
        second = torch.relu(first @ self.hidden + self.hidden_bias)
        return torch.log_softmax(second @ self.output + (inputs * says[:, None, WIDTH:]).sum(dim=2), dim=1)

    def _votes(self, batch):
        n_lags = max(int(batch["n_lags"].max()), 1)
        signs = batch["signs"][:, :n_lags].float()
        units = torch.relu(signs @ (self.signs / SIGN_LEVELS) + self.sign_bias)
        attention = (units @ self.heads).transpose(1, 2)
        attention = attention.masked_fill(torch.arange(n_lags) >= batch["n_lags"][:, None, None], -np.inf)
        weights = torch.softmax(functional.pad(attention, (0, 1)), dim=2)[:, :, :-1]

        moves = batch["moves"][:, :n_lags, torch.arange(N_HEADS) % 2].transpose(1, 2).long() + MARGIN
        votes = torch.zeros(len(moves), N_HEADS, N_PITCHES + 2 * MARGIN).scatter_add(2, moves, weights)
        around = batch["candidates"][:, :OTHERS, None].long() + torch.arange(2 * MARGIN + 1)
        around = votes.gather(2, around.flatten(1)[:, None].expand(-1, N_HEADS, -1)).unflatten(
            2, (OTHERS, -1)
        )
        own = around[..., MARGIN]
        near = around @ torch.tensor([0.5, 1, 0, 1, 0.5])
        logs = [torch.log(share + LEAST_SHARE) / LOG_SCALE + 1 for share in (own, near)]
        shares = torch.stack([own, *logs], dim=3).transpose(1, 2).flatten(2)
        return functional.pad(shares, (0, 0, 0, 1)), weights.sum(dim=2)

    def _summed(self, name, batch):
        """For each row of cues, the sum of their rows of a table. A note's candidates all lose the same cues."""
        values = batch[name]
        n_cues = values.shape[-1]
        rows = (values.long() + N_VALUES * torch.arange(n_cues)).flatten(0, -2)
        kept = functional.dropout(torch.ones(len(values), n_cues), TABLES[name], self.training)
        kept = kept.repeat_interleave(len(rows) // len(values), dim=0)
        sums = functional.embedding_bag(rows, getattr(self, name), mode="sum", per_sample_weights=kept)
        return sums.unflatten(0, values.shape[:-1])
