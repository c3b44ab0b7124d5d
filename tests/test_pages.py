"""The report and the listening test, in headless Chromium."""

import os
import shutil
import signal
import subprocess
import sys
import time

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import melograph as mg

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="Chromium is not on the PATH"
)
MARKUP = "</script><script>window.hacked = 1</script><img src=x> $x$"
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"]  # fmt: skip


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        page, complaints = (
            playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_context().new_page(),
            [],
        )
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("file:", "data:", "blob:")) or complaints.append(request.url)
            ),
        )
        yield page
        assert complaints == []


def lit(page, chart, trace):
    return page.evaluate(f"document.getElementById('{chart}').data[{trace}].x.length")


def test_a_corpus_report(page, kinder, tmp_path):
    titles = pl.Series([MARKUP, "=1+1", *kinder.pieces["title"][2:30]])
    corpus = kinder[:30].with_columns(title=titles, label=pl.Series([MARKUP, "b"] * 15))
    mg.write_report(corpus, tmp_path / "r.html", title=MARKUP, figures=tmp_path / "figures")
    assert (tmp_path / "figures" / "confusion.png").exists()
    page.goto((tmp_path / "r.html").as_uri())
    page.wait_for_selector("body[data-ready]")
    assert (page.inner_text("#corpus h1"), page.evaluate("window.hacked")) == (MARKUP, None)
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")

    page.get_by_role("button", name="entropy").press("Enter")
    assert (
        page.inner_text("#table tbody td") == mg.analyze(corpus).sort("entropy", nulls_last=True)["piece"][0]
    )
    with page.expect_download() as download:
        page.click("#download")
    assert pl.read_csv(download.value.path())["title"][1] == "'=1+1"
    page.fill("#search", "=1+1")
    page.get_by_role("link", name="kinder0.abc#2").press("Enter")
    expect(page.locator("#name")).to_have_text("=1+1")

    pitch = int(corpus[1].notes["pitch"][0])
    page.select_option("#light", str(pitch))
    assert lit(page, "roll", 2) == 3 * (corpus[1].notes["pitch"] == pitch).sum()
    page.select_option("#light", "")
    page.locator("#network").scroll_into_view_if_needed()
    for trace in (5, -1):  # an arrow, then a note
        box = (
            page.locator("#network .scatterlayer .trace:has(.point)")
            .nth(min(trace, 0))
            .locator(".point")
            .first.bounding_box()
        )
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
        page.wait_for_function(
            f"document.getElementById('network').data[7].x.length === {2 if trace == 5 else 1}"
        )
        assert lit(page, "roll", 2) > 0
    page.press("#play", "Enter")
    expect(page.locator("#status")).to_have_text("bar 2", timeout=15_000)
    assert lit(page, "network", 7) == 1


@pytest.mark.skipif(os.name != "posix", reason="sends Ctrl-C as a signal")
def test_watching(page, tmp_path):
    score, report = tmp_path / "tune.abc", tmp_path / "r.html"
    score.write_text("X:1\nT:First\nK:C\nCDEC|GEDC|")
    command = [sys.executable, "-m", "melograph", "report", score, "-o", report, "--watch"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("Watching" in line for line in process.stderr)
            page.goto(report.as_uri())
            expect(page.locator("#name")).to_have_text("First")
            before = report.read_bytes()
            score.write_text("X:1\nT:Half")
            assert any("Keeping the last page" in line for line in process.stderr)
            assert report.read_bytes() == before
            score.write_text("X:1\nT:Second\nK:C\nC|")
            expect(page.locator("#name")).to_have_text("Second", timeout=30_000)
            page.goto("about:blank")
        finally:
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["r.html", "tune.abc"]


def test_the_listening_test(page, cli, tmp_path):
    command = ["blind-test", "corpus:kinder", "--generator", "first-order", "--judge", "human", "--trials", 1]
    assert cli(*command, "-o", tmp_path / "t.html").status == 0
    assert "control" not in (tmp_path / "t.html").read_text()
    page.goto((tmp_path / "t.html").as_uri())
    for answer in "BA":
        for name in ("Play A", "Play B", f"{answer} is real"):
            page.get_by_role("button", name=name).click()
    with page.expect_download() as download:
        page.click("#save")
    assert cli(*command, "--answers", download.value.path(), "-o", "-").table()["answer"].to_list() == [
        "B",
        "A",
    ]
    assert "other trials" in cli(*command, "--answers", download.value.path(), "--seed", 1).err
    # Saving erases nothing, since the download may have failed.
    page.reload()
    expect(page.locator("#progress")).to_contain_text("Finished")
    page.on("dialog", lambda dialog: dialog.accept())
    page.click("#restart")
    expect(page.locator("#progress")).to_have_text("Pair 1 of 2")


def test_the_listening_page_shows_stops_undoes_and_shares_its_progress(page, kinder, tmp_path):
    mg.write_listening_test(mg.blind_trials(kinder, generator="first-order", trials=2), tmp_path / "t.html")
    second = page.context.new_page()
    for tab in (page, second):
        tab.goto((tmp_path / "t.html").as_uri())
    page.get_by_role("button", name="Play B").click()
    expect(page.locator("#playing")).to_have_text("Playing B")
    page.click("#stop")
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)

    for number, (tab, other, answer) in enumerate(((page, second, "A"), (second, page, "B")), 2):
        for name in ("Play A", "Play B", f"{answer} is real"):
            tab.get_by_role("button", name=name).click()
        expect(other.locator("#progress")).to_have_text(f"Pair {number} of 4")
    assert page.evaluate("answers") == {"1": "A", "2": "B"}
    page.click("#undo")
    expect(second.locator("#progress")).to_have_text("Pair 2 of 4")
