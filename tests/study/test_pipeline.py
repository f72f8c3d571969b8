"""How dvc.yaml follows params.yaml, and what its stages leave."""

import shutil

import pytest
import yaml
from PIL import Image
from study.studies import (
    BENCHMARK,
    QUICK,
    ROOT,
    SETUP,
    STUDIES,
    edit_params,
    run_stages,
    tiny_study,
    whole,
)

from lifelong.cli import main
from lifelong.errors import InputError
from lifelong.files import read_json
from lifelong.study.lists import read_yaml
from lifelong.study.params import STEPS
from lifelong.study.pipeline import check, sync
from lifelong.study.setups import load_setups


def tasks_learnt(study, method):
    collected = read_json(study / f"metrics/runs/{BENCHMARK}.json")
    return len(collected["methods"][method]["runs"][0]["tasks"])


@pytest.mark.parametrize("study", STUDIES, ids=["quick", *(study.name for study in STUDIES[1:])])
def test_a_committed_pipeline_is_what_sync_writes(study, tmp_path):
    shutil.copy(study / "params.yaml", tmp_path)
    (tmp_path / "studies").symlink_to(ROOT / "studies")  # the root watches their results
    assert main(["sync", str(tmp_path)]) == 0
    assert (tmp_path / "dvc.yaml").read_text() == (study / "dvc.yaml").read_text()


def test_without_chains_the_number_of_tasks_needs_no_sync(tmp_path):
    edit_params(tiny_study(tmp_path), {f"{SETUP}.data.task_count": 4})
    run_stages(tmp_path, *whole(tmp_path)[:-1])
    assert tasks_learnt(tmp_path, "ewc") == 4


def test_with_chains_it_stops_in_one_line_until_a_sync_and_then_every_model_predicts(
    tmp_path, capsys
):
    methods = QUICK["run"]["domains"]["methods"]
    edit_params(tiny_study(tmp_path, chains=["rec"]), {f"{SETUP}.data.task_count": 3})
    [line] = run_stages(tmp_path, f"prepare {BENCHMARK}", fails=True).splitlines()
    assert line.endswith("run `lifelong sync`")

    edit_params(tmp_path, {"run.methods": methods, f"{SETUP}.training.epochs": 1})
    sync(tmp_path)
    commands = [stage["cmd"] for stage in read_yaml(tmp_path / "dvc.yaml")["stages"].values()]
    steps = [command.partition("${item.chain} ")[2] for command in commands if "step" in command]
    assert steps == ["consolidate 1", *(f"{step} {task}" for task in (2, 3) for step in STEPS)]
    run_stages(
        tmp_path,
        f"prepare {BENCHMARK}",
        *(f"method {BENCHMARK} {name}" for name in methods),
        *(f"step {BENCHMARK} rec {step}" for step in steps),
        f"collect {BENCHMARK}",
    )
    assert tasks_learnt(tmp_path, "rec") == 3

    Image.new("L", (28, 28)).save(image := tmp_path / "digit.png")
    for name in (*methods, "rec"):
        model = tmp_path / f"data/runs/{BENCHMARK}/{name}.safetensors"
        task = ["--task", "1"] * (name in ("den", "pgn"))
        assert main(["predict", str(model), str(image), *task]) == 0, name
        assert capsys.readouterr().out.splitlines()[-1].split(",")[1] in set("0123456789")


@pytest.mark.parametrize(
    "changes",
    [
        {f"{SETUP}.data.task_count": 1},
        {"sources.mnist": "mnist.zip"},
        {f"{SETUP}.data": {"source": "folders", "folder": "photos"}},
        {"run.variants": {"benchmarks": [BENCHMARK], "methods": []}},
    ],
    ids=["fewer steps", "sources", "images", "group"],
)
def test_params_that_the_pipeline_does_not_watch_are_refused(tmp_path, changes):
    edit_params(tiny_study(tmp_path, chains=["rec"]), changes)
    with pytest.raises(InputError, match="run `lifelong sync`"):
        check(load_setups(tmp_path), tmp_path)


def test_emptied_lists_need_no_sync(tmp_path):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    changes = {"run.retraining.benchmarks": [], "run.domains.chains": []}
    edit_params(tmp_path, changes | {f"{SETUP}.data.task_count": 20})
    assert check(load_setups(tmp_path), ROOT) is None


@pytest.mark.parametrize(
    ("group", "other", "message"),
    [("retraining", "sample-split", "a group each"), ("incremental", "sample-incremental", "same")],
)
def test_a_group_that_dvc_cannot_run_is_refused_and_nothing_is_written(
    tmp_path, group, other, message
):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    changes = {f"run.{group}.benchmarks": [], "run.domains.benchmarks": [BENCHMARK, other]}
    edit_params(tmp_path, changes)
    with pytest.raises(InputError, match=f"run.domains: .*{message}"):
        sync(tmp_path)
    assert not (tmp_path / "dvc.yaml").exists()


def test_the_root_watches_every_study_s_results_as_files():
    """DVC finds a folder inside a nested project modified on every run."""
    watched = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]["paper"]["deps"]
    watched = {ROOT / path for path in watched if path.startswith("studies/")}
    assert all(path.is_file() for path in watched)
    assert len(watched) > 4 and watched >= set(ROOT.glob("studies/*/metrics/runs/*"))
