"""The network in PyTorch. `melograph.features.melody.network` runs the same in NumPy, and explains it."""

import numba
import numpy as np
import torch
from torch import Tensor, nn

from melograph.features.melody.cues import N_CUES, N_LINKS

WIDTH = 80
MESSAGE = 16
HIDDEN = 112
MEMORY = 48
N_ROUNDS = 4
N_OUTPUTS = 3


@numba.njit
def _added_up(rows: np.ndarray, places: np.ndarray, n_places: int) -> np.ndarray:
    sums = np.zeros((n_places, MESSAGE), np.float32)
    for row in range(len(rows)):
        place = places[row]
        for column in range(MESSAGE):
            sums[place, column] += rows[row, column]
    return sums


class _Gather(torch.autograd.Function):
    """`table[places]`. PyTorch's own gradient of it is slow on a CPU."""

    @staticmethod
    def forward(context, table: Tensor, places: Tensor) -> Tensor:
        context.places = places.numpy()
        context.n_places = len(table)
        return table.index_select(0, places)

    @staticmethod
    def backward(context, gradient: Tensor) -> tuple[Tensor, None]:
        sums = _added_up(gradient.float().contiguous().numpy(), context.places, context.n_places)
        return torch.from_numpy(sums).to(gradient.dtype), None


class Round(nn.Module):
    """Each note hears from its linked notes and from its part, and revises its state."""

    def __init__(self) -> None:
        super().__init__()
        self.send = nn.Linear(WIDTH, MESSAGE)
        self.own = nn.Linear(WIDTH, HIDDEN)
        self.heard = nn.Linear((N_LINKS + 1) * MESSAGE, HIDDEN, bias=False)
        self.revise = nn.Linear(HIDDEN, WIDTH)

    def forward(self, state: Tensor, places: Tensor, part_means: Tensor) -> Tensor:
        scaled = nn.functional.layer_norm(state, (WIDTH,))
        sent = self.send(scaled)
        table = torch.cat((sent, part_means @ sent.relu(), sent.new_zeros(1, MESSAGE)))
        heard = _Gather.apply(table, places).view(len(state), -1)
        return state + self.revise((self.own(scaled) + self.heard(heard)).relu())


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.enter = nn.Linear(N_CUES, WIDTH)
        self.rounds = nn.ModuleList(Round() for _ in range(N_ROUNDS))
        self.memory = nn.LSTM(WIDTH, MEMORY, batch_first=True, bidirectional=True)
        self.recall = nn.Linear(2 * MEMORY, WIDTH)
        self.leave = nn.Linear(WIDTH, N_OUTPUTS)
        # Some cells start out slow to forget, so that a phrase is within their reach.
        with torch.no_grad():
            for bias in (self.memory.bias_ih_l0, self.memory.bias_ih_l0_reverse):
                bias[MEMORY : 2 * MEMORY] = torch.linspace(0, 4, MEMORY)
                bias[:MEMORY] = -torch.linspace(0, 3, MEMORY)

    def forward(self, cues: Tensor, links: Tensor, parts: Tensor) -> Tensor:
        """Log-odds of shape (rows * notes, N_OUTPUTS).

        `cues` has shape (rows, notes, N_CUES). `links` and `parts` count through all the rows.
        """
        n_notes = len(parts)
        members = torch.zeros(int(parts.max()) + 1, n_notes, dtype=cues.dtype)
        members[parts, torch.arange(n_notes)] = (1 / torch.bincount(parts))[parts].to(cues.dtype)
        nowhere = n_notes + len(members)
        places = torch.column_stack((torch.where(links < 0, nowhere, links), n_notes + parts)).ravel()

        state = self.enter(cues.flatten(0, 1))
        for number, exchange in enumerate(self.rounds):
            if number == N_ROUNDS // 2:
                scaled = nn.functional.layer_norm(state, (WIDTH,))
                remembered = self.memory(scaled.view(len(cues), -1, WIDTH))[0]
                state = state + self.recall(remembered.flatten(0, 1))
            state = exchange(state, places, members)
        return self.leave(nn.functional.layer_norm(state, (WIDTH,))).float()
