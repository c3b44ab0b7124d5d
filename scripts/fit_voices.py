"""Refit `models/voices.npz`, the network that says which note follows which in a voice. Needs PyTorch.

python scripts/fit_voices.py QUARTETS LIEDER [STEPS]

QUARTETS and LIEDER are OpenScore's StringQuartets and Lieder, as folders or as stored corpora.
The shipped weights were fitted on the .mxl files of the quartets.
"""

import sys
import time

import numpy as np
import polars as pl
import torch
from fitting import Optimiser, save
from torch import nn

import melograph as mg
from melograph._util.arrays import changes, positions_of, row_keys
from melograph.features.voices.cues import OCTAVE, WIDEST_LEAP, Cues, cues_of
from melograph.features.voices.network import LARGEST_SCORE
from melograph.features.voices.texture import Texture

SEED = 0
STEPS = 3600
RATE = 0.006
NOTES_A_STEP = 1800
ROUNDS = 6
NOTE_WIDTH = 48
LINK_WIDTH = 32
HIDDEN_WIDTH = 96
# Haydn's quartets test the model, and Mozart's validate it.
LEFT_OUT = "Haydn|Mozart"
# These write as the eighteenth century did, which the corpus is short of, so they are drawn more often.
CLASSICAL = "Arriaga|Beethoven|Boccherini|Cherubini|Hoffmeister|Saint-Georges|Schubert|Mendelssohn"
CLASSICAL_WEIGHT = 3
EXCERPT_NOTES = (300, 900)
# The shares of the kinds of excerpt; the rest are quartets with one note to a player.
KEYBOARD_SHARE = 0.4
CHORDS_SHARE = 0.05
SONGS_SHARE = 0.05
# So many excerpts of every kind are given a player's uneven lengths.
PLAYED_SHARE = 0.12
# An excerpt for the keyboard is the most contrapuntal of so many.
KEYBOARD_DRAWS = 5
# The columns of a table of notes.
PITCH, ONSET, END, PART, STRAND = range(5)


def note_tables(corpus):
    """Each piece as rows in time. A strand is one height in the chords of one voice; strand 0 is a part's top."""
    tables = []
    for first, stop in zip(corpus.notes.offsets[:-1], corpus.notes.offsets[1:], strict=True):
        notes = {name: column[first:stop].astype(np.int64) for name, column in corpus.notes.columns.items()}
        order = np.lexsort((-notes["pitch"], notes["onset"], notes["voice"], notes["part"]))
        pitch, onset, length, part, voice = (
            notes[name][order] for name in ("pitch", "onset", "duration", "part", "voice")
        )
        strand = row_keys(voice, positions_of(changes(part, voice, onset)))
        table = np.column_stack([pitch, onset, onset + length, part, strand]).astype(float)
        tables.append(table[np.lexsort((strand, part, onset))])
    return tables


def excerpt(tables, weights, rng):
    table = tables[rng.choice(len(tables), p=weights / weights.sum())]
    size = rng.integers(*EXCERPT_NOTES)
    first = rng.integers(max(len(table) - size, 1))
    return table[first : first + size].copy()


def some_players(table, rng, chances):
    """The top notes of two, three or four parts."""
    table = table[table[:, STRAND] == 0]
    parts = rng.permutation(np.unique(table[:, PART]))[: rng.choice([2, 3, 4], p=chances)]
    return table[np.isin(table[:, PART], parts)]


def crossing_share(table):
    """How often a note begins while a lower part is at or above it, or a higher part at or below."""
    crossed = np.zeros(len(table), bool)
    for part in np.unique(table[:, PART]):
        own = table[table[:, PART] == part]
        other = own[np.maximum(np.searchsorted(own[:, ONSET], table[:, ONSET], "right") - 1, 0)]
        sounds = (other[:, ONSET] <= table[:, ONSET]) & (other[:, END] > table[:, ONSET])
        wrong_way = (table[:, PITCH] - other[:, PITCH]) * (table[:, PART] - part) >= 0
        crossed |= sounds & wrong_way & (table[:, PART] != part)
    return crossed.mean()


def legato(table, rng):
    """With most repeated notes tied and most short rests filled, as a keyboard arrangement has them."""
    table = table[np.argsort(table[:, PART], kind="stable")]
    same_part = ~changes(table[:, PART])[1:]
    rest = table[1:, ONSET] - table[:-1, END]
    filled = same_part & (rest <= table[:-1, END] - table[:-1, ONSET]) & (rng.random(len(rest)) < 0.8)
    table[:-1, END] = np.where(filled, table[1:, ONSET], table[:-1, END])
    repeats = same_part & (np.diff(table[:, PITCH]) == 0) & (table[1:, ONSET] == table[:-1, END])
    struck = np.append(True, ~repeats | (rng.random(len(rest)) < 0.08))
    tied = table[struck]
    tied[:, END] = table[np.roll(struck, -1), END]
    return tied


def for_keyboard(tables, weights, rng):
    """A passage of independent voices that seldom cross. No set of fugues is free to learn from."""
    chances = np.eye(3)[rng.choice(3, p=[0.1, 0.45, 0.45])]
    drawn = [some_players(excerpt(tables, weights, rng), rng, chances) for _ in range(KEYBOARD_DRAWS)]
    drawn = [legato(table, rng) for table in drawn if len(table)]

    def unlikeness(table):
        struck_together = 1 - len(np.unique(table[:, ONSET])) / len(table)
        return 6 * crossing_share(table) + struck_together

    return min(drawn, key=unlikeness)


def as_played(table, rng):
    """With a wandering tempo, and notes let go early."""
    times, places = np.unique(table[:, [ONSET, END]], return_inverse=True)
    warped = np.append(0, np.cumsum(np.diff(times) * rng.lognormal(0, 0.12, len(times) - 1)))
    onset, end = warped[places.reshape(-1, 2)].T
    held = np.minimum(rng.uniform(rng.uniform(0.3, 0.95), 1.15, len(table)), 1)
    table[:, ONSET] = onset
    table[:, END] = np.where(held < 1, onset + held * (end - onset), end)
    return table


class Examples:
    """An endless supply of excerpts, varied so that quartets stand in for other music."""

    def __init__(self, quartets, songs):
        self.rng = np.random.default_rng(SEED)
        self.quartets = note_tables(quartets)
        self.songs = note_tables(songs)
        is_classical = quartets.pieces["source_path"].str.contains(CLASSICAL).to_numpy()
        self.weights = quartets.notes.sizes * np.where(is_classical, CLASSICAL_WEIGHT, 1)

    def table(self):
        rng = self.rng
        kind = np.searchsorted(np.cumsum([KEYBOARD_SHARE, CHORDS_SHARE, SONGS_SHARE]), rng.random())
        if kind == 0:
            table = for_keyboard(self.quartets, self.weights, rng)
        elif kind == 1:
            table = excerpt(self.quartets, self.weights, rng)
        elif kind == 2:
            table = excerpt(self.songs, np.ones(len(self.songs)), rng)
            table = table[table[:, PART] > 0] if table[:, PART].any() else table
        else:
            table = some_players(excerpt(self.quartets, self.weights, rng), rng, [0.03, 0.09, 0.88])
        if kind == 0 and rng.random() < 0.25:
            # Bach's bass often lies close under his tenor, where a cello would be an octave lower.
            raised = table.copy()
            raised[table[:, PART] == table[:, PART].max(), PITCH] += OCTAVE
            in_time = raised[np.argsort(raised[:, ONSET], kind="stable")]
            table = raised if crossing_share(in_time) < 0.04 else table
        return as_played(table, rng) if rng.random() < PLAYED_SHARE else table

    def example(self):
        """Cues, and whether each of their links is true."""
        table = self.table()
        # Of two equal notes, the first is then the higher part's.
        table = table[np.lexsort((table[:, STRAND], table[:, PART]))]
        texture, order = Texture.of(table[:, PITCH], table[:, ONSET], table[:, END])
        voice = row_keys(*table[order][:, [PART, STRAND]].astype(int).T)
        by_voice = np.argsort(voice, kind="stable")
        before = np.empty(len(voice), int)
        before[by_voice] = np.where(changes(voice[by_voice]), -1, np.roll(by_voice, 1))
        cues = cues_of(texture)
        return cues, before[cues.target] == cues.source

    def batch(self):
        """Several examples as one, in tensors."""
        examples = []
        size = 0
        while size < NOTES_A_STEP:
            cues, is_true = self.example()
            moved = {name: getattr(cues, name) + size for name in ("above", "below", "source", "target")}
            examples.append((*cues._replace(**moved), is_true))
            size += len(cues.notes)
        *columns, is_true = (
            torch.from_numpy(np.ascontiguousarray(np.concatenate(column)))
            for column in zip(*examples, strict=True)
        )
        return Cues(*columns), is_true


class Round(nn.Module):
    """One round of `features/voices/network.py`, which explains it."""

    def __init__(self, is_last):
        super().__init__()
        self.source = nn.Linear(NOTE_WIDTH, LINK_WIDTH)
        self.target = nn.Linear(NOTE_WIDTH, LINK_WIDTH)
        self.link = nn.Linear(LINK_WIDTH, LINK_WIDTH)
        self.score = nn.Linear(LINK_WIDTH, 1)
        self.unlinked = nn.Linear(NOTE_WIDTH, 2)
        if not is_last:
            self.hidden = nn.Linear(3 * NOTE_WIDTH + 2 * LINK_WIDTH + 4, HIDDEN_WIDTH)
            self.update = nn.Linear(HIDDEN_WIDTH, NOTE_WIDTH)


def summed(values, notes, count):
    return values.new_zeros((count, *values.shape[1:])).index_add_(0, notes, values)


class Network(nn.Module):
    def __init__(self, cues):
        super().__init__()
        self.note_cues = nn.Linear(cues.notes.shape[1], HIDDEN_WIDTH)
        self.note = nn.Linear(HIDDEN_WIDTH, NOTE_WIDTH)
        self.link_cues = nn.Linear(cues.links.shape[1], LINK_WIDTH)
        self.leap = nn.Parameter(0.1 * torch.randn(2 * WIDEST_LEAP + 1, LINK_WIDTH))
        self.rounds = nn.ModuleList(Round(number == ROUNDS - 1) for number in range(ROUNDS))

    def forward(self, cues):
        """For each round, the chances of each link as its target and its source see it, and of no link."""
        count = len(cues.notes)
        notes = self.note(self.note_cues(cues.notes).relu())
        links = self.link_cues(cues.links) + self.leap.index_select(0, cues.leap)
        for layers in self.rounds:
            notes = nn.functional.layer_norm(notes, (NOTE_WIDTH,))
            change = layers.link(links)
            change += layers.source(notes).index_select(0, cues.source)
            change += layers.target(notes).index_select(0, cues.target)
            links = links + change.relu_()
            odds = layers.score(links)[:, 0].clamp(-LARGEST_SCORE, LARGEST_SCORE).exp()
            opens, closes = layers.unlinked(notes).clamp(-LARGEST_SCORE, LARGEST_SCORE).exp().T
            total_in = summed(odds, cues.target, count) + opens
            total_out = summed(odds, cues.source, count) + closes
            backward = odds / total_in.index_select(0, cues.target)
            forward = odds / total_out.index_select(0, cues.source)
            opens = opens / total_in
            closes = closes / total_out
            yield backward, forward, opens, closes
            if layers is self.rounds[-1]:
                return
            claims = [
                summed(backward, cues.source, count),
                summed(forward, cues.target, count),
                opens,
                closes,
            ]
            heard = [
                notes,
                notes.index_select(0, cues.above),
                notes.index_select(0, cues.below),
                summed(backward[:, None] * links, cues.target, count),
                summed(forward[:, None] * links, cues.source, count),
                torch.stack(claims, 1),
            ]
            notes = notes + layers.update(layers.hidden(torch.cat(heard, 1)).relu())


def losses(network, cues, is_true):
    """For each round, the nats that a note's true predecessor and successor cost."""
    count = len(cues.notes)
    is_first = summed(is_true.float(), cues.target, count) == 0
    is_last = summed(is_true.float(), cues.source, count) == 0
    true = is_true.nonzero()[:, 0]
    each = []
    for backward, forward, opens, closes in network(cues):
        chances = torch.cat([backward[true], forward[true], opens[is_first], closes[is_last]])
        each.append(-(chances + 1e-12).log().mean())
    return torch.stack(each)


def main(quartets_path, songs_path, steps=STEPS):
    torch.manual_seed(SEED)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    steps = int(steps)
    quartets = mg.read(quartets_path, jobs=1).in_id_order()
    is_left_out = pl.col("source_path").str.contains(LEFT_OUT)
    songs = mg.read(songs_path, jobs=1).in_id_order().filter(~is_left_out)
    examples = Examples(quartets.filter(~is_left_out), songs)
    network = Network(examples.batch()[0])
    optimiser = Optimiser(network, steps, RATE)
    # Earlier rounds are scored a little too, so that what they pass on means something.
    round_weights = torch.tensor([0.1] * (ROUNDS - 1) + [1])
    recent = []
    for step in range(1, steps + 1):
        each = losses(network, *examples.batch())
        optimiser.step(each @ round_weights)
        recent.append(each.detach().numpy())
        if step % 100 == 0:
            print(step, np.mean(recent[-100:], axis=0).round(3), f"{time.process_time():.0f} s", flush=True)

    left_out = quartets.filter(is_left_out).pieces["source_path"].str.extract(r"([^/]+/[^/]+)/[^/]+$")
    manifest = {
        "script": "scripts/fit_voices.py",
        "seed": SEED,
        "steps": steps,
        "sources": [
            {"name": "OpenScore/StringQuartets", "licence": "CC0-1.0", "pieces": len(examples.quartets)},
            {"name": "OpenScore/Lieder", "licence": "CC0-1.0", "pieces": len(examples.songs)},
        ],
        "left_out": {
            "rule": "everything by Haydn or Mozart, in both sources",
            "quartets": left_out.unique().sort().to_list(),
        },
    }
    save("voices", network, manifest)


if __name__ == "__main__":
    main(*sys.argv[1:])
