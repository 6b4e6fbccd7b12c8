"""A tow worked out in the time domain, with the array moving while it listens."""

import json
from datetime import UTC, datetime, timedelta
from functools import cache, reduce

import numpy as np
import pytest
import soundfile
from geographiclib.geodesic import Geodesic

from halocline import InputError, oawrs
from halocline.io import ArrayRecording
from halocline.oawrs.array.ship_logs import read_log
from halocline.oawrs.maps.earth import to_earth

START = datetime(2024, 5, 17, 23, 59, 40, tzinfo=UTC)  # the tow runs through midnight
ORIGIN_DEG = (69.6, 18.9)
RATE_HZ, SECONDS, ELEMENTS, SPACING_M, SPEED_MPS = 2000, 24, 32, 1.1, 1500.0
PULSE = {"centre_frequency_hz": 600.0, "bandwidth_hz": 100.0, "pulse_s": 0.5}
CELL_M = SPEED_MPS / (2 * PULSE["bandwidth_hz"])
SENT_S = (1.3, 8.3, 15.3)
TARGETS = (1500 - 900j, 1900 + 400j, -300 - 1700j)  # all to starboard
TOW_MPS, RADIUS_M = 2.5, 1500.0


def along_track(run_m):
    """Place and unit heading of a ship that sets out north-east and turns to starboard."""
    ahead = np.exp(1j * (np.radians(50) - np.asarray(run_m) / RADIUS_M))
    return 1j * RADIUS_M * (ahead - np.exp(1j * np.radians(50))), ahead


def heard(layback_m, mooring=None, first_leads=False):
    time_s = np.arange(SECONDS * RATE_HZ)[:, None] / RATE_HZ
    x_m = (np.arange(ELEMENTS) - (ELEMENTS - 1) / 2) * SPACING_M * (-1 if first_leads else 1)
    samples = np.random.default_rng(0).normal(0, 1e-3, (len(time_s), ELEMENTS))
    for sent_s in SENT_S:
        for target, peak in ((None, 0.5), *((target, 2e-3) for target in TARGETS)):
            source = along_track(TOW_MPS * sent_s)[0] if mooring is None else mooring
            centre = along_track(TOW_MPS * sent_s - layback_m)[0]
            via = source if target is None else target
            due = round((sent_s + (abs(via - source) + abs(via - centre)) / SPEED_MPS) * RATE_HZ)
            span = slice(due - RATE_HZ // 10, due + RATE_HZ * 6 // 10)
            centre, ahead = along_track(TOW_MPS * time_s[span] - layback_m)
            left_s = time_s[span]
            for _ in range(3):
                source = along_track(TOW_MPS * left_s)[0] if mooring is None else mooring
                via = source if target is None else target
                path_m = abs(via - source) + abs(via - centre - x_m * ahead)
                left_s = time_s[span] - path_m / SPEED_MPS
            t = left_s - sent_s - PULSE["pulse_s"] / 2
            cycles = 600 * t + PULSE["bandwidth_hz"] / PULSE["pulse_s"] * t**2 / 2
            samples[span] += peak * (abs(t) < PULSE["pulse_s"] / 2) * np.cos(2 * np.pi * cycles)
    return samples


def fix_at(second):
    place, ahead = along_track(TOW_MPS * second)
    position_deg = to_earth(ORIGIN_DEG, place.real, place.imag)
    return START + timedelta(seconds=second), *position_deg, (90 - np.angle(ahead, True)) % 360


@cache
def fixes():
    return [fix_at(second) for second in range(-200, SECONDS + 30, 2)]


def sentence(body):
    return f"${body}*{reduce(int.__xor__, body.encode()):02X}\r\n"


def nmea(dated=True, heading=False):
    for at, latitude, longitude, heading_deg in fixes():
        place = f"{int(latitude):02}{latitude % 1 * 60:08.5f},N,"
        place += f"{int(longitude):03}{longitude % 1 * 60:08.5f},E"
        yield sentence(f"GPGGA,{at:%H%M%S}.00,{place},1,08,1.0,5.0,M,,M,,")
        if heading:
            yield sentence(f"HCHDG,{(heading_deg - 9) % 360:.2f},,,9.0,E")
        if dated:
            yield sentence(f"GPRMC,{at:%H%M%S}.00,A,{place},4.9,40.0,{at:%d%m%y},,")


def recording_of(samples, **more):
    values = {"sample_rate_hz": RATE_HZ, "element_spacing_m": SPACING_M, **PULSE, **more}
    return ArrayRecording.from_samples(
        samples, start_time=START, sound_speed_mps=SPEED_MPS, **values
    )


def misses_m(contacts):
    """From each target to the nearest contact, on the ellipsoid."""
    places = [(contact["latitude_deg"], contact["longitude_deg"]) for contact in contacts]
    truths = [to_earth(ORIGIN_DEG, target.real, target.imag) for target in TARGETS]
    return [min(Geodesic.WGS84.Inverse(*a, *b)["s12"] for b in places) for a in truths]


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "ship.nmea").write_text("".join(nmea()))
    return str(path)


def test_blasts_set_time_zero_and_tell_which_end_leads(log):
    mooring = 700 + 900j
    recipe = oawrs.Recipe().updated(
        {
            "navigation": log,
            "layback_m": 250,
            "source_mooring_deg": to_earth(ORIGIN_DEG, mooring.real, mooring.imag),
        }
    )
    tow = oawrs.towed(recording_of(heard(250, mooring, first_leads=True)), recipe)
    # Unless the sweep's Doppler shift is allowed for, they come out 5 ms early.
    np.testing.assert_allclose(tow.navigation["time_s"], SENT_S, atol=1.5e-3)
    place, ahead = along_track(TOW_MPS * (np.array(SENT_S) + 0.25) - 250)
    np.testing.assert_allclose(tow.navigation["axis_deg"], 270 - np.angle(ahead, True), atol=0.1)
    source = tow.navigation["source_east_m"] + 1j * tow.navigation["source_north_m"]
    np.testing.assert_allclose(source, mooring - place, atol=1)
    assert oawrs.towed(tow, recipe) is tow


def test_a_schedule_cuts_where_it_says_and_takes_its_phase_from_the_blasts():
    recording = recording_of(heard(300), source_east_m=300)
    stated = oawrs.Recipe().updated({"ping_interval_s": 7, "first_ping_s": 1.3})
    tow = oawrs.towed(recording, stated)
    assert tow.samples.shape == (4, 7 * RATE_HZ, ELEMENTS)
    np.testing.assert_allclose(tow.samples[1, :50], recording.samples[0, 16_600:16_650], 1e-6)
    assert np.isnan(tow.samples[3, -1]).all()
    found = oawrs.towed(recording, stated.updated({"first_ping_s": None}))
    np.testing.assert_allclose(found.navigation["time_s"], tow.navigation["time_s"], atol=2e-3)


def test_a_lost_ping_and_a_bang_make_no_false_ping():
    samples = np.tile(heard(300)[: 21 * RATE_HZ], (2, 1))
    samples[22 * RATE_HZ : 23 * RATE_HZ + 500] = 0
    samples[12 * RATE_HZ] += 30
    recipe = oawrs.Recipe().updated({"pings_from": "blasts"})
    tow = oawrs.towed(recording_of(samples, source_east_m=300), recipe)
    np.testing.assert_allclose(tow.navigation["time_s"], [*SENT_S, 29.3, 36.3], atol=2e-3)


def test_noise_holds_no_blast():
    noise = recording_of(np.random.default_rng(1).normal(size=(8000, 4)))
    with pytest.raises(InputError, match="No direct blast"):
        oawrs.towed(noise, oawrs.Recipe().updated({"pings_from": "blasts"}))


def table(header, row, separator=","):
    return "\n".join(separator.join(cells) for cells in [header, *(row(*fix) for fix in fixes())])


def gpx():
    points = "".join(
        f'<trkpt lat="{a}" lon="{o}"><time>{at:%Y-%m-%dT%H:%M:%S}Z</time></trkpt>'
        for at, a, o, _ in fixes()
    )
    return f'<?xml version="1.0"?><gpx version="1.1"><trk><trkseg>{points}</trkseg></trk></gpx>'


LOGS = {
    "dated NMEA": lambda: "".join(nmea()),
    "NMEA with no date": lambda: "".join(nmea(dated=False, heading=True)),
    "NMEA among noise": lambda: "".join(
        f"12:00 {line}!AIVDM,1*00\n{line.replace('69', '59')}\xff\n" for line in nmea()
    ),
    "GPX": gpx,
    "ISO times": lambda: table(
        ["time", "lat", "lon"], lambda at, a, o, _: [at.isoformat(), str(a), str(o)]
    ),
    "MATLAB's dates": lambda: table(
        ["Time_UTC", "Boat_Latitude", "Boat_Longitude"],
        lambda at, a, o, _: [f"{at:%d-%b-%Y %H:%M:%S}.000", str(a), str(o)],
    ),
    "a European sheet": lambda: table(
        ["Date", "Time", "Latitude", "Longitude", "Heading"],
        lambda at, *rest: [
            f"{at:%d.%m.%Y}",
            f"{at:%H:%M:%S}",
            *(f"{value:.7f}".replace(".", ",") for value in rest),
        ],
        ";",
    ),
    "an American sheet": lambda: table(
        ["Timestamp", "Lat", "Long"],
        lambda at, a, o, _: [f"{at:%m/%d/%Y %I:%M:%S %p}", str(a), str(o)],
    ),
    "Unix times": lambda: table(
        ["time_s", "latitude_deg", "longitude_deg"],
        lambda at, a, o, _: [str(at.timestamp()), str(a), str(o)],
    ),
}


@pytest.mark.parametrize("kind", LOGS)
def test_every_kind_of_log_gives_the_same_fixes(kind, tmp_path):
    (path := tmp_path / "log.txt").write_text(LOGS[kind](), encoding="utf-8")
    found, (times, *expected, heading_deg) = read_log(path, START), zip(*fixes(), strict=True)
    np.testing.assert_allclose(found.time_s, [(at - START).total_seconds() for at in times])
    np.testing.assert_allclose([found.latitude_deg, found.longitude_deg], expected, atol=2e-7)
    if kind in ("NMEA with no date", "a European sheet"):
        np.testing.assert_allclose(found.heading_deg, heading_deg, atol=0.01)


def test_a_log_of_another_day_is_refused_with_both_spans(log):
    recipe = oawrs.Recipe().updated({"navigation": log, "start_utc": "2024-05-20 10:00"})
    with pytest.raises(InputError, match=r"covers 2024-05-17 23:56:20 .* 2024-05-20 10:00:00"):
        oawrs.towed(recording_of(np.zeros((2000, 4))), recipe)


def test_wav_files_and_a_log_put_targets_within_a_range_cell(log, tmp_path):
    from halocline_app.cli.main import main

    (folder := tmp_path / "tow").mkdir()
    for index, part in enumerate(np.split(heard(0), 4)):  # pings straddle the joins
        name = f"array_{START + timedelta(seconds=6 * index):%Y%m%dT%H%M%SZ}.wav"
        soundfile.write(folder / name, part, RATE_HZ, "PCM_24")
    x_m = (np.arange(ELEMENTS) - (ELEMENTS - 1) / 2) * SPACING_M
    (tmp_path / "positions.csv").write_text("x,y\n" + "".join(f"{x},0\n" for x in x_m))
    described = PULSE | {"sound_speed_mps": SPEED_MPS, "positions": tmp_path / "positions.csv"}
    options = described | {"navigation": log, "method": "cbf", "pixel_m": 200, "pings_averaged": 3}
    words = [word for name, v in options.items() for word in (f"--{name.replace('_', '-')}", v)]
    assert not main([str(word) for word in ("image", folder, "-o", tmp_path / "out.json", *words)])
    listed = json.loads((tmp_path / "out.json").read_text())["contacts"]
    for ping in (1, 2, 3):
        assert max(misses_m([c for c in listed if c["ping"] == ping])) < CELL_M
    assert len({contact["id"] for contact in listed}) <= 3 * len(TARGETS) + 1


def test_an_array_that_steams_away_from_its_source_is_charted_and_surveyed(log):
    mooring = -500 - 400j
    settings = {"source_mooring_deg": to_earth(ORIGIN_DEG, mooring.real, mooring.imag)}
    settings |= {"navigation": log, "method": "cbf", "beams": 64, "pixel_m": 200}
    recording = recording_of(heard(0, mooring)[: 7 * RATE_HZ])
    result = oawrs.image(recording, survey="on", survey_cell_m=200, **settings)
    pose = result.beams.frames[0].pose
    arrival_m = complex(*pose.array_m(pose.direct_m))
    source_m = complex(pose.source_east_m, pose.source_north_m)
    assert 2 * pose.direct_m == pytest.approx(abs(arrival_m - source_m), abs=1e-6)
    assert 2 * pose.direct_m > pose.baseline_m + 1
    for level_db in (result.map.images["cbf"], result.survey.strength_db):
        assert np.isfinite(level_db).mean() > 0.5
