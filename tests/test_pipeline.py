"""The real pipeline under the real DVC, on two tiny tasks: at a checkout's root, and nested."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
import yaml
from study.studies import (
    BENCHMARK,
    ENVIRONMENT,
    SETTINGS,
    SETUP,
    append,
    checkout,
    commit,
    dvc,
    edit_params,
    manual_example,
    run,
    run_stages,
    stages_run,
    stale,
    summary,
    tiny_study,
    write_classes,
)

from lifelong.study.lists import read_yaml
from lifelong.study.pipeline import sync

RUNS, NESTED = Path("data/runs/quick", BENCHMARK), "studies/tiny"
STEPS = {"consolidate-1-rec", "regularize-2-rec", "expand-2-rec", "compress-2-rec"}
TRAINING, LAST = STEPS | {"method-sn", "method-ewc"}, {"collect", "report"}
EWC_ALONE = f"-s code prepare@{BENCHMARK} method@{BENCHMARK}-ewc collect@{BENCHMARK} report"


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory):
    project = checkout(tmp_path_factory.mktemp("root"))
    dvc(tiny_study(project, study="quick", root=".", chains=["rec"]), "init")
    first = dvc(project, "repro")
    commit(project)
    return project, first


@pytest.fixture
def project(reproduced, tmp_path):
    return Path(shutil.copytree(reproduced[0], tmp_path / "study"))


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    root = checkout(tmp_path_factory.mktemp("nested"))
    study = tiny_study(root / NESTED, root="../..", keep_results=True)
    dvc(study, "init --subdir")
    dvc(study, "repro")
    commit(study)
    return root


@pytest.fixture
def nested(published, tmp_path):
    """In a clean clone: with results and a lock file, but no cache."""
    run(tmp_path, "git", "clone", str(published), "clone")
    return tmp_path / "clone" / NESTED


def experiment(folder, options):
    output = dvc(folder, f"exp run {options}")
    assert "WARNING" not in output
    return output


def diff(folder, kind):
    [changes] = json.loads(dvc(folder, f"{kind} diff --json")).values()
    return list(changes)


def changed_methods(folder):
    return {key.split(".")[1] for key in diff(folder, "metrics")}


def experiment_scores(folder):
    experiments = json.loads(dvc(folder, "exp show --json"))[1]["experiments"]
    files = [file for one in experiments for file in one["revs"][0]["data"]["metrics"].values()]
    return [file["data"][BENCHMARK] for file in files]


def test_a_cold_run_has_every_step_and_a_second_runs_nothing(reproduced, project):
    assert stages_run(reproduced[1]) == {"prepare"} | TRAINING | LAST
    assert set(summary(project)) == {"sn", "ewc", "rec"}
    assert "Running" not in dvc(project, "repro")


def test_a_changed_param_reruns_only_what_depends_on_it_and_shows_in_the_diffs(project):
    key = f"{SETTINGS}.rec.compress.rate"
    output = experiment(project, f"-S {key}=1e-5")
    assert stages_run(output) == {"consolidate-1-rec", "compress-2-rec"} | LAST
    assert diff(project, "params") == [key]
    assert f"{BENCHMARK}.rec.accuracy" in diff(project, "metrics")
    assert changed_methods(project) == {"rec"}
    plots = json.loads(dvc(project, "plots diff --json"))["data"]
    points = plots["metrics/quick/curves.csv"][0]["content"]["data"]["values"]
    assert {point["rev"] for point in points} == {"workspace", "HEAD"}


def test_a_dry_run_names_the_stages_with_no_warning(project, nested):
    assert stages_run(experiment(project, "--dry --force")) >= TRAINING
    assert "method-ewc" in stages_run(experiment(nested, "--dry --force"))
    output = experiment(project, f"--dry -C data -S {SETTINGS}.sn.rate=0.2")
    assert stages_run(output) - LAST == {"method-sn"}


def test_a_temporary_copy_runs_its_own_source_and_only_the_edited_method(project):
    edit = "\n    def learn(self, task):\n        print('the edited method')\n        yield []\n"
    append(project / "src/lifelong/methods/sn.py", edit)
    output = experiment(project, "--temp")
    assert stages_run(output) == {"method-sn"} | LAST
    assert "the edited method" in output


def test_a_comment_in_the_loop_retrains_nothing_and_its_code_everything(project):
    loop = project / "src/lifelong/training/loop.py"
    loop.write_text("# A comment.\n" + loop.read_text().replace('"""', '"""Reworded. ', 1))
    assert stages_run(dvc(project, "repro")) == set()
    append(loop, "EDITED = True\n")
    assert stale(project) >= TRAINING


def test_a_bad_value_stops_the_first_stage_with_its_name(project):
    key = f"{SETTINGS}.ewc.strength"
    output = dvc(project, f"exp run -S {key}=-1 -S {SETUP}.data.seed=5", fails=True)
    assert stages_run(output) == {"prepare"}
    assert f"error: {key}: Input should be greater than or equal to 0" in output
    assert "Traceback" not in output


def test_a_killed_stage_loses_only_itself_and_gives_the_same_bytes_again(reproduced, project):
    teacher = RUNS / "rec/task-2-expand.safetensors"
    (project / teacher).unlink()
    shutil.rmtree(project / ".dvc/cache/runs")  # with this and its entry, DVC would restore it
    lock = read_yaml(project / "dvc.lock")
    del lock["stages"][f"expand-2@{BENCHMARK}-rec"]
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
    ) as process:
        while not list((project / teacher.parent).glob(".*.partial")):
            assert process.poll() is None
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGKILL)
    assert not (project / teacher).exists()

    assert stages_run(dvc(project, "repro")) == {"expand-2-rec"}
    assert (project / teacher).read_bytes() == (reproduced[0] / teacher).read_bytes()


def test_queued_experiments_run_in_parallel_and_leave_other_methods_alone(project):
    experiment(project, f"--queue -S {SETTINGS}.sn.rate=0.00001,0.2")
    experiment(project, "--run-all --jobs 2")
    scores = experiment_scores(project)
    assert len({score["sn"]["accuracy"] for score in scores}) == 2
    assert [score["ewc"] for score in scores] == [summary(project)["ewc"]] * 2


def test_a_clone_that_pulls_from_a_remote_trains_nothing(project, tmp_path):
    run(project, "dvc", "remote", "add", "--default", "store", str(tmp_path / "store"))
    commit(project)
    dvc(project, "push")
    run(tmp_path, "git", "clone", str(project), "colleague")
    assert "WARNING" not in dvc(tmp_path / "colleague", "pull")
    assert "Running" not in dvc(tmp_path / "colleague", "repro")


def test_own_folders_become_a_benchmark_through_params_and_a_sync(project):
    images = project / "data/images"
    write_classes(images / name for name in ["may/cat", "may/dog", "june/=owl", "june/élan"])
    data = {"source": "folders", "tasks": ["may", "june"], "size": 9}
    setup = read_yaml(project / "params.yaml")["benchmarks"][BENCHMARK]
    photos = {
        "run.extra": {"benchmarks": ["photos"], "methods": ["joint"]},
        "benchmarks.photos": setup | {"data": data, "training": {"epochs": 30}},
        "settings.photos.joint.rate": 0.1,
    }
    edit_params(project, photos)
    sync(project)
    assert not stages_run(dvc(project, "repro")) & TRAINING
    assert summary(project, "photos")["joint"]["accuracy"] == 1
    (images / "may/cat/0.png").unlink()
    assert stale(project) == {"prepare-extra@photos"}


def test_a_method_is_added_as_the_manual_says(project):
    source, settings = manual_example()
    (project / "src/lifelong/methods/l2.py").write_text(source)
    edit_params(project, {"run.methods": ["sn", "ewc", "l2"], f"{SETTINGS}.l2": settings})
    before = summary(project)
    assert stages_run(dvc(project, "repro")) == {"method-l2"} | LAST
    after = summary(project)
    assert after.pop("l2")["accuracy"] > 0.2
    assert after == before


def test_tuning_writes_its_trials_and_prints_the_winner(project):
    grid = ["--grid", "rate=1e-9,0.1"]
    output = run(project, "python", "-m", "stages.tune", "quick", BENCHMARK, "ewc", *grid)
    assert f"{SETTINGS}.ewc.rate: 0.1" in output
    table = (project / f"metrics/tuning/{BENCHMARK}/ewc.csv").read_text().splitlines()
    assert [row.split(",")[0] for row in table] == ["rate", "0.1", "1e-9"]


def test_in_a_nested_study_one_method_runs_alone_and_only_it_shows_in_the_diffs(nested):
    key = f"{SETTINGS}.ewc.rate"
    output = experiment(nested, f"-S {key}=1e-5 {EWC_ALONE}")
    assert stages_run(output) == {"prepare", "method-ewc"} | LAST
    assert changed_methods(nested) == {"ewc"}
    assert diff(nested, "params") == [key]


def test_a_nested_study_runs_temporary_and_queued_experiments(nested):
    alone = f"-S run.methods=[ewc] -S {SETTINGS}.ewc.rate"
    experiment(nested, f"--temp {alone}=1e-5")
    experiment(nested, f"--queue {alone}=0.3")
    experiment(nested, "--run-all")
    scores = [summary(nested), *experiment_scores(nested)]
    assert len({score["ewc"]["accuracy"] for score in scores}) == 3
    assert [score["sn"] for score in scores] == [scores[0]["sn"]] * 3


def test_a_nested_studys_lock_file_ignores_bytecode(published):
    (published / "src/lifelong/__pycache__/other.pyc").write_text("other")
    assert stages_run(dvc(published / NESTED, "repro")) == set()
    assert run(published, "git", "status", "--short") == ""


def test_the_root_draws_a_nested_studys_committed_results(nested):
    root = tiny_study(nested.parents[1], root=".", studies=["tiny"])
    run_stages(root, "report paper")
    assert json.loads((root / "metrics/paper/summary.json").read_text()) == {
        BENCHMARK: summary(nested)
    }
