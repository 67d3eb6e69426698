"""A real scheduler and workers, on loopback."""

import asyncio
import gc
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import examiner
from examiner import Refusal
from examiner.runs import cluster as on_dask
from support.mugs import mug_cell
from support.program import PROGRAM, examine, is_running, lines_in, start, wait_until, write

SOURCE = """
    import os, time
    from pathlib import Path
    from helper import above

    ABOVE_MM = float((Path(__file__).parent / "height.txt").read_text())
    print("pid", os.getpid(), __file__)

    def find(picture):
        time.sleep(0.03)
        return above(picture, ABOVE_MM)
"""


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        file = folder / "scheduler.json"
        self._dask(
            "scheduler", "--port=0", "--dashboard-address=127.0.0.1:0", "--scheduler-file", file
        )
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def _dask(self, *arguments, env=None):
        command = [sys.executable, "-m", "dask", *arguments, "--host=127.0.0.1", "--no-dashboard"]
        self.processes.append(subprocess.Popen(command, cwd=self.folder, env=env))
        return self.processes[-1]

    def add_workers(self, count, env=None):
        from distributed import Client

        options = ["--nthreads=1", "--no-nanny", "--dashboard-address=127.0.0.1:0"]
        workers = [self._dask("worker", self.address, *options, env=env) for _ in range(count)]
        with Client(self.address) as client:
            client.wait_for_workers(len(self.processes) - 1, timeout=90)
        return workers


@pytest.fixture
def cluster(tmp_path_factory):
    made = Cluster(tmp_path_factory.mktemp("cluster"))
    yield made
    for process in made.processes:
        process.kill()
        process.wait()


@pytest.fixture
def solution(tmp_path):
    write(tmp_path / "mine/height.txt", "5")
    write(tmp_path / "mine/helper.py", "def above(p, mm): return [p.points_mm[..., 2] > mm]")
    return write(tmp_path / "mine/mine.py", SOURCE)


@pytest.mark.extras
def test_two_workers_give_the_scorecard_of_one_process_even_if_one_is_killed(
    cluster, solution, tmp_path
):
    workers = cluster.add_workers(2)
    alone = examiner.run(solution, count=20, workers=1)
    assert examiner.run(solution, count=20, scheduler=cluster.address, out=tmp_path / "a") == alone
    loads = [line.split() for line in (tmp_path / "a/solution.log").read_text().splitlines()]
    loads = [words for words in loads if words[0] == "pid"]
    assert len(loads) == 2
    assert solution not in [file for *_, file in loads]
    wait_until(lambda: not any(is_running(int(pid)) for _, pid, _ in loads))

    assert examiner.run(solution, count=20, scheduler=cluster.address, sandbox=True) == alone
    assert examiner.run("trained", count=2, scheduler=cluster.address) == examiner.run(
        "trained", count=2
    )

    run = tmp_path / "b"
    program = start(
        "run",
        "--solution",
        solution,
        "--count",
        20,
        "--scheduler",
        cluster.address,
        "--out",
        run,
        "--json",
    )
    wait_until(lambda: lines_in(run / "marks.jsonl") >= 8)
    workers[0].kill()
    assert lines_in(run / "marks.jsonl") < 40
    out, _ = program.communicate(timeout=120)
    assert examiner.Scorecard.model_validate_json(out) == alone


@pytest.mark.extras
def test_limits_and_refusals_are_the_same_there(cluster, tmp_path):
    cluster.add_workers(1)
    there = {"arrangement": 1, "scheduler": cluster.address}
    hang = write(
        tmp_path / "hang.py", "import time\ndef find(p): time.sleep(99 * (p.station == 2))"
    )
    (failure,) = examiner.run(hang, time_limit=1, **there).arrangements[0].failures
    assert (failure.station, failure.cause) == (2, "time")
    with pytest.raises(Refusal, match="cannot be loaded"):
        examiner.run(write(tmp_path / "bad.py", "1 / 0"), **there)
    examiner.run("rules", count=6, out=tmp_path / "run")
    marked = examine(
        "rescore",
        tmp_path / "run",
        "--scheduler",
        cluster.address,
        "--out",
        tmp_path / "again",
        "--json",
    )
    assert marked.stdout == (tmp_path / "run/scorecard.json").read_text()


@pytest.mark.extras
def test_a_worker_of_another_version_is_refused(cluster, tmp_path):
    for name in ("examiner", "arrangements"):
        shutil.copytree(Path(examiner.__file__).parents[1] / name, tmp_path / name)
    init = tmp_path / "examiner/__init__.py"
    init.write_text(init.read_text().replace(examiner.__version__, "0.0.1"))
    cluster.add_workers(1, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    with pytest.raises(Refusal, match=r"has glass-examiner 0\.0\.1"):
        examiner.run("floor", arrangement=1, scheduler=cluster.address)


@pytest.mark.extras
def test_what_it_names_is_sent_and_relative_paths_hold(cluster, tmp_path, monkeypatch):
    source = """
        from pathlib import Path
        from examiner_extras import above
        files = [*(Path(__file__).parent / "data").iterdir(), Path("more.txt")]
        def find(picture):
            return above(picture, sum(float(file.read_text()) for file in files))
    """
    write(tmp_path / "examiner_extras.py", "def above(p, mm): return p.points_mm[..., 2] > mm")
    for name, text in (("mine.py", source), ("data/0", "40"), ("more.txt", "2")):
        write(tmp_path / name, text)
    monkeypatch.chdir(tmp_path)
    cluster.add_workers(1)
    here = examiner.run("mine.py", arrangement=1)
    for sandbox in (False, True):
        assert (
            examiner.run("mine.py", arrangement=1, scheduler=cluster.address, sandbox=sandbox)
            == here
        )
    with pytest.raises(Refusal, match="not a page"):
        examiner.run("floor", arrangement=1, scheduler="http://127.0.0.1:1")


def test_without_dask_the_install_command_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(Refusal, match=r'pip install "\.\[cluster\]"'):
        examiner.run("floor", arrangement=1, scheduler="tcp://127.0.0.1:1")


@pytest.mark.extras
@pytest.mark.parametrize(("victim", "message"), [(-1, "no workers left"), (0, "has gone")])
def test_losing_the_last_worker_or_the_scheduler_is_a_stop_that_resumes(
    cluster, solution, tmp_path, victim, message
):
    cluster.add_workers(1)
    impatient = "import examiner.runs.cluster as c; c.WAIT_S = 4; " + PROGRAM[-1]
    run = tmp_path / "run"
    options = ["--solution", solution, "--count=15", "--scheduler", cluster.address, "--out", run]
    pipes = {"stderr": subprocess.PIPE, "text": True}
    program = subprocess.Popen([sys.executable, "-c", impatient, "run", *options], **pipes)
    wait_until(lambda: lines_in(run / "marks.jsonl") >= 2)
    cluster.processes[victim].kill()
    _, err = program.communicate(timeout=120)
    assert (program.returncode, message in err, "--resume" in err) == (2, True, True), err
    assert len(err.splitlines()) <= 4, err
    assert examiner.run(resume=run) == examiner.run(solution, count=15)


@pytest.mark.extras
def test_dask_is_quiet_also_when_the_run_is_the_first_to_import_it(cluster, solution):
    cluster.add_workers(1)
    noisy = (
        "import logging, examiner.runs.cluster as c; log = logging.getLogger('distributed.client');"
        "result = c._result; c._result = lambda *a: log.error('din') or result(*a); "
    )
    options = ["--solution", solution, "--count=1", "--scheduler", cluster.address]
    command = [sys.executable, "-c", noisy + PROGRAM[-1], "run", *options]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(solution).parents[1])
    assert (done.returncode, "ERROR - din" in done.stderr) == (0, False), done.stderr


@pytest.mark.extras
def test_a_task_that_the_client_left_behind_prints_nothing_when_it_is_collected(cluster, caplog):
    async def fail():
        raise RuntimeError("left behind")

    async def abandon():
        task = asyncio.create_task(fail())
        await asyncio.wait([task])
        return [task]

    cluster.add_workers(1)
    with on_dask._connect(cluster.address) as client:
        held = client.sync(abandon)
    held.clear()
    gc.collect()
    assert "left behind" not in caplog.text


@pytest.mark.extras
def test_workers_need_no_mesh_file(cluster, tmp_path):
    cluster.add_workers(1)
    here = examiner.run("floor", cell=mug_cell(tmp_path / "cad"), family="service", count=1)
    shutil.rmtree(tmp_path / "cad")
    asked = {"cell": here.exam.cell, "family": "service", "count": 1}
    assert examiner.run("floor", **asked, scheduler=cluster.address) == here
