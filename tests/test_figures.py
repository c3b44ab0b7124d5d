"""The figure of each kind of result, and the report's numbers."""

import polars as pl
import pytest
from scores import abc

import melograph as mg
from melograph.plots.layouts import figure


@pytest.fixture(scope="module")
def tunes(kinder):
    return kinder[:12].with_columns(label=pl.Series(["a", "b"] * 6))


def what_is_drawn(drawing):
    return [
        (axes.get_xlabel(), axes.get_ylabel(), axes.get_title(), axes.get_xlim(), axes.get_ylim())
        for axes in drawing.get_figure(root=True).axes
    ]


@pytest.mark.parametrize(
    ("make", "first_x_label", "n_axes"),
    [
        (lambda tunes: mg.analyze(tunes), "transitions", 3),
        (lambda tunes: mg.analyze(tunes, nulls=2), "entropy (bits), random nulls", 6),
        (lambda tunes: mg.analyze_windows(tunes[:2], window=8), "bars played at the end of the window", 3),
        (lambda tunes: mg.order_profile(tunes), "", 3),
        (lambda tunes: mg.keys(tunes[:2], per_note=True), "bar", 2),
        # A roll and its colour bar.
        (lambda tunes: tunes[0].table().with_columns(information=2.0), "bar", 2),
    ],
)
def test_a_table_has_one_figure_in_polars_and_in_pandas(tunes, make, first_x_label, n_axes):
    table = make(tunes)
    drawn = what_is_drawn(figure(table))
    assert (drawn[0][0], len(drawn)) == (first_x_label, n_axes)
    assert what_is_drawn(figure(mg.to_pandas(table))) == drawn
    with pytest.raises(mg.MelographError, match="no rows"):
        figure(table.clear())


def test_the_other_plots_take_pandas(tunes):
    square = pl.DataFrame({"label": ["a", "b"], "a": [0.0, 1.0], "b": [1.0, 0.0]})
    tables = {
        mg.plot_confusion: square,
        mg.plot_kinship: square,
        mg.plot_map: square.rename({"a": "x", "b": "y"}),
        mg.plot_return_times: mg.modes(tunes).degrees,
    }
    for plot, table in tables.items():
        assert what_is_drawn(plot(mg.to_pandas(table))) == what_is_drawn(plot(table))
        with pytest.raises(mg.MelographError, match="this plot needs"):
            plot(table[:, :2])


def test_graphs_are_drawn_from_a_path(tmp_path):
    (path := tmp_path / "a.abc").write_text("X:1\nK:G\nGABG|\n")
    assert sorted(text.get_text() for text in mg.plot_network(path).texts) == ["A4", "B4", "G4"]
    table = figure(path, plot="table").axes[0].images[0].get_array()
    assert (table[0, 2], table[2, 4], table[4, 0], table.sum()) == (1, 1, 1, 3)


def test_an_evaluation_gets_its_map_from_the_corpus(tunes):
    evaluation = mg.classify(tunes, features="first-order", folds=2)
    titles = [x_label for x_label, *_ in what_is_drawn(figure(evaluation, corpus=tunes))]
    assert {"predicted", "first principal component"} <= set(titles)
    with pytest.raises(ValueError, match="`features` needs `corpus`"):
        figure(evaluation, features="pitch")


def test_what_cannot_be_drawn_is_refused(kinder):
    regions = mg.keys(kinder[0])
    with pytest.raises(ValueError, match="`per_note`"):
        figure(regions)
    with pytest.raises(ValueError, match="`plot` applies only"):
        figure(regions, plot="table")
    with pytest.raises(ValueError, match="`corpus` applies only"):
        figure(kinder[0], corpus=kinder)
    with pytest.raises(mg.MelographError, match="up to 12 graphs"):
        figure(kinder[:13])


def test_a_report_is_the_same_in_any_order_and_shows_its_notices(tunes, tmp_path, monkeypatch):
    # With room for only some pieces, the choice among them must not go by order either.
    monkeypatch.setattr("melograph.report.pieces.MOST_PIECES", 3)
    monkeypatch.setattr("melograph.report.pieces._FEWEST_TO_LEARN_FROM", 3)
    corpus = mg.Corpus.concat([tunes[:4], abc("CDEC|GEDC|")])
    mg.write_report(corpus, tmp_path / "forward.html", nulls=2)
    mg.write_report(corpus[::-1], tmp_path / "backward.html", nulls=2)

    page = (tmp_path / "forward.html").read_text("utf-8")
    is_same = page == (tmp_path / "backward.html").read_text("utf-8")
    assert is_same
    assert page.count("No classifier") == 1


def test_a_study_takes_a_path_and_writes_its_figures(tmp_path):
    (path := tmp_path / "a.abc").write_text("X:1\nK:C\n" + "DEGAC" * 4 + "\n")
    study = mg.reproduce("modes", scores=path, figures=tmp_path / "f", figure_format="svg")
    assert study.claims["ours"][:2].to_list() == ["5", "they never return"]
    assert [file.name for file in (tmp_path / "f").iterdir()] == ["modes.svg"]
    with pytest.raises(mg.MelographError, match="no pieces"):
        mg.reproduce("modes", scores=mg.read(path)[:0])
