"""A frozen network's features in the place of a benchmark's images."""

import pytest
import torch
from study.studies import BENCHMARK, FACTORY, SETUP, append, edit_params, run_stages, tiny_study

from lifelong.data.benchmark import Splits
from lifelong.data.settings import Data
from lifelong.data.splits import prepare
from lifelong.errors import InputError
from lifelong.files import read_json
from lifelong.nets import backbones
from lifelong.settings import parse
from lifelong.study.workspace import Workspace
from lifelong.training.evaluation import outputs


def study(folder, network):
    changes = {"data.tasks": "classes", "data.features": network, "training.batch": 16}
    edit_params(tiny_study(folder), {SETUP: changes})
    return folder


def test_the_splits_hold_each_images_features_and_a_method_learns_from_them(tmp_path, monkeypatch):
    monkeypatch.chdir(study(tmp_path, {"linears": [96]}))
    run_stages(tmp_path, f"prepare {BENCHMARK}", f"method {BENCHMARK} ewc")
    space = Workspace(BENCHMARK)
    images = prepare(space.setup.data, tmp_path, None).examples["test"]
    net = backbones.create(space.setup.data.features, (1, 28, 28), 0)
    found = Splits.load(space.splits).examples["test"]
    torch.testing.assert_close(found.images, outputs(net, images, net.features))
    assert found.labels.equal(images.labels)
    assert read_json(space.result("ewc"))["runs"][0]["tasks"][0]["accuracy"][0] > 0.6


def test_an_edit_to_a_users_network_makes_its_features_stale(tmp_path):
    (study(tmp_path, {"backbone": "nets:small"}) / "nets.py").write_text(FACTORY)
    watched = []
    for _ in range(2):
        run_stages(tmp_path, "code")
        watched.append(read_json(tmp_path / "data/code/prepare.json"))
        append(tmp_path / "nets.py", "EDITED = True\n")
    assert watched[0] != watched[1] and "lifelong.nets.backbones" in watched[0]


@pytest.mark.parametrize("change", [{"flip": True}, {"shift": 2}, {"tasks": "rotation"}])
def test_what_only_images_allow_is_refused(change):
    data = {"source": "sample", "tasks": "classes", "task_count": 2, "features": {"linears": [8]}}
    with pytest.raises(InputError, match="cannot be shifted"):
        parse(Data, data | change)
