"""The study of heads on frozen backbones, on toy copies and networks with random weights."""

from functools import partial

import numpy as np
import pytest
import torch
from study.studies import ROOT, write_params
from study.toy_sets import use_toy_counts, write_cifar, write_gtsrb, write_pacs

from lifelong import Classifier
from lifelong.classifier.options import DEFAULT_BACKBONE
from lifelong.files import read_json
from lifelong.frozen import cells
from lifelong.frozen.__main__ import main
from lifelong.frozen.cache import Cache, first_of_each
from lifelong.frozen.params import load
from lifelong.frozen.stand_in import Head
from lifelong.nets import timm_models
from lifelong.settings import merged
from lifelong.study.lists import read_yaml

STUDY = ROOT / "studies/pretrained/frozen"
PARAMS = read_yaml(STUDY / "params.yaml")
SETS, BACKBONE, RIVAL, SIDE = ["gtsrb", "cifar100", "pacs"], "test_resnet", "test_vit", 32
TOY = {
    "run": {"sets": SETS, "compared_on": ["gtsrb"], "rivals": [RIVAL]},
    "raw": "raw",
    "backbone": BACKBONE,
    "size": SIDE,
    "comparison": {"per_class": 3, "tests": 8},
    "dealing": {"folders": 2, "batches": 2, "singles": 2},
    "scarcity": {"per_class": [2], "draws": 2},
    "logistic.c": [0.01, 1],
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """With its features."""
    home = tmp_path_factory.mktemp("pretrained")
    for name, write in zip(SETS, (write_gtsrb, write_cifar, write_pacs), strict=True):
        write(home / "raw" / name)
    write_params(home / "frozen", merged(PARAMS, TOY))
    with pytest.MonkeyPatch.context() as patch:
        use_toy_counts(patch)
        patch.setattr(timm_models, "download", timm_models.build)
        patch.delenv("DVC_ROOT", raising=False)
        patch.chdir(home / "frozen")
        for data in SETS:
            main("features", data)
        main("features", "gtsrb", RIVAL)
        yield home


def test_the_stages_give_every_cell(study):
    for data in SETS:
        main("score", data)
        main("logistic", data)
    main("backbones", "gtsrb")
    main("speed")
    main("summary")
    summary = read_json(study / "frozen/metrics/summary.json")
    for data in SETS:
        at_once = {"at_once", "2_a_class", "small_classes"}
        assert set(summary[data]["logistic"]) == at_once
        for head in ("wide", "last_layer"):
            own = summary[data][head]
            assert set(own) == {"folders", "uneven", *at_once}
            assert own["folders"]["accuracy"] == own["uneven"]["accuracy"] == 100
            assert ("familiarity_auroc" in own["folders"]) == (data != "pacs")
        assert summary[data]["logistic"]["at_once"]["accuracy"] == 100
    assert list(summary["backbones"]) == [BACKBONE, RIVAL]
    assert "| All at once | **100.0** / 100.0 / 100.0 |" in (
        study / "frozen/metrics/tables.md"
    ).read_text(encoding="utf-8")


@pytest.mark.parametrize("data, folder", [("gtsrb", "GTSRB/Training"), ("cifar100", "train")])
def test_the_stand_in_learns_what_a_classifier_learns_from_the_files(study, data, folder):
    real = Classifier.new(BACKBONE, shape=(3, SIDE, SIDE), device="cpu")
    real.learn(study / "raw" / data / folder)
    cache = Cache.load(data, BACKBONE)
    stand_in = Head(cache, cache.blocks).learn(cache.train).classifier
    assert stand_in.statistics.blocks == real.statistics.blocks and len(cache.blocks) > 1
    close = partial(torch.testing.assert_close, rtol=1e-3, atol=1e-5)
    close(stand_in.statistics.means, real.statistics.means)
    close(stand_in.statistics.ridges.used, real.statistics.ridges.used)


def test_a_rival_gets_the_first_of_the_backbone_s_images(study):
    whole, few = Cache.load("gtsrb", BACKBONE), Cache.load("gtsrb", RIVAL)
    assert list(few.train.groups) == list(whole.train[first_of_each(whole.train.labels, 3)].groups)
    assert list(few.test.labels) == list(whole.test.labels[:8])


@pytest.mark.parametrize("data, folders", [("gtsrb", 2), ("pacs", 4)])
def test_each_dealing_has_every_image_once(study, data, folders):
    cache = Cache.load(data, BACKBONE)
    dealings = cells.folders(cache, load()), cells.uneven(cache.train, load())
    assert list(map(len, dealings)) == [folders, 4]
    for batches in dealings:
        dealt = np.concatenate([batch.features for batch in batches])
        assert sorted(map(bytes, dealt)) == sorted(map(bytes, cache.train.features))


def test_the_committed_study_is_of_the_default_backbone_and_watches_real_files():
    assert PARAMS["backbone"] == DEFAULT_BACKBONE
    stages = read_yaml(STUDY / "dvc.yaml")["stages"]
    watched = {path for stage in stages.values() for path in stage["deps"] if "${src}" in path}
    assert all((ROOT / path.replace("${src}", "src/lifelong")).exists() for path in watched)
    assert not [
        path for path in stages["features"]["deps"] if "head" in path or "classifier" in path
    ]
