"""Refit the melody network, and write its weights and manifest. This needs PyTorch.

python scripts/fit_melody POP909-Dataset Lieder StringQuartets

Each argument is a clone of that repository, or a Parquet store of it.
"""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sources
import torch
from arrangements import UNKNOWN, Example, arrange, excerpt, leading_line
from hymns import hymn
from model import Network

from melograph import models
from melograph.features.melody.cues import NO_NOTE, describe
from melograph.features.melody.texture import Notes, texture_of


class Stage(NamedTuple):
    """A run of training, over which the learning rate falls to nothing from `rate` times its greatest.

    A batch is `n_rows` rows of `row_notes` notes. `shares` are those of the pieces drawn from each source,
    where "piano" is the songs' piano parts alone, and "hymns" their tunes in four parts.
    """

    n_steps: int
    n_rows: int
    row_notes: int
    rate: float
    shares: dict[str, float]


# Short rows teach the texture quickly. Longer ones then teach a verse from an interlude.
STAGES = (
    Stage(7000, 16, 320, 1.0, {"pop": 0.38, "lieder": 0.48, "quartets": 0.06, "piano": 0.08}),
    Stage(4500, 12, 560, 0.4, {"pop": 0.44, "lieder": 0.38, "quartets": 0.04, "piano": 0.06, "hymns": 0.08}),
)
EXCERPT_SHARE = 0.4  # of the pieces, those that also give an excerpt
LONGEST_PIECE = 3000  # notes; a quartet movement is cut to this
# Rows are shuffled among those of so many pieces.
SHUFFLED_PIECES = 96
# The weights of the three outputs in the loss: tune, leading line, song.
LOSS_WEIGHTS = torch.tensor([1.0, 0.6, 0.05])
MATRIX_RATE = 0.005
OTHER_RATE = 0.003
WARM_STEPS = 50
LICENCES = {
    "pop": ("github.com/music-x-lab/POP909-Dataset", "MIT"),
    "lieder": ("github.com/OpenScore/Lieder", "CC0-1.0"),
    "quartets": ("github.com/OpenScore/StringQuartets", "CC0-1.0"),
}

Material = dict[str, list[tuple[Notes, np.ndarray]]]


def material_of(pieces: dict[str, list[sources.Piece]]) -> Material:
    """The training pieces of each source, with their leading lines."""
    notes = {name: [one.notes for one in pieces[name] if one.split == "training"] for name in pieces}
    notes["piano"] = [song.take(song.part > 0) for song in notes["lieder"]]
    rng = np.random.default_rng(0)
    notes["hymns"] = [hymn(song, rng) for song in notes["lieder"][::2]]
    return {name: [(one, leading_line(one)) for one in notes[name]] for name in notes}


def examples(material: Material, stage: Stage, rng: np.random.Generator) -> Iterator[Example]:
    """`SHUFFLED_PIECES` pieces, each newly arranged."""
    for source in rng.choice(list(stage.shares), SHUFFLED_PIECES, p=list(stage.shares.values())):
        notes, leads = material[source][rng.integers(len(material[source]))]
        if source == "quartets" and len(leads) > LONGEST_PIECE:
            start = rng.integers(len(leads) - LONGEST_PIECE)
            kept = np.argsort(notes.onset)[start : start + LONGEST_PIECE]
            notes = notes.take(kept)
            leads = leads[kept]
        example = arrange(source, notes, leads, rng)
        yield example
        if rng.random() < EXCERPT_SHARE:
            yield excerpt(example, rng)


def rows_of(material: Material, stage: Stage, rng: np.random.Generator) -> list[torch.Tensor]:
    """Cues, links, parts and targets of pieces laid end to end and cut into rows. Links count within a row."""
    described = []
    n_notes = 0
    n_parts = 0
    for notes, targets in examples(material, stage, rng):
        texture = texture_of(notes)
        cues, links = describe(texture, 0, len(targets))
        links = np.where(links == NO_NOTE, NO_NOTE, links + n_notes)
        others = (links, texture.part + n_parts, targets[texture.order])
        described.append((torch.from_numpy(cues).bfloat16(), *map(torch.from_numpy, others)))
        n_notes += len(targets)
        n_parts += len(texture.part_traits)

    n_rows = n_notes // stage.row_notes
    cues, links, parts, targets = (
        torch.cat(column)[: n_rows * stage.row_notes].unflatten(0, (n_rows, stage.row_notes))
        for column in zip(*described, strict=True)
    )
    row = torch.arange(n_rows)
    links = links - stage.row_notes * row[:, None, None]
    links[(links < 0) | (links >= stage.row_notes)] = NO_NOTE
    return [cues, links, parts + n_parts * row[:, None], targets]


def batches(material: Material, stage: Stage, rng: np.random.Generator) -> Iterator[tuple[torch.Tensor, ...]]:
    """The network's three arguments and its targets, without end."""
    first_notes = stage.row_notes * torch.arange(stage.n_rows)[:, None, None]
    while True:
        columns = rows_of(material, stage, rng)
        shuffled = torch.from_numpy(rng.permutation(len(columns[0])))
        for chosen in shuffled.split(stage.n_rows)[: len(shuffled) // stage.n_rows]:
            cues, links, parts, targets = (column.index_select(0, chosen) for column in columns)
            links = torch.where(links == NO_NOTE, NO_NOTE, links + first_notes).flatten(0, 1)
            yield cues.float(), links, parts.ravel().unique(return_inverse=True)[1], targets.flatten(0, 1)


def fit(network: Network, material: Material, stage: Stage, seed: int, output: Path) -> None:
    """Train with Muon on the inner matrices and Adam on the rest, saving on the way."""
    n_steps = stage.n_steps
    named = dict(network.named_parameters())
    matrices = [name for name in named if named[name].ndim == 2 and not name.startswith("leave")]
    optimisers = [
        torch.optim.Muon(
            [named[name] for name in matrices], MATRIX_RATE, 0.03, ns_steps=4, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.AdamW([named[name] for name in named if name not in matrices], OTHER_RATE, fused=True),
    ]

    def pace(step: int) -> float:
        return stage.rate * min((step + 1) / WARM_STEPS, 1 - step / n_steps)

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimiser, pace) for optimiser in optimisers]
    losses = []
    stream = batches(material, stage, np.random.default_rng(seed))
    for step in range(1, n_steps + 1):
        *arguments, targets = next(stream)
        # Half precision is faster where the processor has it, and 15 times slower where it is emulated.
        with torch.autocast("cpu", torch.bfloat16, torch.cpu.get_capabilities().get("avx512_bf16", False)):
            odds = network(*arguments)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            odds, targets.clamp(min=0).float(), (targets != UNKNOWN).float(), reduction="none"
        ).mean(0)
        network.zero_grad()
        (loss @ LOSS_WEIGHTS).backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        losses.append(loss.detach().numpy())
        if step % max(n_steps // 20, 1) == 0 or step == n_steps:
            print(
                f"step {step}, {time.process_time():.0f} s, losses {np.mean(losses, 0).round(4)}", flush=True
            )
            losses.clear()
            weights = {name: value.numpy().astype(np.float16) for name, value in network.state_dict().items()}
            np.savez_compressed(output, **weights)


def manifest_of(pieces: dict[str, list[sources.Piece]]) -> dict:
    """Where the weights come from. Songs of POP909 are left out by number, and the others by composer."""
    listed = []
    for name, (repository, licence) in LICENCES.items():
        left_out = {
            split: sorted({sources.group_of(one.name) for one in pieces[name] if one.split == split})
            for split in ("validation", "test")
        }
        n_pieces = sum(one.split == "training" for one in pieces[name])
        listed.append({"source": repository, "licence": licence, "pieces": n_pieces, "left_out": left_out})
    return {"weights": "melody.npz", "script": "scripts/fit_melody", "sources": listed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in LICENCES:
        parser.add_argument(name, type=Path)
    parser.add_argument("--first-stage", type=int, default=0, help="go on from the weights in the output")
    parser.add_argument("--output", type=Path, default=Path(models.__file__).with_name("melody.npz"))
    options = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(0)
    pieces = {name: sources.pieces_of(name, sources.read(name, getattr(options, name))) for name in LICENCES}
    material = material_of(pieces)
    network = Network()
    for number in range(options.first_stage, len(STAGES)):
        if number > 0:
            with np.load(options.output) as stored:
                network.load_state_dict({name: torch.from_numpy(stored[name]) for name in stored.files})
        fit(network, material, STAGES[number], number, options.output)
    manifest = json.dumps(manifest_of(pieces), indent=1, ensure_ascii=False)
    options.output.with_suffix(".manifest.json").write_text(manifest + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
