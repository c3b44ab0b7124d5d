"""What a note keeps beside its pitch and time, and what is left out."""

import mido
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scores import abc, column, kern, letters, midi_bytes, midi_messages, midi_note, read, xml_note, xml_text

import melograph as mg


def test_names_are_the_scores_own():
    assert column(abc("^G _A ^B _c"), "name") == ["G#4", "Ab4", "B#4", "Cb5"]
    assert column(kern("**kern", "4g#", "4a-", "4f##", "*-"), "name") == ["G#4", "Ab4", "F##4"]


@pytest.mark.parametrize(("key", "name"), [("*D-:", "Db major"), ("*C#:", "C# major"), ("*g#:", "G# minor")])
def test_a_stated_key_keeps_its_name(key, name):
    found = mg.tonics(kern("**kern", key, "4c", "*-"), names=True)
    assert " ".join(found.select("tonic_name", "mode").row(0)) == name


def test_a_transposing_instrument_is_spelled_at_concert_pitch():
    clarinet = "<transpose><diatonic>-1</diatonic><chromatic>-2</chromatic></transpose>"
    assert column(read(xml_text([xml_note("C5")], attributes=clarinet), ".xml"), "name") == ["Bb4"]


def test_midi_keeps_velocity_and_instrument():
    table = read(midi_messages(mido.Message("program_change", program=40), *midi_note(60)), ".mid").table()
    assert table.select("velocity", "instrument", "sung").rows() == [(70, "violin", False)]


def sysex(*data):
    return mido.Message("sysex", data=data)


def bank(channel, number):
    return [
        mido.Message("control_change", channel=channel, control=0, value=number),
        mido.Message("program_change", channel=channel),
    ]


XG_ON = sysex(0x43, 0x10, 0x4C, 0, 0, 0x7E, 0)
GS_RESET = sysex(0x41, 0x10, 0x42, 0x12, 0x40, 0, 0x7F, 0, 0x41)


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        ([], "CD"),
        (bank(1, 120), "C"),
        (bank(9, 121), "CDE"),
        ([XG_ON, *bank(1, 127)], "C"),
        ([XG_ON, sysex(0x43, 0x10, 0x4C, 8, 1, 7, 2)], "C"),
        ([GS_RESET, *bank(1, 127)], "CD"),  # the sounds of an older module
        ([GS_RESET, sysex(0x41, 0x10, 0x42, 0x12, 0x40, 0x12, 0x15, 2, 0x17)], "C"),
        ([GS_RESET, sysex(0x41, 0x10, 0x42, 0x12, 0x40, 0x10, 0x15, 0, 0x1B)], "CDE"),
    ],
)
def test_drum_kits_on_any_channel(setup, expected):
    notes = [*midi_note(60, 0), *midi_note(62, 1), *midi_note(64, 9)]
    assert letters(read(midi_messages(*setup, *notes), ".mid")) == expected


@pytest.mark.parametrize("kind", ["lyrics", "text"])
def test_lyrics_mark_the_melody_of_a_midi_file(kind):
    messages = [mido.MetaMessage("text", text="@KMIDI KARAOKE FILE")] * (kind == "text")
    for pitch in (60, 62, 64):
        messages += [mido.MetaMessage(kind, text="la "), *midi_note(pitch, 1), *midi_note(84, 0)]
    assert letters(mg.only_lines(read(midi_messages(*messages), ".mid"))) == "CDE"


@given(st.integers(0, 1000))
def test_only_playing_with_a_beat_gets_bars(seed):
    rng = np.random.default_rng(seed)
    free = np.cumsum(rng.integers(150, 700, 120))
    steady = 500 + 250 * np.arange(120) + rng.integers(-15, 15, 120)
    for onsets, empty_bars in ((free, 120), (steady, 0)):
        table = read(midi_bytes([(int(onset), 100, 60) for onset in onsets]), ".mid").table()
        assert table["bar"].null_count() == empty_bars
        assert table["seconds"].to_numpy() == pytest.approx(onsets / 1000)


def test_a_tie_over_a_gap_strikes_once():
    start, stop = (xml_note("C", more=f'<tie type="{end}"/>') for end in ("start", "stop"))
    assert (
        letters(read(xml_text([start + "<forward><duration>1</duration></forward>" + stop]), ".xml")) == "C"
    )
    assert letters(kern("**kern", "[4c", "8ryy", "4c]", "4d", "*-")) == "CD"


def test_a_loss_of_notes_is_told(cli, tmp_path):
    (tmp_path / "few.abc").write_text("X:1\nK:C\n{g}" + "CD" * 50)
    (tmp_path / "many.abc").write_text("X:1\nK:C\n{ga}CD")
    assert [line for line in cli("notes", tmp_path).err.splitlines() if "left out" in line] == [
        "many.abc: left out 2 of 4 notes (2 grace notes)."
    ]


def test_a_piano_roll_names_black_keys_as_the_score_does_and_white_ones_plainly():
    axes = mg.plot_keys(mg.keys(abc("^B, ^G c"), per_note=True))
    assert [axes.yaxis.get_major_formatter()(pitch, 0) for pitch in (60, 68)] == ["C4", "G#4"]
