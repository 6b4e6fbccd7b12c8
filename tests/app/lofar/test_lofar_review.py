import csv
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from pypdf import PdfReader

import halocline
from halocline import io, lofar
from halocline.lofar.finding import with_contacts
from halocline_app.cli.main import main

TIMES_S = np.arange(300) + 0.5


@pytest.fixture
def stored(tmp_path):
    """A result as a search would leave it: a passing vessel of four lines, and the mains."""
    rng, path = np.random.default_rng(0), tmp_path / "1.250810120000.wav"
    soundfile.write(path, rng.normal(0, 0.01, 300 * 400), 400)
    along_m = 8 * (TIMES_S - 150)
    range_m = np.hypot(250, along_m)

    def track(hz, passes=True, **family):
        pitch = 1 - passes * 8 * along_m / range_m / 1500
        return lofar.Track(
            times_s=TIMES_S,
            frequencies_hz=hz * pitch + rng.normal(0, 0.02, 300),
            levels_db=-20 * np.log10(range_m if passes else 0 * range_m + 500),
            start_s=0,
            end_s=300,
            snr_db=10,
            level_db=-54,
            score=50,
            **family,
        )

    shaft = [track(9 * n, family=1, harmonic=n, fundamental_hz=9.0) for n in (3, 4, 10)]
    recording = io.open_recording(path)
    searched = lofar.detect(rng.normal(size=3200), 400).detection
    found = replace(searched, tracks=(*shaft, track(171), track(50, passes=False)))
    lines = lofar.detected_lines(found, lofar.DetectionSettings())
    report = lofar.Report(recording=recording, annotations=lines, detection=found)
    with_contacts(report, recording, lofar.ContactSettings()).save(tmp_path / "lines.json")
    return tmp_path / "lines.json"


@pytest.fixture
def tab(stored, window, settle):
    window.documents.open_paths([stored])
    settle(window)
    return window.workspace.tab


def do(tab, action, *rows):
    for contact in tab.model.listing.contacts:
        tab.table.set_open(contact)
    tab.table.select_rows(rows)
    tab.table.choice_changed.emit()
    tab.commands[action].trigger()


def rows(tab):
    return tab.model.listing.rows.value


def cell(tab, row, title):
    return next(column for column in tab.table.columns if column.title == title).shown(row)


def test_a_stored_result_opens_to_one_row_for_a_vessel_without_a_new_search(tab):
    vessel, mains = tab.table.rows  # the sound is noise, so a search would have found neither
    assert (vessel.name, len(vessel.lines), mains.name) == ("Contact 1", 4, "Line")
    assert cell(tab, vessel, "Closest").startswith("12:02:")
    assert cell(tab, vessel, "Speed (m/s)").startswith(("7.9", "8.0"))
    assert tab.model.result().contacts == [vessel.item]


def test_a_contact_is_named_and_judged_as_one_and_saved_with_the_project(
    tab, window, new_window, settle, tmp_path
):
    do(tab, "Reject", rows(tab)[0].lines[0])
    do(tab, "Accept", rows(tab)[0])
    tab.model.editor.label(rows(tab)[:1], "Ferry")
    settle(window)
    window.documents.save_as(tmp_path / "work.halocline")
    settle(window)

    again = new_window()
    again.documents.open_project(tmp_path / "work.halocline")
    settle(again)
    ferry, mains = rows(again.workspace.tab)
    assert (ferry.name, ferry.item.decision, mains.item.decision) == ("Ferry", "accepted", "")
    assert [each.decision for each in ferry.marks] == ["rejected", *["accepted"] * 3]
    assert not main(["export", f"{tmp_path}/work.halocline", "-o", f"{tmp_path}/work.csv"])
    table = list(csv.DictReader((tmp_path / "work.csv").read_text("utf-8-sig").splitlines()))
    assert sorted(row["kind"] for row in table) == ["contact", *["line"] * 4]


def test_a_contact_is_measured_again_when_its_lines_change(tab, window, settle):
    do(tab, "Ungroup", *rows(tab)[0].lines[:3])
    settle(window)
    assert rows(tab)[0].item.shaft_hz is None and rows(tab)[0].item.closest_m
    do(tab, "Group", *(row for row in rows(tab) if getattr(row.item, "harmonic", None)))
    settle(window)
    assert {len(row.lines): row.item.shaft_hz for row in tab.model.listing.contacts} == {
        1: None,
        3: pytest.approx(9, rel=1e-3),
    }
    for _ in range(2):
        tab.undo_stack.undo()
    settle(window)
    assert [len(row.lines) for row in rows(tab)] == [4, 0] and not tab.marks()


def test_a_line_is_split_merged_and_trimmed_with_undo(tab):
    def spans():
        return [(r.item.start_s, r.item.end_s, r.item.decision) for r in rows(tab)[1:]]

    tab.model.clicked_s = 100
    do(tab, "Split", rows(tab)[1])
    assert spans() == [(0, 100, ""), (100, 300, "")]
    do(tab, "Merge", *rows(tab)[1:])
    assert spans() == [(0, 300, "")]
    tab.model.select((40, 45), (260, 55))
    do(tab, "Trim", rows(tab)[1])
    assert spans() == [(0, 40, "rejected"), (40, 260, ""), (260, 300, "rejected")]
    for _ in range(2):
        tab.undo_stack.undo()
    assert spans() == [(0, 100, ""), (100, 300, "")]
    do(tab, "Merge", *rows(tab)[0].lines[:2])
    assert "side by side" in tab.banner.label.text() and len(rows(tab)[0].lines) == 4


def test_a_known_line_is_listed_once_and_then_ignored(tab, window, settle):
    do(tab, "Ignore", rows(tab)[1])
    settle(window)
    assert tab.model.searcher.contact_settings.value.ignore_hz == (50,)
    assert [row.name for row in rows(tab)] == ["Contact 1"]
    assert "1 known and ignored" in tab.results.summary.text()
    tab.undo_stack.undo()
    settle(window)
    assert len(rows(tab)) == 2


def test_a_verdict_changes_its_row_without_making_the_list_again(tab):
    before = rows(tab)
    do(tab, "Reject", before[1])
    assert rows(tab) is before and cell(tab, before[1], "Decision") == "rejected"
    tab.undo_stack.undo()
    assert rows(tab) is before and cell(tab, before[1], "Decision") == ""


def test_the_approach_shows_its_evidence_and_its_page_is_written(tab, window, settle, tmp_path):
    tab.results.pages.setCurrentIndex(1)
    heard, fit = tab.results.page.doppler.traces
    assert heard.y == pytest.approx(np.interp(heard.x, fit.x, fit.y), abs=0.5)
    assert (fit.y[0], fit.y[-1]) == pytest.approx((7.8, -7.8), abs=0.2)

    tab.model.editor.label(rows(tab)[:1], "<b>Ferry")
    tab.export("Contact's page as PDF", tmp_path / "page.pdf")
    settle(window)
    page = PdfReader(tmp_path / "page.pdf")
    text = "".join(page.pages[0].extract_text().split())
    assert len(page.pages) == 1 and len(page.pages[0].images) == 1
    assert all(words in text for words in ("<b>Ferry", "171.0", "knots", "false_alarm"))
    assert "2025-08-1012:02:30UTC±" in text and "12:04" in text  # the closest point, and a tick


@pytest.fixture
def two_channels(tmp_path):
    """A line at 60 Hz on the first; on the second one at 90 Hz, and one beyond the usual band."""
    time_s = np.arange(24_000)[:, None] / 1000
    tones = np.sin(2 * np.pi * time_s * (60, 90)) + (0, 1) * np.sin(2 * np.pi * 310 * time_s)
    noise = np.random.default_rng(0).normal(size=tones.shape)
    soundfile.write(tmp_path / "two.wav", 0.01 * (tones + noise), 1000)
    return tmp_path / "two.wav"


def test_the_command_says_what_it_searched_and_what_lies_outside(two_channels, capsys):
    output = str(two_channels.with_suffix(".json"))
    assert not main(["lines", str(two_channels), "-o", output, "--channel", "1"])
    said = capsys.readouterr().out
    assert "0 to 200 Hz of channel 1" in said and "310.0 Hz" in said
    assert [line.channel for line in halocline.load(output).annotations] == [1]


def test_all_channels_are_listed_and_a_row_turns_the_picture_to_its_own(
    two_channels, window, settle
):
    window.documents.open_paths([two_channels])
    settle(window)
    tab = window.workspace.tab
    assert "90.0 Hz" in tab.banner.label.text() and "channel 1" in tab.banner.label.text()
    tab.model.detector.set(replace(tab.model.detector.value, all_channels=True))
    settle(window)
    assert "all 2 channels" in tab.results.summary.text()
    found = tab.model.searcher.findings.value
    tab.table.selectRow(next(n for n, row in enumerate(tab.table.rows) if row.item.channel))
    settle(window)
    assert tab.model.channel == 1 and tab.model.searcher.current is found
    assert [round(row.item.frequency_hz) for row in tab.table.choice] == [90]


def test_the_tab_opens_on_one_passing_vessel(window, settle):
    window.workspace.show_tab("lofar")
    settle(window)
    tab = window.workspace.tab
    (vessel,), truth = tab.model.listing.contacts, tab.recording.truth
    for name in ("shaft_hz", "blades", "closest_s", "closest_m", "speed_mps"):
        assert getattr(vessel.item, name) == pytest.approx(truth[name][0], rel=0.1)
