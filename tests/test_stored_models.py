"""Models that a release saved keep giving the values that it gave.

`stored/pinned.json` holds, for each model, what the release that wrote it says of `stored/pieces.abc`.
"""

import json
from pathlib import Path

import pytest

import melograph as mg

STORED = Path(__file__).parent / "stored"
PINNED = json.loads((STORED / "pinned.json").read_text())


@pytest.fixture(scope="module")
def pieces():
    return mg.read(STORED / "pieces.abc")


def test_every_stored_model_is_pinned():
    assert sorted(path.name for path in STORED.glob("*.model")) == sorted(PINNED)


@pytest.mark.parametrize("name", [name for name in PINNED if name.startswith("style")])
def test_a_style_model_keeps_its_verdicts_and_reasons(name, pieces):
    model = mg.StyleModel.load(STORED / name)
    pinned = PINNED[name]

    verdicts = model.predict(pieces)
    for label, probabilities in pinned["probabilities"].items():
        assert verdicts[f"p_{label}"].to_list() == pytest.approx(probabilities, abs=1e-6)
    assert verdicts["unfamiliar"].to_list() == pinned["unfamiliar"]

    reasons = model.explain(pieces, 3).select("view", "figure", "bars")
    assert [list(row) for row in reasons.rows()] == pinned["reasons"]
    markers = model.markers(3).select("label", "view", "figure")
    assert [list(row) for row in markers.rows()] == pinned["markers"]


@pytest.mark.parametrize("name", [name for name in PINNED if name.startswith("surprisal")])
def test_a_predictor_keeps_its_values(name, pieces):
    table = mg.surprisal(pieces[0], model=mg.load_predictor(STORED / name))
    for column, values in PINNED[name].items():
        assert table[column].to_list() == pytest.approx(values, abs=1e-4)
