"""Fitting the tonality network to annotations."""

import time
from typing import NamedTuple

import numpy as np
import torch
from network import Network
from torch.nn import functional

from melograph._util.arrays import changes
from melograph.theory.chords import QUALITIES, UNKNOWN
from melograph.tonality import layout, steps

BATCH_STEPS = 2048
LONG_CROP = 256
SHORT_CROP = 64  # for textbook examples and the shortest songs
MARGIN = 16
# A piece is drawn in proportion to this power of its length, so that long ones do not drown the rest.
LENGTH_POWER = 0.8
# How often a piece is heard in each way. Other grids stand for other tempos and note values.
VERSIONS = {"as written": 0.44, "finer": 0.1, "coarser": 0.14, "played": 0.13, "one line": 0.07, "hymn": 0.12}
# In a hymn, this share of the chords have a note between them and the next, and this share last for two beats.
PASSING = 0.4
HELD = 0.12
# This share of the time the pitches are shuffled among the steps and no key is right, so that it learns to doubt.
ATONAL = 0.015
WITHOUT_SPELLING = 0.2
WITHOUT_SIGNATURE = 0.4
# Baroque composers often write a sharp or a flat fewer than we would.
OLD_SIGNATURE = 0.06
# Labels count only where this share of the notes around them are tones of their chords. Elsewhere the analysis has
# most likely slipped against the score.
LEAST_CHORD_TONES = 0.55
NOTES_AROUND = 48
TONES = np.array([(*quality.semitones, 0)[:4] for quality in QUALITIES])


class Example(NamedTuple):
    classes: torch.Tensor
    general: torch.Tensor
    labels: torch.Tensor  # key, applied key, chord, bass, boundary
    weight: torch.Tensor


def _chosen(notes, rows):
    return steps.PieceNotes(*(column[rows] for column in notes[:-1]), notes.barred)


def _hymn(notes, chord_of_note, is_chord_tone, rng):
    """A chord on each beat, from the notes that it has in the piece. No chorale's analysis is free to learn from."""
    rows, onsets, durations = [], [], []
    beat = 0
    for own in np.split(np.arange(len(chord_of_note)), np.flatnonzero(changes(chord_of_note))[1:]):
        tones = own[is_chord_tone[own]]
        if not len(tones):
            continue
        _, firsts = np.unique(notes.pitch[tones] % 12, return_index=True)
        chord = {*tones[firsts], tones[notes.pitch[tones].argmax()]}
        length = 1 + (rng.random() < HELD)
        rows += chord
        onsets += [beat] * len(chord)
        durations += [length] * len(chord)
        others = own[~is_chord_tone[own]]
        if len(others) and rng.random() < PASSING:
            rows.append(rng.choice(others))
            onsets.append(beat + length - 0.5)
            durations.append(0.5)
        beat += length

    order = np.lexsort((notes.pitch[rows], onsets))
    rows = np.array(rows)[order]
    onset = np.array(onsets, float)[order]
    bar_length = np.full(len(rows), rng.choice([4.0, 4.0, 3.0]))
    timed = _chosen(notes, rows)._replace(
        onset=onset,
        duration=np.array(durations, float)[order],
        in_bar=onset % bar_length,
        beat_length=np.ones(len(rows)),
        bar_length=bar_length,
    )
    return rows, timed, None


def _version(notes, name, rng):
    """The rows of the notes that are heard, those notes, and the cell."""
    rows = np.arange(len(notes.pitch))
    if name == "one line":
        sounding_top = np.flatnonzero(np.roll(changes(notes.onset), -1))
        rows = sounding_top[notes.pitch[sounding_top] >= np.quantile(notes.pitch[sounding_top], 0.25)]
        notes = _chosen(notes, rows)
        room = np.diff(notes.onset, append=np.inf)
        return rows, notes._replace(duration=np.minimum(notes.duration, room)), None
    if name == "played":
        density = len(np.unique(notes.onset)) / (np.ptp(notes.onset) + 1)
        stretch = density / rng.uniform(1.3, 3.5)  # 2.6 to 7 onsets a second
        onset = stretch * notes.onset + 0.4 * np.sin(notes.onset * stretch / 3 + rng.uniform(0, 7))
        duration = stretch * notes.duration * rng.uniform(0.5, 1.2, len(rows))
        unspelled = np.full(len(rows), steps.NO_SIGNATURE)
        return (
            rows,
            notes._replace(
                onset=onset, duration=duration, spelling=unspelled, fifths=unspelled, barred=False
            ),
            None,
        )
    factor = {"as written": 1, "finer": 2, "coarser": 0.5}[name]
    scaled = {
        field: factor * getattr(notes, field)
        for field in ("onset", "duration", "in_bar", "beat_length", "bar_length")
    }
    return rows, notes._replace(**scaled), None if factor == 1 else steps.CELL


def _example(notes, keys, harmonies, name, rng):
    root, quality, inversion, _ = harmonies.T
    is_chord_tone = ((notes.pitch - root)[:, None] % 12 == TONES[quality]).any(axis=1)
    window = np.ones(min(NOTES_AROUND, len(root)))
    fits = np.convolve(is_chord_tone, window, "same") >= LEAST_CHORD_TONES * np.convolve(
        np.ones(len(root)), window, "same"
    )

    if name == "hymn":
        rows, notes, cell = _hymn(notes, np.cumsum(changes(root, quality, inversion)), is_chord_tone, rng)
    else:
        rows, notes, cell = _version(notes, name, rng)
    heard = steps.steps_of(notes, cell)
    first = rows[changes(heard.of_note)]
    root, quality, inversion, applied = harmonies[first].T
    key = keys[first]
    known = (key != UNKNOWN) & fits[first]
    has_chord = known & (quality != UNKNOWN) & (inversion < 4)
    bass = root + TONES[quality, inversion % 4]
    turned = lambda pitch: (pitch - heard.origin) % 12  # noqa: E731
    labels = np.column_stack(
        (
            np.where(known, turned(key) * 2 + key // 12, UNKNOWN),
            np.where(known, turned(applied) * 2 + applied // 12, UNKNOWN),
            np.where(has_chord, turned(root) * len(QUALITIES) + quality, UNKNOWN),
            np.where(has_chord & (name != "one line"), turned(bass), UNKNOWN),
            np.where(known, changes(root, quality, inversion), UNKNOWN),
        )
    )
    weight = np.clip(heard.length / np.median(heard.length), 0.5, 3) ** 0.5
    arrays = (heard.classes.astype(np.float16), heard.general, labels, weight.astype(np.float32))
    return Example(*(torch.from_numpy(array) for array in arrays))


def examples_of(annotations, rng, n_analysed=None):
    """For each piece, an example in each of the `VERSIONS`.

    Only the first `n_analysed` become hymns. The keys of the others are a model's, and change too seldom for a hymn.
    """
    corpus = annotations.corpus
    order = corpus.time_order()
    pieces = []
    for piece, notes in enumerate(steps.piece_notes(corpus, order)):
        rows = order[corpus.notes.offsets[piece] : corpus.notes.offsets[piece + 1]]
        may_be_hymn = n_analysed is None or piece < n_analysed
        names = [name if may_be_hymn or name != "hymn" else "as written" for name in VERSIONS]
        keys = annotations.keys[rows]
        pieces.append([_example(notes, keys, annotations.harmonies[rows], name, rng) for name in names])
    return pieces


def _batch(pieces, chances, crop, rng):
    size = BATCH_STEPS // crop
    classes = torch.zeros(size, crop, 12, len(steps.CLASS_FEATURES))
    general = torch.zeros(size, crop, len(steps.STEP_FEATURES))
    labels = torch.full((size, crop, 5), UNKNOWN)
    weight = torch.zeros(size, crop)
    for place, piece in enumerate(rng.choice(len(pieces), size, p=chances / chances.sum())):
        example = pieces[piece][rng.choice(len(VERSIONS), p=list(VERSIONS.values()))]
        n_steps = len(example.weight)
        start = np.clip(
            rng.integers(-crop // 2, n_steps - crop // 2 + 1), -MARGIN, max(n_steps - crop + MARGIN, -MARGIN)
        )
        start += rng.integers(MARGIN)
        source = slice(max(start, 0), min(start + crop, n_steps))
        target = slice(source.start - start, source.stop - start)
        for batch, whole in zip((classes, general, labels, weight), example, strict=True):
            batch[place, target] = whole[source]
        if rng.random() < ATONAL:
            turns = (torch.arange(12) + torch.from_numpy(rng.integers(0, 12, (crop, 1)))) % 12
            classes[place] = classes[place][torch.arange(crop)[:, None], turns]
            classes[place, :, :, steps.CLASS_FEATURES.index("profile") :] = 0
            classes[place, :, :, steps.CLASS_FEATURES.index("profile")] = 4 / 12
            labels[place, :, 1:] = UNKNOWN
            labels[place, target, 0] = torch.from_numpy(rng.integers(0, 24, target.stop - target.start))
        draw = rng.random()
        if draw < WITHOUT_SPELLING:
            classes[place, :, :, steps.SPELLING] = 0
        if draw < WITHOUT_SIGNATURE:
            classes[place, :, :, steps.SIGNATURE] = 0
        if draw > 1 - OLD_SIGNATURE:
            fifth = int(rng.choice([7, 7, 5]))
            classes[place, :, :, steps.SIGNATURE] = classes[place, :, :, steps.SIGNATURE].roll(fifth, dims=1)
    return classes, general, labels, weight


def _loss(outputs, labels, weight):
    outputs = outputs.float().flatten(0, 1)
    boundary = outputs[..., layout.BOUNDARY].mean(dim=1)
    heads = [outputs[..., head].flatten(1) for head in (layout.KEY, layout.APPLIED, layout.CHORD)]
    heads += [outputs[..., layout.BASS], torch.stack((torch.zeros_like(boundary), boundary), dim=1)]
    losses = [
        functional.cross_entropy(scores, truth, ignore_index=UNKNOWN, reduction="none") @ weight.flatten()
        for scores, truth in zip(heads, labels.flatten(0, 1).T, strict=True)
    ]
    return torch.stack(losses) / weight.sum()


def fit(
    annotations, shares, *, batches, width=64, dropout=0.25, rate=0.012, decay=0.2, seed=0, n_analysed=None
):
    """A fitted network. `shares` says how much each piece counts for its length."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    pieces = examples_of(annotations, rng, n_analysed)
    sizes = np.array([len(versions[0].weight) for versions in pieces])
    chances = shares * sizes**LENGTH_POWER
    is_short = sizes < 1.5 * SHORT_CROP

    network = Network(width, dropout)
    matrices = [
        one for name, one in network.named_parameters() if one.ndim == 2 and name.startswith(("down", "up"))
    ]
    others = [one for one in network.parameters() if not any(one is matrix for matrix in matrices)]
    optimisers = [
        torch.optim.Muon(matrices, rate, weight_decay=decay),
        torch.optim.AdamW(others, rate / 3, weight_decay=0.01),
    ]
    # A short warm-up, and then a straight line down to nothing.
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(one, lambda at: min((at + 1) / 50, 1 - at / batches))
        for one in optimisers
    ]
    forward = torch.compile(network, dynamic=False)

    began = time.process_time()
    recent = []
    for batch in range(1, batches + 1):
        short = rng.random() < chances[is_short].sum() / chances.sum()
        classes, general, labels, weight = _batch(
            pieces, chances * (is_short == short), SHORT_CROP if short else LONG_CROP, rng
        )
        # Half precision is faster where the processor has it, and 15 times slower where it is emulated.
        with torch.autocast("cpu", torch.bfloat16, torch.cpu.get_capabilities().get("avx512_bf16", False)):
            outputs = forward(classes, general)
        losses = _loss(outputs, labels, weight)
        (losses @ torch.tensor([1, 0.5, 1, 0.5, 0.5])).backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        recent.append(losses.detach())
        if batch % (batches // 6) == 0:
            mean_losses = torch.stack(recent).mean(dim=0).numpy().round(3)
            print(f"{batch} batches, {time.process_time() - began:.0f} s, losses {mean_losses}", flush=True)
            recent = []
    return {name: values.numpy().astype(np.float16) for name, values in network.state_dict().items()}
