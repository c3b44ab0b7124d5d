"""The analysed music that the tonality network is fitted and tested on. DATA is a folder of clones.

Each function gives `Annotations`. See `fit.py` for the repositories.
"""

import re
import unicodedata
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path

import numpy as np
import polars as pl

import melograph as mg
from melograph._util.arrays import Ragged, changes
from melograph.theory import chords
from melograph.theory.pitches import LETTER_FIFTHS, SHARP

# music21's names for chords, as AugmentedNet's tables have them. The first pattern that fits wins.
QUALITY_NAMES = {
    "Italian": chords.ITALIAN,
    "French": chords.FRENCH,
    "German": chords.GERMAN,
    "^major triad": chords.MAJOR,
    "^minor triad": chords.MINOR,
    "^diminished triad": chords.DIMINISHED,
    "^augmented triad": chords.AUGMENTED,
    "^(incomplete )?dominant.(seventh|ninth)|^flat-ninth": chords.DOMINANT_SEVENTH,
    **{f"^{quality.name} chord": place for place, quality in enumerate(chords.QUALITIES)},
}


def _key(name):
    """A name such as F# or, for a minor key, e-. DCML's tables write the flat as b."""
    accidentals = name[1:].count("#") - name[1:].count("-") - name[1:].count("b")
    return (SHARP * LETTER_FIFTHS[name[0].upper()] + accidentals) % 12 + 12 * name[0].islower()


def _mapped(column, function):
    return column.replace_strict(
        {value: function(value) for value in column.unique().drop_nulls() if value != "None"}, default=-1
    )


def _quality(name):
    return next(
        (place for pattern, place in QUALITY_NAMES.items() if re.search(pattern, name)), chords.UNKNOWN
    )


def _fractions(column):
    parts = column.str.split("/").list.eval(pl.element().cast(pl.Float64))
    return parts.list.first() / parts.list.get(1, null_on_oob=True).fill_null(1)


def _from_augmented_net(path):
    """One of dilemmadata's tables of AugmentedNet: a row for each note, with the chord at its onset."""
    rows = pl.read_csv(path, separator="\t", infer_schema=False)
    count = rows["ts_beats"].cast(pl.Int64).to_numpy()
    beat_length = (
        np.where((count % 3 == 0) & (count > 3), 12, 4) / rows["ts_beat_type"].cast(pl.Int64).to_numpy()
    )
    tones = pl.col("a_pcset").str.extract_all(r"\d+").cast(pl.List(pl.Int64))
    notes = rows.with_columns(
        onset=pl.col("j_offset").cast(pl.Float64),
        duration=pl.col("s_duration").cast(pl.Float64),
        pitch=pl.col("s_midi").cast(pl.Float64).cast(pl.Int64),
        spelling=pl.col("s_step").replace_strict(LETTER_FIFTHS)
        + SHARP * pl.col("s_alter").cast(pl.Float64).cast(pl.Int64),
        bar=pl.col("s_measure").cast(pl.Float64),
        beat=1 + 4 * _fractions(rows["mn_onset"]) / beat_length,
        staff="s_part_id",
        is_note_onset="s_isOnset",
        is_cadential=pl.col("a_romanNumeral").str.starts_with("Cad") & (pl.col("a_inversion") == "0"),
        has_minor_six_four=tones.list.contains((_mapped(rows["a_root"], _key) + 8) % 12),
    )
    return _annotations(notes, path.name.removesuffix("_joint.tsv"))


def _from_distant_listening(path):
    """One of its tables of DCML's corpora. They have lost some inversions, so a whole numeral cannot be scored."""
    rows = pl.read_csv(path, separator="\t", infer_schema=False)
    key = pl.col("a_localKey")
    notes = rows.with_columns(
        onset=_fractions(rows["quarterbeats_playthrough"]),
        duration=4 * _fractions(rows["duration"]),
        pitch=pl.col("pitch").cast(pl.Int64),
        spelling=pl.col("tpc").cast(pl.Int64),
        bar=pl.col("mc_playthrough").cast(pl.Float64),
        beat=pl.col("beat_float").cast(pl.Float64),
        a_localKey=pl.when(pl.col("localkey_is_minor") == "True").then(key.str.to_lowercase()).otherwise(key),
        a_inversion=pl.lit(0),
        is_cadential=(pl.col("numeral") == "V") & (pl.col("changes") == "64"),
        has_minor_six_four=pl.col("effective_localkey_is_minor") == "True",
    )
    return _annotations(notes, f"{path.parent.name}/{path.stem}")


def _annotations(rows, name):
    # A note that goes on from an earlier one has a row of its own, which lengthens that one.
    notes = rows.sort("staff", "pitch", "onset")
    follows = (pl.col("onset") - (pl.col("onset") + pl.col("duration")).shift()).abs() < 0.01
    goes_on = (pl.col("is_note_onset") == "False") & (pl.col("pitch") == pl.col("pitch").shift()) & follows
    notes = notes.with_columns(note=(~goes_on.fill_null(False)).cum_sum())
    notes = notes.group_by("note", maintain_order=True).agg(
        pl.exclude("duration").first(), pl.sum("duration")
    )
    notes = notes.filter(pl.col("duration") > 0).sort("onset", "pitch", maintain_order=True)

    columns = ("onset", "duration", "pitch", "spelling", "bar", "beat")
    time_signature = pl.format("{}/{}", "ts_beats", "ts_beat_type")
    corpus = mg.from_frame(notes.select(*columns, time_signature=time_signature), name)
    corpus = corpus.with_columns(performed=pl.lit(False))
    order = corpus.time_order()
    fifths = notes["ks_fifths"].cast(pl.Int64).to_numpy()
    new = changes(fifths)
    signatures = {"onset": corpus.notes["onset"][order][new], "fifths": fifths[new]}
    corpus = replace(corpus, signatures=Ragged(np.array([0, new.sum()]), signatures))

    keys, harmonies = _labels(notes)
    back = np.argsort(order)
    return mg.Annotations(corpus, keys[back], corpus.pieces.select("piece"), harmonies[back])


def _labels(notes):
    keys = _mapped(notes["a_localKey"], _key).to_numpy()
    applied_to = _mapped(notes["a_tonicizedKey"], _key).to_numpy()
    root = _mapped(notes["a_root"], _key).to_numpy() % 12
    quality = _mapped(notes["a_quality"], _quality).to_numpy()
    inversion = notes["a_inversion"].cast(pl.Int64).to_numpy()
    harmonies = np.column_stack((root, quality, inversion, applied_to))

    # These tables give a cadential six-four the root of its dominant. AugmentedNet and RomanText give it the tonic.
    is_cadential = notes["is_cadential"].fill_null(False).to_numpy()
    tonic = (root + 5) % 12
    third = np.where(notes["has_minor_six_four"].fill_null(False), chords.MINOR, chords.MAJOR)
    six_four = np.column_stack((tonic, third, np.full(len(root), 2), applied_to))
    return keys, np.where(is_cadential[:, None], six_four, harmonies)


def augmented_net(data, split):
    """AugmentedNet's "training", "validation" or "test" pieces. They are not free for commercial use."""
    paths = sorted(Path(data, "dilemmadata/pitch_arrays/AN", split).glob("*_joint.tsv"))
    return mg.Annotations.concat([_from_augmented_net(path) for path in paths])


def distant_listening(data, name):
    """One of DCML's corpora, such as "corelli". They are not free for commercial use."""
    paths = sorted(Path(data, "dilemmadata/pitch_arrays/DLC", name).glob("*.tsv"))
    return mg.Annotations.concat([_from_distant_listening(path) for path in paths])


def paired(score, analysis, name):
    try:
        found = mg.read_annotations(score, analysis)
    except mg.MelographError as error:
        print(f"Left out {name}: {error}")
        return []
    return [replace(found, corpus=found.corpus.with_columns(piece=pl.lit(name)))]


def beside_their_scores(folder, prefix):
    found = []
    for analysis in sorted(folder.rglob("analysis.*txt")):
        if (score := analysis.with_name("score.mxl")).exists():
            found += paired(score, analysis, f"{prefix}/{analysis.parent.relative_to(folder)}")
    return found


def _variations(data):
    """TAVERN's scores, with When in Rome's RomanText of both its analyses."""
    found = []
    for analysis in sorted(
        Path(data, "When-in-Rome/Corpus/Variations_and_Grounds").glob("[BM][eo]*/*/*/analysis*.txt")
    ):
        number = re.search(r"\d+", analysis.parent.name)[0].lstrip("0")
        composer = analysis.parts[-4].partition(",")[0]
        kind = "Opus" if analysis.parent.name.startswith("Op") else "[BK]"
        folders = [
            path
            for path in Path(data, "TAVERN", composer).iterdir()
            if re.fullmatch(rf"{kind}0*{number}", path.name)
        ]
        name = f"variations/{composer}/{analysis.parent.name}/{analysis.stem}"
        editions = [
            path for path in sorted(folders[0].glob("Krn/*.[xk][mr][ln]")) if "_score" not in path.name
        ]
        fitting = [one for score in editions for one in paired(score, analysis, name)]
        found += sorted(fitting, key=lambda one: one.report["chord_tones"][0])[-1:]
    return found


def _quartets(data):
    """OpenScore's scores of Haydn's Op. 20, with Nápoles López's analyses."""
    found = []
    for work in sorted(Path(data, "When-in-Rome/Corpus/Quartets").glob("Haydn*/Op20_No?")):
        (score,) = Path(data, "StringQuartets/scores").glob(f"Haydn*/*Op.20_No.{work.name[-1]}/*.mxl")
        movements = mg.read(score)
        for analysis in sorted(work.glob("*/analysis.txt")):
            found += paired(movements, analysis, f"quartets/{work.name}/{analysis.parent.name}")
    return found


def free_to_use(data):
    """All the analysed music whose scores and analyses allow commercial use."""
    rome = Path(data, "When-in-Rome/Corpus")
    found = [
        *beside_their_scores(rome / "OpenScore-LiederCorpus", "songs"),
        *beside_their_scores(next(rome.glob("Keyboard_Other/Bach*/*_I")), "preludes"),
        *beside_their_scores(rome / "Variations_and_Grounds", "grounds"),
        *beside_their_scores(rome / "Textbooks", "textbooks"),
        *_variations(data),
        *_quartets(data),
    ]
    return mg.Annotations.concat(found)


def _slug(text):
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKD", text.replace("ß", "ss")).lower())


def _name_in_augmented_net(piece):
    """A pattern for the name that AugmentedNet would give a piece of `free_to_use`."""
    kind, *folders = piece.split("/")
    if kind == "songs":
        return f"liedercorpus{_slug(folders[0].partition(',')[0])}.*{_slug(folders[-1])}$"
    if kind == "preludes":
        return f"wtci{int(folders[0])}$"
    if kind == "variations":
        return f"tavern{_slug(folders[0] + folders[1])}[ab]$"
    return f"haydn{_slug(''.join(folders))}$" if kind == "quartets" else "no such piece"


def splits_of(data, annotations):
    """For each piece of `free_to_use`: "training", "validation" or "test".

    AugmentedNet's split holds where it has the piece. A quarter of the other songs, by their names, are for testing too.
    """
    folder = Path(data, "dilemmadata/pitch_arrays/AN")
    theirs = {
        _slug(path.name.removesuffix("_joint.tsv")): path.parent.name for path in folder.glob("*/*_joint.tsv")
    }
    splits = []
    for piece in annotations.corpus.pieces["piece"]:
        pattern = _name_in_augmented_net(piece)
        is_drawn = piece.startswith("songs") and blake2b(piece.encode()).digest()[0] % 4 == 0
        found = {split for name, split in theirs.items() if re.search(pattern, name)} or {
            "test" if is_drawn else "training"
        }
        splits.append(next(split for split in ("test", "validation", "training") if split in found))
    return np.array(splits)


def analysts_home_keys(annotations):
    """The key in which each analysis begins."""
    order = annotations.corpus.time_order()
    known = order[annotations.keys[order] >= 0]
    return annotations.keys[known[changes(annotations.corpus.notes.owners[known])]]
