"""Run as a program: prints which of its settings each use of the library has changed."""

import gc
import json
import logging
import random
import sys
import warnings
from operator import attrgetter

import numpy as np
import torch
from torch import nn

FLAGS = """
    fp32_precision mkldnn.enabled mkldnn.deterministic mkldnn.fp32_precision
    mkldnn.matmul.fp32_precision mkldnn.conv.fp32_precision mkldnn.rnn.fp32_precision
    cuda.matmul.fp32_precision cuda.matmul.allow_tf32
    cudnn.enabled cudnn.benchmark cudnn.deterministic cudnn.allow_tf32 cudnn.fp32_precision
    cudnn.conv.fp32_precision cudnn.rnn.fp32_precision
""".split()  # noqa: SIM905


def settings():
    return {flag: attrgetter(flag)(torch.backends) for flag in FLAGS} | {
        "matmul precision": torch.get_float32_matmul_precision(),
        "denormals": (sys.float_info.min / 2 > 0, bool(np.float32(1e-38) / np.float32(4) > 0)),
        "torch's stream": torch.get_rng_state().tolist(),
        "other streams": (random.getstate(), np.random.get_state()[1].tolist()),
        "threads": torch.get_num_threads(),
        "modes": (torch.is_grad_enabled(), torch.is_inference_mode_enabled()),
        "deterministic": torch.are_deterministic_algorithms_enabled(),
        "dtype": torch.get_default_dtype(),
        "gc": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "logging": (logging.root.level, logging.root.handlers[:], logging.root.manager.disable),
        "warnings": warnings.showwarning,
    }


def uses(folder):
    from lifelong import Classifier

    yield "import"
    module = nn.Sequential(nn.Flatten(), nn.Linear(192, 32), nn.Dropout(), nn.Linear(32, 2))
    images = torch.rand(40, 3, 8, 8) + torch.arange(40).view(-1, 1, 1, 1) // 10
    labels = torch.arange(40) // 10
    yield None
    Classifier.new("lenet", shape=(3, 8, 8)).learn((images, labels), epochs=1)
    yield "new"
    own = Classifier.wrap(module, (3, 8, 8)).learn((images[:20], labels[:20]), epochs=1)
    own.learn((images[20:], labels[20:]), method="rec", epochs=1)
    yield "learn"
    own.predict(images)
    yield "predict"
    own.export(f"{folder}/onnx")
    yield "export"
    own.save(f"{folder}/model")
    Classifier.load(f"{folder}/model", module)
    yield "save and load"


def changes(folder):
    found, before = {}, settings()
    for use in uses(folder):
        now = settings()
        if use:  # otherwise it was this program that drew random numbers
            found[use] = [name for name in now if now[name] != before[name]]
        before = now
    return found


if __name__ == "__main__":
    by_default = changes(sys.argv[1])
    torch.set_float32_matmul_precision("high")
    torch.backends.cudnn.benchmark = True
    print(json.dumps([by_default, changes(sys.argv[1])]))
