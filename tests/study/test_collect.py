"""Which results are collected when not every method has just been trained."""

import shutil

import pytest
from study.studies import BENCHMARK, SETTINGS, SETUP, edit_params, run_stages, tiny_study, whole

from lifelong.files import read_json
from lifelong.study.collect import collect
from lifelong.study.workspace import Workspace


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tiny_study(tmp_path_factory.mktemp("collect"), keep_results=True)
    run_stages(folder, *whole(folder)[:-1])
    return folder


@pytest.fixture
def study(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(trained, tmp_path / "study"))
    return folder


def collected(study, changes):
    edit_params(study, changes)
    return collect(Workspace(BENCHMARK))


def test_kept_results_outlast_their_files_and_their_place_in_the_lists(study):
    shutil.rmtree(study / "data/runs")
    earlier = read_json(study / f"metrics/runs/{BENCHMARK}.json")
    assert list(earlier["methods"]) == ["sn", "ewc"]
    assert collected(study, {"run.methods": ["ewc"]}) == earlier


@pytest.mark.parametrize(
    ("changes", "left"),
    [
        ({f"{SETTINGS}.sn.rate": 0.5}, ["ewc"]),
        ({f"{SETUP}.training.epochs": 1}, []),
        ({f"{SETUP}.seeds": [1]}, []),
        ({f"{SETTINGS}.lwf.rate": 0.5}, ["sn", "ewc"]),
    ],
)
def test_a_result_of_other_params_is_dropped_though_its_file_is_there(study, changes, left):
    found = collected(study, changes)
    assert (list(found["methods"]), found["planned"]) == (left, ["sn", "ewc"])


def test_unless_results_are_kept_a_method_off_the_list_is_left_out(study):
    found = collected(tiny_study(study), {"run.methods": ["ewc"]})
    assert list(found["methods"]) == found["planned"] == ["ewc"]


def test_a_chain_in_stages_may_have_fewer_seeds(tmp_path, monkeypatch):
    monkeypatch.chdir(tiny_study(tmp_path, methods=[], chains=["rec-plus"]))
    edit_params(tmp_path, {f"{SETUP}.seeds": [3, 4], f"{SETTINGS}.rec-plus.seeds": 1})
    steps = "consolidate 1", "regularize 2", "expand 2", "compress 2"
    run_stages(tmp_path, f"prepare {BENCHMARK}", *(f"step {BENCHMARK} rec-plus {s}" for s in steps))
    assert [run["seed"] for run in collected(tmp_path, {})["methods"]["rec-plus"]["runs"]] == [3]
