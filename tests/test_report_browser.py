"""The page, opened from disk in Chromium, with what it plays recorded on its way to the speakers."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from fakes import RATE, SHARES
from playwright.sync_api import expect, sync_playwright
from scipy.signal import correlate
from test_report import job_with_page
from tones import sdr

HOSTILE = '</script><img src=x onerror="window.harmed=1"> $data & Скрипка'
OUTPUT_RATE = 48000
TAP = """
window.heard = [];
window.AudioContext = class extends AudioContext {
  constructor(options) {
    super(options);
    const [speakers, tap] = [this.destination, new GainNode(this)];
    Object.defineProperty(this, "destination", {value: tap});
    const recorder = `registerProcessor("recorder", class extends AudioWorkletProcessor {
      process([[left]]) { this.port.postMessage(left ?? new Float32Array(128)); return true; } })`;
    window.tapped = this.audioWorklet.addModule("data:text/javascript," + encodeURIComponent(recorder)).then(() => {
      const node = new AudioWorkletNode(this, "recorder");
      node.port.onmessage = ({data}) => heard.push(data);
      tap.connect(node).connect(speakers);
    });
  }
};
"""


def glide(seconds):
    """Its pitch tells the time."""
    return 0.3 * np.sin(2 * np.pi * (200 * seconds + 20 * seconds**2))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A bar lasts a second. Version 1 has the viola at -2 times its level; version 2 the cello at -3, in bars 3-4."""
    job = job_with_page(tmp_path_factory.mktemp("a #1 100%"))
    escaped = HOSTILE.replace("&", "&amp;").replace("<", "&lt;")
    job.score.write_text(
        job.score.read_text("utf-8").replace("Old Hundredth", escaped).replace(">Violin 2<", f">{escaped}<"), "utf-8"
    )
    soundfile.write(job.recording, glide(np.arange(13 * RATE) / RATE), RATE, "FLOAT")
    align = job.fakes.aligner.work

    def doubt_bar_6(*arguments, **options):
        found = align(*arguments, **options)
        return replace(found, notes=tuple(replace(n, confidence=float(n.note.bar != 5)) for n in found.notes))

    job.fakes.aligner.work = doubt_bar_6
    job.run("viola=horn", seed=1)
    job.run("cello=flute:3-4")
    return job.out


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, folder):
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
    page.add_init_script(TAP)
    page.goto((folder / "report.html").as_uri())
    page.evaluate("tapped")
    yield page
    page.close()
    assert problems == []


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def listen(page, seconds):
    """What is played next, from its first sound."""
    page.evaluate("heard.length = 0")
    start = "heard.findIndex((block) => block.some((sample) => Math.abs(sample) > 0.001))"
    page.wait_for_function(f"{start} >= 0 && (heard.length - {start}) * 128 > {seconds * OUTPUT_RATE}")
    samples = page.evaluate(f"heard.slice({start}).map((block) => block.join()).join()")
    return np.array(samples.split(","), float)[: int(seconds * OUTPUT_RATE)]


def gain(page):
    """Against the recording, once the change that was just made has reached the speakers."""
    return np.std(listen(page, 0.45)[-OUTPUT_RATE // 10 :]) / (0.3 / 2**0.5)


def matches(heard, times):
    """The SDR of each 20 ms, against the recording at `times`, after the opening fade."""
    expected = glide(times)
    lag = correlate(heard, expected).argmax() - len(expected) + 1
    assert 0 <= lag < 1200
    windows = [slice(start, start + 960) for start in range(2400, len(heard) - 2400, 480)]
    return [sdr(expected[window], heard[lag:][window]) for window in windows]


def test_the_stems_add_up_to_the_recording_with_no_seam_between_pieces(page):
    press(page, "0 g 8 Enter Space")
    assert min(matches(listen(page, 1.4), 7 + np.arange(2 * OUTPUT_RATE) / OUTPUT_RATE)) > 20


def test_a_loop_goes_round_exactly_and_ends_when_you_go_elsewhere(page):
    press(page, "0 ArrowRight i o Space")
    found = matches(listen(page, 1.4), 1 + np.arange(int(1.5 * OUTPUT_RATE)) / OUTPUT_RATE % 1)
    assert sum(match < 20 for match in found) <= 3  # those that hold the crossfade
    expect(page.locator(".looped")).to_have_count(1)
    page.locator('[data-bar="8"]').click()
    expect(page.locator("#loop")).to_have_attribute("aria-pressed", "false")


def test_versions_switch_without_stopping_and_sound_as_their_mixes_do(page):
    press(page, "ArrowRight ArrowRight ArrowRight i o Space")
    assert gain(page) == pytest.approx(abs(1 - 4 * SHARES["cello"]), abs=0.03)
    page.get_by_role("button", name="Viola → horn").click()
    assert gain(page) == pytest.approx(1 - 3 * SHARES["viola"], abs=0.03)
    press(page, "0")
    assert gain(page) == pytest.approx(1, abs=0.03)
    press(page, "a")
    expect(page.get_by_role("button", name="Viola → horn")).to_have_attribute("aria-pressed", "true")


def test_solo_mute_and_faders_work_by_mouse_and_keys_and_follow_a_part_to_its_new_instrument(page):
    press(page, "0")
    page.get_by_label("Solo Viola").click()
    press(page, "Space")
    assert gain(page) == pytest.approx(SHARES["viola"], abs=0.02)
    press(page, "1")
    assert gain(page) == pytest.approx(2 * SHARES["viola"], abs=0.02)
    press(page, "0 r ArrowDown m ArrowUp , , , , , ,")
    assert gain(page) == pytest.approx(1 - SHARES["cello"] - SHARES["viola"] / 2, abs=0.02)


def test_a_click_on_a_bar_takes_the_cursor_there_and_it_moves_on_with_the_sound(page):
    bar = page.locator('[data-bar="9"]')
    bar.click()
    expect(page.locator("#bar")).to_have_value("10")
    box, cursor = bar.bounding_box(), page.locator("#cursor").bounding_box()
    assert box["x"] < cursor["x"] < box["x"] + box["width"] / 3
    assert cursor["y"] == pytest.approx(box["y"], abs=2)
    assert page.evaluate("[...document.images].some((picture) => picture.naturalWidth)")
    press(page, "Space")
    expect(page.locator("#clock")).to_have_text("0:13 / 0:13", timeout=30000)
    expect(page.locator("#play")).to_have_attribute("aria-label", "Play")
    last = page.locator('[data-bar="11"]').bounding_box()
    assert page.locator("#cursor").bounding_box()["x"] == pytest.approx(last["x"] + last["width"], abs=2)


def test_dragging_over_bars_loops_them(page):
    page.locator('[data-bar="3"]').drag_to(page.locator('[data-bar="1"]'))
    assert [page.input_value(f"#loop-{end}") for end in ("first", "last")] == ["2", "4"]


def test_tempo_doubts_and_range_warnings_are_shown_and_can_be_gone_to(page):
    expect(page.locator("#tempo")).to_have_text("♩ = 240")
    expect(page.locator(".bar.doubtful")).to_have_attribute("data-bar", "5")
    expect(page.locator("#notes")).to_contain_text("to stay within its range")
    expect(page.locator(".system .strained")).to_have_count(1)
    press(page, "w")
    expect(page.locator("#bar")).to_have_value("3")
    page.get_by_role("link", name="6", exact=True).click()
    expect(page.locator("#bar")).to_have_value("6")


def test_names_in_the_score_stay_text(page):
    assert page.title() == page.inner_text("h1") == HOSTILE
    expect(page.locator(".name").nth(1)).to_contain_text(HOSTILE)
    assert page.evaluate("window.harmed") is None


def test_a_page_that_is_moved_from_its_media_says_so(page, folder, tmp_path):
    page.goto(shutil.copy(folder / "report.html", tmp_path / "report.html").as_uri())
    press(page, "Space")
    expect(page.get_by_role("alert")).to_contain_text("Keep this page beside")
