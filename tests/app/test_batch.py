import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from halocline_app.cli.batch import command, ledger, workers
from halocline_app.cli.batch.ledger import Assignment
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


@pytest.fixture
def in_this_process(monkeypatch):
    """Spares the tests of the ledger the start of a worker. `between` runs after the booking."""
    between = []

    def run_here(order, tasks, _):
        while between:
            between.pop()()
        for task in tasks:
            yield task, workers._attempt(order, task, workers.code_identity())

    monkeypatch.setattr(command, "run_locally", run_here)
    return between


@pytest.fixture
def scheduler():
    """A Dask scheduler of our own, with no workers, in a process that can be killed."""
    pytest.importorskip("distributed")
    code = """if True:
        import asyncio, distributed
        async def serve():
            places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
            async with distributed.Scheduler(**places) as s:
                print(s.address, flush=True)
                await s.finished()
        asyncio.run(serve())"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, text=True
    ) as process:
        yield process, process.stdout.readline().strip()
        process.kill()


def assert_equal_to_single_runs(survey, folder, rows):
    for path in survey:
        single = folder.parent / "single.json"
        if main(["lines", str(path), "-o", str(single)]) == 0:
            result = folder / rows[str(path)]["result"].lstrip("'")
            assert json.loads(result.read_text()) == json.loads(single.read_text())
        else:
            assert path.name == "bad.wav" and "bad.wav" in rows[str(path)]["error"]


def test_a_batch_equals_single_runs_and_repeats_only_what_changed(
    survey, tmp_path, write_tone, capsys, in_this_process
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


@pytest.mark.parametrize("change", ["result", "record", "log", "code"])
def test_a_result_is_current_only_if_whole_and_nothing_that_made_it_changed(
    survey, tmp_path, change, capsys, monkeypatch, in_this_process
):
    batch(survey[:1], folder := tmp_path / "out")
    whole = (result := folder / "a.json").read_text()
    if change == "code":
        monkeypatch.setattr(ledger, "code_identity", lambda: "0.1.0-other weights")
    else:
        log = survey[0].with_suffix(".log.xml")
        {"result": result, "record": folder / ".batch/a.json.json", "log": log}[change].write_text(
            "<ST/>" if change == "log" else whole[:99]
        )
    capsys.readouterr()
    status, rows = batch(survey[:1], folder)
    told = capsys.readouterr()
    assert status == 0 and "1 done, 0 skipped" in told.out
    assert ("was damaged" in told.err) == (change == "record")
    assert json.loads(result.read_text())["tracks"] == json.loads(whole)["tracks"]
    assert [row["result"] for row in rows.values()] == ["a.json"]


def test_two_batches_into_one_folder_keep_all_their_results(survey, tmp_path, in_this_process):
    in_this_process.append(lambda: batch([survey[2]], tmp_path / "out"))
    _, rows = batch([survey[0]], tmp_path / "out")
    found = [json.loads((tmp_path / "out" / row["result"]).read_text()) for row in rows.values()]
    assert [round(each["tracks"][0]["frequency_hz"]) for each in found] == [40, 60]


def test_a_pattern_does_not_pick_up_the_batchs_own_outputs(
    write_tone, tmp_path, capsys, in_this_process
):
    write_tone(tmp_path / "site" / "a.wav")
    for folder in (tmp_path / "site" / "out", tmp_path / "site"):
        for _ in range(2):
            status, rows = batch([tmp_path / "site" / "**" / "*"], folder, "--format", "txt")
            assert (status, [row["result"] for row in rows.values()]) == (0, ["a.txt"])
        assert "0 done, 1 skipped" in capsys.readouterr().out


def test_sigterm_leaves_no_worker_behind(survey, tmp_path):
    program = Path(sys.executable).with_name("halocline")
    started = psutil.Popen([program, "batch", "lines", *survey, "-o", tmp_path / "out"])
    while not any("spawn_main" in " ".join(each.cmdline()) for each in started.children()):
        assert started.poll() is None
        time.sleep(0.05)
    children = started.children()
    started.terminate()
    assert started.wait(120) == 143
    alive = psutil.wait_procs(children, timeout=5)[1]
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []


def test_a_cluster_with_no_workers_or_no_scheduler_gives_a_plain_message(
    survey, tmp_path, scheduler, capsys, monkeypatch
):
    process, address = scheduler
    assert batch(survey, tmp_path / "out", "--scheduler", address, "--patience-s", "0")[0] == 2
    assert "has had no workers" in capsys.readouterr().err

    count = workers._worker_count
    monkeypatch.setattr(workers, "_ANSWER_TIMEOUT_S", 3)
    monkeypatch.setattr(workers, "_worker_count", lambda client: process.kill() or count(client))
    assert batch(survey, tmp_path / "out", "--scheduler", address)[0] == 2
    assert "no longer answers" in capsys.readouterr().err


def test_a_file_that_was_already_in_the_folder_is_left_alone(survey, tmp_path, in_this_process):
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

    fatal = Assignment(tmp_path / "fatal.wav", tmp_path / "x", Fatal())
    ordinary = Assignment(tmp_path / "next.wav", tmp_path / "y", "")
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
