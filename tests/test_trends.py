"""Dates, and measures through history."""

import zipfile

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from polars.testing import assert_frame_equal
from scipy import linalg, stats
from scores import melodies, read, tsv, write_files

import melograph as mg
from melograph.corpus.dates import parse_date
from melograph.notices import collecting, in_words
from melograph.stats.regression import Design

DATES = {
    (1775, 1775): [
        "1775",
        " 1775 ",
        "1775.0",
        "1,775",
        "1 775",
        "1.775E+03",
        "\uff11\uff17\uff17\uff15",
        "1775?",
        "[1775]",
        "Salzburg, 1775",
        "1775, rev. 1783",
        "K. 279, 1775",
    ],
    (1801, 1802): [
        "1801-02",
        "1801\u201302",
        "1801/2",
        "1801 - 1802",
        "1801//-1802//",
        "1801-02-03 to 1802-05-06",
    ],
    (1798, 1800): ["1798/1800", "1798-00", "between 1798 and 1800", "ca. 1798-1800"],
    (1715, 1725): ["ca. 1720", "c1720", "C. 1720", "~1720", "circa 1720", "um 1720"],
    (1770, 1770): [
        "1770-03-15",
        "1770/03/15",
        "15.3.1770",
        "15 March 1770",
        "March 15, 1770",
        "1770-03",
        "17700315",
    ],
    (1801, 1801): ["1801-02-03", "3/2/1801", "1801-02-03 00:00:00", "1801-02-03T10:00:00+01:00"],
    (1799, 1799): ["1799-02"],
    (1720, 1729): ["1720s", "172x", "the 1720's"],
    (1717, 1722): ["<1722//", "before 1722"],
    (1701, 1800): ["18th century"],
    (1767, 1800): ["late 18th c."],
    None: ["unknown", "n.d.", "Op. 12", "1802-1801", "3/15/70", "45123", "0"],
}


@pytest.mark.parametrize(
    ("text", "years"), [(text, years) for years, texts in DATES.items() for text in texts]
)
def test_dates_as_people_write_them(text, years):
    assert parse_date(text) == years


@pytest.fixture
def dated_folder(tmp_path):
    rng = np.random.default_rng(0)
    tunes = {f"in/{n}.abc": f"X:1\nK:C\n{''.join(rng.choice(list('CDEFGA'), 40))}\n" for n in range(8)}
    dates = ["1801-02", "ca. 1720", "3 May 1790", "spring", "1750", "1760", "1770", ""]
    rows = "".join(f"{n};{date};{'xy'[n % 2]}\n" for n, date in enumerate(dates))
    return write_files(tmp_path, tunes | {"dates.csv": "File;Year;Label\n" + rows})


@pytest.mark.parametrize(
    "command",
    [
        "notes",
        "graph",
        "analyze",
        "analyze --match-length",
        "analyze --window 8",
        "analyze --per node",
        "keys",
        "keys --home",
        "chords",
        "surprisal --folds 2",
        "classify --folds 2",
        "analyze --per symmetry",
    ],
)
def test_years_are_carried_into_every_table(command, dated_folder, cli):
    name, *options = command.split()
    run = cli(name, dated_folder / "in", *options, "--labels", dated_folder / "dates.csv", "-o", "-")
    years = run.table().select("piece", "year_from", "year_to").unique().sort("piece").drop("piece").rows()
    assert years[:4] == [(1801, 1802), (1715, 1725), (1790, 1790), (None, None)]
    assert run.err.count("3.abc ('spring')") == 1


def test_a_condition_reads_the_year_of_a_full_date(dated_folder):
    corpus = mg.read(dated_folder / "in", labels=dated_folder / "dates.csv", where="date>1780")
    assert corpus.pieces["piece"].to_list() == ["0.abc", "2.abc"]


def test_the_command_writes_tables_and_a_figure(dated_folder, cli):
    words = ("trend", dated_folder / "in", "--labels", dated_folder / "dates.csv")
    run = cli(*words, "-o", "-")
    assert run.table().columns[:5] == ["measure", "slope", "ci_low", "ci_high", "p"]
    assert (run.err.count("spring"), "Left out 2 piece(s) with no date" in run.err) == (1, True)
    assert "Edges that rose and fell" in cli(*words).out
    assert cli(*words, "-o", dated_folder / "t.svg").status == 0
    assert "a decade" in (dated_folder / "t.svg").read_text("utf-8")


def test_errors_are_those_of_bell_and_mccaffrey():
    rng = np.random.default_rng(0)
    clusters = np.repeat(np.arange(6), [1, 2, 3, 9, 4, 5])
    terms = np.column_stack((rng.normal(size=(24, 2)), np.ones(24)))
    outcome, weights = rng.normal(size=24), rng.uniform(0.2, 2, 24)
    found = Design(terms, weights, clusters).estimate(np.array([[1, 0, 0]]), outcome[:, None])

    x, y = terms * np.sqrt(weights)[:, None], outcome * np.sqrt(weights)
    influence = np.linalg.pinv(x)[0]
    residual_maker = np.eye(24) - x @ np.linalg.pinv(x)
    columns = []
    for own in (clusters == cluster for cluster in range(6)):
        inflation = np.linalg.inv(linalg.sqrtm(residual_maker[np.ix_(own, own)]))
        columns.append(residual_maker[:, own] @ inflation @ influence[own])
    spread = np.linalg.eigvalsh(np.array(columns) @ np.array(columns).T)
    t = influence @ y / np.linalg.norm(np.array(columns) @ y)
    assert found.value[0, 0] == pytest.approx(influence @ y)
    assert found.p[0, 0] == pytest.approx(2 * stats.t.sf(abs(t), spread.sum() ** 2 / (spread**2).sum()))


def test_a_large_sample_agrees_with_statsmodels():
    rng = np.random.default_rng(0)
    year, is_song = rng.integers(1700, 1900, 1500), rng.random(1500) < 0.5
    value = 0.01 * year + is_song + rng.normal(size=1500) * (1 + is_song)
    table = pl.DataFrame({"date": year, "genre": np.where(is_song, "song", "Sonata"), "value": value})
    found = mg.trend_table(table.with_row_index("piece"), "value", adjust="Genre").summary.row(0, named=True)
    fit = sm.OLS(value, np.column_stack((year / 10, is_song, np.ones(1500)))).fit(cov_type="HC2")
    assert found["slope"] == pytest.approx(fit.params[0])
    assert (found["ci_high"] - found["slope"]) == pytest.approx(1.96 * fit.bse[0], rel=0.003)


def history(seed=0, n=12, between=0.0, within=0.0, noise=1.0, shape=lambda year: 0):
    """Composers of five works each, but the last has sixty."""
    rng = np.random.default_rng(seed)
    composer = np.repeat(np.arange(n), [5] * (n - 1) + [60])
    birth = np.linspace(1650, 1880, n).round()[composer]
    age = rng.integers(20, 60, len(composer))
    value = between * birth / 10 + within * age / 10 + shape(birth + age)
    value += noise * (rng.normal(size=n)[composer] + rng.normal(size=len(composer)))
    columns = {
        "composer": [f"c{one}" for one in composer],
        "date": birth + age,
        "born": birth,
        "value": value,
    }
    return pl.DataFrame(columns).with_row_index("piece")


def test_a_prolific_composer_makes_no_trend_and_intervals_cover():
    runs = pl.concat(
        mg.trend_table(history(seed, between=0.3, within=0.3), "value").summary for seed in range(80)
    )
    assert ((runs["ci_low"] < 0.3) & (runs["ci_high"] > 0.3)).mean() >= 0.89
    assert (runs["p"] < 0.05).mean() > 0.95
    by_piece = pl.concat(mg.trend_table(history(seed), "value", unit="piece").summary for seed in range(20))
    assert (by_piece["p"] < 0.05).mean() > 0.3


def test_a_life_can_run_against_history():
    result = mg.trend_table(history(between=-0.5, within=0.8, noise=0.1), "value", within="composer")
    found = result.summary.row(0, named=True)
    assert found["ci_low"] < 0.8 < found["ci_high"] < 0.9
    assert found["between"] == pytest.approx(-0.5, abs=0.05)
    assert (result.axis, result.curves["time"].min() >= 20, found["unit"]) == ("age", True, "composer")
    assert np.diff(result.curves["value"]).min() > 0
    unborn = mg.trend_table(
        history(between=-0.5, within=0.8, noise=0.1).drop("born"), "value", within="composer"
    )
    assert unborn.summary["slope"][0] == pytest.approx(found["slope"])


def test_movements_are_no_more_evidence_than_their_work():
    works = history().filter(composer="c11").with_columns(work=pl.format("Op. {}", "piece"))
    movements = pl.concat([works] * 4).drop("piece").with_row_index("piece")
    assert_frame_equal(
        *(mg.trend_table(table, "value").summary.drop("pieces") for table in (works, movements))
    )


def test_a_genre_that_came_late_is_no_trend_once_adjusted_for():
    table = history(n=30, noise=0.05)
    is_song = pl.Series(np.random.default_rng(1).random(table.height)) < (table["date"] - 1650) / 300
    table = table.with_columns(pl.col("value") + is_song.cast(pl.Int8) * 3, genre=is_song.cast(pl.String))
    plain, adjusted = (
        mg.trend_table(table, "value", adjust=held).summary["slope"][0] for held in (None, "genre")
    )
    assert plain > 0.05 > 0.005 > abs(adjusted)


@pytest.mark.parametrize(
    ("kind", "shape"),
    [("step", lambda year: 3.0 * (year > 1800)), ("bend", lambda year: np.maximum(year - 1800, 0) / 20)],
)
def test_a_planted_change_point_is_found(kind, shape):
    result = mg.trend_table(history(n=40, noise=0.3, shape=shape), "value")
    first = result.changes.row(0, named=True)
    assert (first["kind"], first["p"] < 0.01, first["size"] > 0) == (kind, True, True)
    assert first["time"] == pytest.approx(1800, abs=12)
    truth = shape(result.curves["time"].to_numpy())
    assert np.corrcoef(truth, result.curves["value"])[0, 1] > 0.9


def test_a_straight_line_has_no_change_point():
    p = [mg.trend_table(history(seed, 20, 0.3, 0.3), "value").summary["change_p"][0] for seed in range(60)]
    assert np.mean(np.array(p) < 0.05) <= 0.12


def test_the_edges_that_rose_and_fell():
    tunes = [[60, 62] * (20 - n) + [60, 67] * (n + 1) + [60] for n in range(11)]
    corpus = melodies(tunes).with_columns(date=pl.Series(range(1800, 1910, 10)).cast(pl.String))
    edges = mg.trend(corpus).edges
    slopes = {(source, target): slope for source, target, slope in edges["source", "target", "slope"].rows()}
    # Each decade, one of the 42 transitions goes over from each edge with D to its like with G.
    expected = {("C4", "G4"): 1, ("G4", "C4"): 1, ("C4", "D4"): -1, ("D4", "C4"): -1}
    assert slopes == pytest.approx({edge: sign / 42 for edge, sign in expected.items()})


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda table: table.drop("date"), {}, "no piece has a date"),
        (lambda table: table.with_columns(date=pl.lit("soon")), {}, "no piece has a date"),
        (lambda table: table.with_columns(date=1800), {}, r"same date \(1800\)"),
        (lambda table: table.head(10), {}, r"2 composer\(s\) are too few"),
        (lambda table: table.head(3), {}, "at least 4 dated works"),
        (
            lambda table: table.with_columns(date="born"),
            {"within": "composer"},
            "no composer has pieces of more",
        ),
        (lambda table: table.with_columns(composer=None), {"within": "composer"}, "no piece has a composer"),
        (lambda table: table, {"adjust": "genre"}, "unknown column to adjust for"),
        (lambda table: table, {"adjust": "date"}, "no trend is left"),
    ],
)
def test_what_is_missing_is_named(change, options, words):
    with pytest.raises(mg.MelographError, match=words):
        mg.trend_table(change(history()), "value", **options)


def test_the_history_study_finds_what_was_planted():
    rng = np.random.default_rng(0)
    facts = history(n=10).group_by("composer").head(5)
    tunes = [
        (
            60 + np.cumsum(np.where(rng.random(200) < (year - 1650) / 1000, 6, rng.choice([-1, 1], 200))) % 12
        ).tolist()
        for year in facts["date"]
    ]
    corpus = melodies(tunes).with_columns(facts["composer"], facts["date"].cast(pl.String))
    study = mg.reproduce("history", scores=corpus)
    verdicts = dict(study.claims["claim", "verdict"].rows())
    assert verdicts["rare dissonant intervals grew commoner"] == "holds"
    assert verdicts["and fewer notes"] == "does not hold"
    assert len(study.figure().axes) == 6
    one_life = mg.reproduce("history", scores=corpus.where("composer=c1")).claims["verdict"]
    assert [verdict == "not tested" for verdict in one_life] == [True] * 4 + [False] * 2


def test_the_distant_listening_corpus_is_read_as_it_comes(tmp_path):
    array = tsv(
        "onset_div duration_div onset_beat pitch tpc beat_float ts_beats ts_beat_type staff voice duration"
        " is_note_onset mn quarterbeats_playthrough label",
        "0 1 0.0 62 2 3.0 3 4 1 1 1/4 True 0 0 D.I",
        "1 0 1.0 64 4 1.0 3 4 1 1 0 True 1 1 V",
        "1 2 1.0 62 2 1.0 3 4 1 1 1/2 False 1 1 V",
        "1 3 1.0 45 3 1.0 3 4 2 1 3/4 True 1 1 V",
    )
    metadata = tsv(
        "corpus piece composed_start composed_end composer annotated_key key",
        "a op1 .. 1720 Bach d B/F",
        "b op1 1830 1832 Chopin D .",
    )
    write_files(tmp_path, {"in/a/op1.tsv": array, "in/b/op1.tsv": array, "metadata.tsv": metadata})
    corpus = mg.read(tmp_path / "in", labels=tmp_path / "metadata.tsv")
    assert corpus.pieces.select("label", "date", "mode").rows() == [
        ("a", "1720", "minor"),
        ("b", "1830-1832", "major"),
    ]
    columns = ("part", "onset", "duration", "name", "bar", "beat")
    assert corpus[0].table().select(columns).rows() == [(0, 0, 3, "D4", 0, 3), (1, 1, 3, "A2", 1, 1)]


def test_a_workbook_keeps_text_as_text(tmp_path):
    texts = ["=1+1", "{=SUM(1)}", "+3", "007", "http://example.org", "1-2", "Dvořák <b>"]
    table = pl.DataFrame({"=piece": texts, "entropy": [1.5, None, np.nan, 2, 3, 4, 5], "bars": [[1, 2]] * 7})
    mg.write_table(table, tmp_path / "out.XLSX")
    back = pl.read_excel(tmp_path / "out.XLSX")
    assert back["=piece"].to_list() == texts
    assert back.select("entropy", "bars").rows()[:3] == [(1.5, "1 2"), (None, "1 2"), (None, "1 2")]
    sheet = zipfile.ZipFile(tmp_path / "out.XLSX").read("xl/worksheets/sheet1.xml")
    assert (b"<f" in sheet, b"hyperlink" in sheet) == (False, False)
    with pytest.raises(mg.MelographError, match="worksheet holds"):
        mg.write_table(pl.DataFrame({"n": np.arange(2**20)}), tmp_path / "out.XLSX")
    assert pl.read_excel(tmp_path / "out.XLSX").height == 7


def test_workbooks_of_ours_are_passed_over_and_read_back(dated_folder, cli):
    folder = dated_folder / "in"
    for command in ("analyze", "notes") * 2:
        assert cli(command, folder, "-o", folder / f"{command}.xlsx").status == 0
    with collecting() as notices:
        corpus = mg.read(folder)
    assert (len(corpus), len(in_words(notices))) == (8, 1)
    back = read((folder / "notes.xlsx").read_bytes(), ".xlsx")
    assert_frame_equal(back.table().drop("about"), corpus.table().drop("about"))
