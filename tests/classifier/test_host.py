"""The library as a guest in someone else's process."""

import json
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
import torch
from classifier.helpers import FIRST, SECOND, THIRD, file_of, onnx_outputs, own_module
from classifier.pictures import SHAPE, draw
from toys import cpu_only  # noqa: F401

from lifelong import Classifier


def test_the_host_s_settings_stay_as_they_were(tmp_path):
    line = [sys.executable, Path(__file__).with_name("host.py"), tmp_path]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    unchanged = dict.fromkeys(["import", "new", "learn", "predict", "export", "save and load"], [])
    assert json.loads(done.stdout) == [unchanged] * 2


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_the_host_s_grad_mode_changes_no_result(mode, tmp_path):
    def learnt(mode):
        with mode():
            own = Classifier.wrap(own_module(), SHAPE).learn(draw(FIRST), method="rewc", epochs=2)
            own.save(tmp_path / "model")
            own = Classifier.load(tmp_path / "model", own_module())
            images, names = draw(SECOND)
            own.learn((images / 255, names), method="rec", epochs=1).predict(images)
            assert torch.is_grad_enabled() == (mode is nullcontext)
        return own.learn(draw(THIRD | FIRST), epochs=1)

    guest, images = learnt(mode), draw(FIRST)[0] / 255
    is_same = file_of(guest, tmp_path) == file_of(learnt(nullcontext), tmp_path)
    assert is_same
    with mode():
        guest.export(tmp_path / "onnx")
        expected = guest.model(images).softmax(1)
    torch.testing.assert_close(onnx_outputs(tmp_path / "onnx", images), expected, atol=1e-4, rtol=0)
