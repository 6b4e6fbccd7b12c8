import csv
import json
import os
import signal

import pytest

from halocline_app.cli.batch.ledger import Task
from halocline_app.cli.batch.workers import run_locally
from halocline_app.cli.main import main


@pytest.fixture
def survey(tmp_path, write_tone):
    """Three recordings, two of them with one name, and a damaged file."""
    names = {"one/a.wav": 40, "two/a.wav": 60, "two/=b.wav": 80}
    paths = [write_tone(tmp_path / name, frequency_hz) for name, frequency_hz in names.items()]
    (damaged := tmp_path / "one" / "bad.wav").write_bytes(b"RIFF....WAVE")
    return [paths[0], damaged, *paths[1:]]


def batch(inputs, folder, *options):
    status = main(["batch", "lines", *map(str, inputs), "-o", str(folder), *options])
    with (folder / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        return status, {row["input"]: row for row in csv.DictReader(file)}


def assert_equal_to_single_runs(survey, folder, rows):
    for path in survey:
        single = folder.parent / "single.json"
        if main(["lines", str(path), "-o", str(single)]) == 0:
            result = folder / rows[str(path)]["result"].lstrip("'")
            assert json.loads(result.read_text()) == json.loads(single.read_text())
        else:
            assert path.name == "bad.wav" and "bad.wav" in rows[str(path)]["error"]


def test_a_batch_equals_single_runs_and_repeats_only_what_changed(
    survey, tmp_path, write_tone, capsys
):
    status, rows = batch(survey, folder := tmp_path / "out")
    assert status == 2
    assert "3 done, 0 skipped, 1 failed" in capsys.readouterr().out
    assert_equal_to_single_runs(survey, folder, rows)

    write_tone(survey[0], 45)
    _, again = batch([tmp_path / "*" / "*.wav"], folder)
    assert "1 done, 2 skipped, 1 failed" in capsys.readouterr().out
    assert [row["result"] for row in again.values()] == [row["result"] for row in rows.values()]
    status, rows = batch(survey[:1], folder, "--false-alarm", "0.001")
    rates = [json.loads(rows[str(path)]["settings"])["false_alarm"] for path in survey[::2]]
    assert (status, rates) == (0, [0.001, 0.01])
    assert "1 done, 0 skipped" in capsys.readouterr().out


def test_a_file_that_was_already_in_the_folder_is_left_alone(survey, tmp_path):
    (folder := tmp_path / "out").mkdir()
    (folder / "a.json").write_text("the user's own")
    assert batch(survey[:1], folder)[1][str(survey[0])]["result"] == "a-2.json"
    assert (folder / "a.json").read_text() == "the user's own"


def test_a_summary_that_no_batch_wrote_is_never_replaced(survey, tmp_path):
    (tmp_path / "summary.csv").write_text("the user's own")
    assert main(["batch", "lines", str(survey[0]), "-o", str(tmp_path)]) == 2
    assert (tmp_path / "summary.csv").read_text() == "the user's own"


def test_a_local_worker_that_dies_fails_only_its_own_file(tmp_path):
    class Fatal:
        def __reduce__(self):  # unpickling it ends the worker
            return os._exit, (1,)

    fatal = Task(tmp_path / "fatal.wav", tmp_path / "x", Fatal())
    ordinary = Task(tmp_path / "next.wav", tmp_path / "y", "")
    errors = [outcome.error for _, outcome in run_locally(None, [fatal, ordinary], workers=1)]
    assert "worker died" in errors[0]
    assert "worker died" not in errors[1]


def test_a_batch_on_dask_equals_single_runs_though_a_worker_dies(survey, tmp_path):
    distributed = pytest.importorskip("distributed")
    death = tmp_path / "death"

    class DiesOnce(distributed.WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if finish == "executing" and not death.exists():
                death.touch()
                os.kill(os.getpid(), signal.SIGKILL)

    places = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    scheduler = {"dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **places
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.register_plugin(DiesOnce())
        _, rows = batch(survey, tmp_path / "out", "--scheduler", cluster.scheduler_address)
    assert death.exists()
    assert_equal_to_single_runs(survey, tmp_path / "out", rows)
