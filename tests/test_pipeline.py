"""The real pipeline under the real DVC, on a study of two tiny tasks."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from lifelong import config

ROOT = Path(__file__).parents[1]
BENCHMARK = "sample-permutation"
RUNS = Path("data/runs/quick", BENCHMARK)
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "DVC_NO_ANALYTICS": "1",
    "OMP_NUM_THREADS": "1",
    "GIT_AUTHOR_NAME": "test",
    "GIT_COMMITTER_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.org",
    "GIT_COMMITTER_EMAIL": "test@example.org",
}


def run(project, *command, fails=False):
    done = subprocess.run(command, cwd=project, env=ENVIRONMENT, capture_output=True, text=True)
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done.stdout + done.stderr


def stages_run(output):
    return {
        name.replace(f"@{BENCHMARK}", "") for name in re.findall(r"Running stage '(.*)'", output)
    }


def edit_params(project, change):
    params = yaml.safe_load((project / "params.yaml").read_text())
    change(params)
    (project / "params.yaml").write_text(yaml.safe_dump(params))


def summary(project):
    return json.loads((project / "metrics/quick/summary.json").read_text())


def shrink(params):
    lists = params["run"]
    lists["benchmarks"] = {BENCHMARK: "domains"}
    lists["domains"] |= {"methods": ["sn", "ewc"], "chains": ["rec"]}
    lists["domains"]["steps"] = [{"task": 2, "previous": 1}]
    for group in ("classes", "variants", "retraining"):
        lists[group]["benchmarks"] = []
    params["benchmarks"][BENCHMARK]["data"]["limit"] = 30
    params["benchmarks"][BENCHMARK] |= {"network": {"linears": [16]}, "seeds": [0]}


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory):
    project = tmp_path_factory.mktemp("pipeline") / "study"
    run(ROOT, sys.executable, "-m", "lifelong.cli", "init", str(project))
    edit_params(project, shrink)
    first = run(project, "dvc", "repro")
    run(project, "git", "add", "--all")
    run(project, "git", "commit", "--message", "Run the study")
    return project, first


@pytest.fixture
def project(reproduced, tmp_path):
    return Path(shutil.copytree(reproduced[0], tmp_path / "study"))


def test_the_two_studies_share_one_pipeline_and_both_are_valid():
    assert (ROOT / "paper/dvc.yaml").read_bytes() == (ROOT / "dvc.yaml").read_bytes()
    assert [config.load(study, ROOT)[1].study for study in ("quick", "paper")] == ["quick", "paper"]


def test_the_quick_study_runs_every_method():
    lists = config.load("quick", ROOT)[1]
    files = {path.stem for path in (ROOT / "src/lifelong/methods").glob("*.py")}
    assert files - {"__init__", "base", "consolidation"} == set(lists.domains.methods)
    files = {path.stem for path in (ROOT / "src/lifelong/retraining/methods").glob("*.py")}
    assert files - {"__init__"} == set(lists.retraining.methods)


def test_a_cold_run_has_every_step_and_a_second_runs_nothing(reproduced, project):
    steps = {f"{step}-rec-step0" for step in ("regularize", "expand", "compress")}
    others = {"prepare", "first", "consolidate-rec", "method-sn", "method-ewc", "collect", "report"}
    assert stages_run(reproduced[1]) == {"code"} | steps | others
    assert set(summary(project)[BENCHMARK]) == {"sn", "ewc", "rec"}
    assert stages_run(run(project, "dvc", "repro")) == set()


def test_a_changed_param_reruns_only_what_depends_on_it_and_shows_in_the_diffs(project):
    key = f"settings.{BENCHMARK}.rec.compress.rate"
    output = run(project, "dvc", "exp", "run", "-S", f"{key}=1e-5")
    assert stages_run(output) == {"compress-rec-step0", "collect", "report"}
    assert list(json.loads(run(project, "dvc", "params", "diff", "--json"))["params.yaml"]) == [key]
    changed = json.loads(run(project, "dvc", "metrics", "diff", "--json"))
    assert list(changed["metrics/quick/summary.json"]) == [f"{BENCHMARK}.rec.accuracy"]
    plots = json.loads(run(project, "dvc", "plots", "diff", "--json"))["data"]
    points = plots["metrics/quick/curves.csv"][0]["content"]["data"]["values"]
    assert {point["rev"] for point in points} == {"workspace", "HEAD"}


def test_a_temporary_copy_runs_its_own_source_and_only_the_edited_method(project):
    with (project / "src/lifelong/methods/sn.py").open("a") as file:
        file.write(
            "\n    def learn(self, task):\n        print('the edited method')\n        yield []\n"
        )
    output = run(project, "dvc", "exp", "run", "--temp")
    assert stages_run(output) == {"method-sn", "collect", "report"}
    assert "the edited method" in output


def test_an_edit_to_shared_code_reruns_all_training(reproduced, project):
    with (project / "src/lifelong/config.py").open("a") as file:
        file.write("# edited\n")
    unaffected = {"report"}  # the results come out the same
    assert stages_run(run(project, "dvc", "repro")) == stages_run(reproduced[1]) - unaffected


def test_a_bad_value_stops_the_first_stage_with_its_name(project):
    key = f"settings.{BENCHMARK}.ewc.strength"
    changes = ["-S", f"{key}=-1", "-S", f"benchmarks.{BENCHMARK}.data.seed=5"]
    output = run(project, "dvc", "exp", "run", *changes, fails=True)
    assert stages_run(output) == {"prepare"}
    assert f"error: {key}: Input should be greater than or equal to 0" in output
    assert "Traceback" not in output


def test_a_killed_stage_loses_only_itself_and_gives_the_same_bytes_again(reproduced, project):
    teacher = RUNS / "rec/task-2-expand.safetensors"
    (project / teacher).unlink()
    shutil.rmtree(project / ".dvc/cache/runs")  # with this and its entry, DVC would restore it
    lock = yaml.safe_load((project / "dvc.lock").read_text())
    del lock["stages"][f"expand@{BENCHMARK}-rec-step0"]
    (project / "dvc.lock").write_text(yaml.safe_dump(lock))
    # The stage hangs with its checkpoint written but not yet in place.
    (project / "hang").mkdir()
    (project / "hang/sitecustomize.py").write_text(
        "import os, sys, time\n"
        "if 'expand' in sys.orig_argv:\n"
        "    os.fsync = lambda _: time.sleep(600)\n"
    )
    environment = ENVIRONMENT | {"PYTHONPATH": "hang"}
    with subprocess.Popen(
        ["dvc", "repro"], cwd=project, env=environment, start_new_session=True
    ) as dvc:
        while not list((project / teacher.parent).glob(".*.partial")):
            assert dvc.poll() is None
            time.sleep(0.05)
        os.killpg(dvc.pid, signal.SIGKILL)
    assert not (project / teacher).exists()

    assert stages_run(run(project, "dvc", "repro")) == {"expand-rec-step0"}
    assert (project / teacher).read_bytes() == (reproduced[0] / teacher).read_bytes()


def test_queued_experiments_run_in_parallel_and_travel_through_a_remote(project, tmp_path):
    run(project, "dvc", "remote", "add", "--default", "store", str(tmp_path / "store"))
    run(project, "git", "commit", "--all", "--message", "Add a remote")
    key = f"settings.{BENCHMARK}.sn.rate"
    run(project, "dvc", "exp", "run", "--queue", "-S", f"{key}=0.00001,0.2")
    run(project, "dvc", "exp", "run", "--run-all", "--jobs", "2")
    experiments = json.loads(run(project, "dvc", "exp", "show", "--json"))[1]["experiments"]
    results = [
        one["revs"][0]["data"]["metrics"]["metrics/quick/summary.json"] for one in experiments
    ]
    scores = [result["data"][BENCHMARK] for result in results]
    assert len({score["sn"]["accuracy"] for score in scores}) == 2
    assert [score["ewc"] for score in scores] == [summary(project)[BENCHMARK]["ewc"]] * 2

    run(project, "dvc", "push")
    run(tmp_path, "git", "clone", str(project), "colleague")
    run(tmp_path / "colleague", "dvc", "pull")
    assert stages_run(run(tmp_path / "colleague", "dvc", "repro")) == set()


def test_own_folders_become_a_benchmark_through_params_alone(project):
    random = np.random.default_rng(0)
    for shade, folder in enumerate(["may/cat", "may/dog", "june/=owl", "june/élan"]):
        (project / "data/images" / folder).mkdir(parents=True)
        for number in range(12):
            pixels = random.integers(0, 30, (9, 9, 3)) + 200 * (np.arange(9) % 4 == shade)[:, None]
            Image.fromarray(pixels.astype("uint8")).save(
                project / f"data/images/{folder}/{number}.png"
            )

    def add_photos(params):
        params["run"]["benchmarks"]["photos"] = "extra"
        params["run"]["extra"] |= {"benchmarks": ["photos"], "methods": ["joint"], "chains": []}
        data = {"source": "folders", "tasks": ["may", "june"], "size": 9}
        setup = {"data": data, "training": {"epochs": 30}}
        params["benchmarks"]["photos"] = params["benchmarks"][BENCHMARK] | setup
        params["settings"]["photos"] = {"joint": {"rate": 0.1}}

    edit_params(project, add_photos)
    assert "method-sn" not in stages_run(run(project, "dvc", "repro"))
    assert summary(project)["photos"]["joint"]["accuracy"] == 1


def test_a_method_is_added_as_the_manual_says(project):
    manual = (ROOT / "docs/architecture.md").read_text()
    source = textwrap.dedent(re.search(r"```python\n(.*?) *```", manual, re.DOTALL)[1])
    (project / "src/lifelong/methods/l2.py").write_text(source)

    def add_method(params):
        params["run"]["domains"]["methods"].append("l2")
        params["settings"][BENCHMARK] |= yaml.safe_load(re.search(r"`(l2: .*?)`", manual)[1])

    edit_params(project, add_method)
    before = summary(project)[BENCHMARK]
    assert stages_run(run(project, "dvc", "repro")) == {"method-l2", "collect", "report"}
    after = summary(project)[BENCHMARK]
    assert after.pop("l2")["accuracy"] > 0.2
    assert after == before


def test_tuning_writes_its_trials_and_prints_the_winner(project):
    grid = ["--grid", "rate=1e-9,0.1"]
    output = run(project, "python", "-m", "stages.tune", "quick", BENCHMARK, "ewc", *grid)
    assert f"settings.{BENCHMARK}.ewc.rate: 0.1" in output
    table = (project / f"metrics/tuning/{BENCHMARK}/ewc.csv").read_text().splitlines()
    assert [row.split(",")[0] for row in table] == ["rate", "0.1", "1e-9"]
