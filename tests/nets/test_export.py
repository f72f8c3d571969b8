import json
import os
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from exported import CLASSES, SPEC, Net, photo, session
from full_disk import file_size_limit

from lifelong.classifier.shipped import OnnxClassifier
from lifelong.errors import InputError
from lifelong.nets import export as exporting
from lifelong.nets.export import export
from lifelong.nets.onnx_file import Metadata
from lifelong.nets.quantization import rounded

IMAGES = torch.rand(5, *SPEC.shape, generator=torch.Generator().manual_seed(0))
MANUAL = """
import json, numpy, onnxruntime
from PIL import Image, ImageOps

session = onnxruntime.InferenceSession("model.onnx")
about = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
how, image = about["preprocessing"], Image.open("a.jpg")
channels, height, width = how["shape"]
image.draft(None, how["jpeg_draft"])  # a large JPEG may be decoded at a reduced scale
image = ImageOps.exif_transpose(image).convert(how["color"])
size = how["resize_to"] or (height, width)
if isinstance(size, int):  # the shorter side
    size = [size * side // min(image.size) for side in image.size[::-1]]
image = image.resize(size[::-1], Image.Resampling[how["interpolation"].upper()])
top, left = (round(more / 2) if more > 0 else int(more / 2) for more in numpy.subtract(size, (height, width)))
pixels = numpy.asarray(image.crop((left, top, left + width, top + height)), "float32")
pixels = pixels.reshape(1, height, width, channels).transpose(0, 3, 1, 2) * how["scale"]
print(about["classes"][session.run(None, {"images": pixels})[0].argmax()])
"""  # noqa: E501


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    for name in ("float", "int8"):
        export(Net(), SPEC, CLASSES, folder / name, int8=name == "int8")
    return folder


def assert_gives(path, net, atol=1e-5):
    found = session(path).run(None, {"images": IMAGES.numpy()})
    torch.testing.assert_close(tuple(map(torch.tensor, found)), net(IMAGES), atol=atol, rtol=0)


@pytest.mark.parametrize(("name", "atol"), [("float", 1e-5), ("int8", 2e-3)])
def test_the_file_is_standard_onnx_that_gives_the_net_s_outputs(files, name, atol):
    model = onnx.load(files / name, "protobuf")
    onnx.checker.check_model(model, full_check=True)
    assert [(own.domain, own.version) for own in model.opset_import] == [("", 20)]
    assert [own.name for own in model.graph.output] == ["probabilities", "familiarity"]
    assert_gives(files / name, Net(), atol)


@pytest.mark.parametrize("name", ["float", "int8"])
def test_it_holds_no_paths_and_nothing_that_predictions_do_not_need(files, name):
    content = (files / name).read_bytes()
    for private in (b".py", b"pkg.torch", os.fsencode(files), Net().unused.numpy().tobytes()):
        assert private not in content


def test_the_same_model_gives_the_same_bytes(files, tmp_path):
    export(Net(), SPEC, CLASSES, tmp_path / "again", int8=True)
    assert (tmp_path / "again").read_bytes() == (files / "int8").read_bytes()


def test_int8_is_smaller_and_leaves_the_first_layer_the_head_and_familiarity_exact(files):
    content, net = (files / "int8").read_bytes(), Net()
    assert len(content) < 0.5 * (files / "float").stat().st_size

    def is_exact(layer):
        weight = layer.weight.detach().numpy()
        return weight.tobytes() in content or weight.T.tobytes() in content

    exact = {name for name, own in net.named_modules() if hasattr(own, "weight") and is_exact(own)}
    assert exact == {"convs.0", "head", "familiarity"}


@pytest.mark.parametrize(
    "shape", [(8, 96), (8, 97), (8, 5), (8, 16, 3, 3), (8, 1, 7, 7), (8, 64, 1)]
)
def test_rounding_errors_are_small_and_cancel(shape):
    weights = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    weights[0] = 0
    integers, scales = rounded(weights)
    errors = integers - weights.reshape(integers.shape) / scales
    kernel = int(np.prod(shape[2:]))
    assert abs(errors).max() < 1 and not integers[0].any()
    assert abs(errors.reshape(-1, kernel if kernel > 1 else errors.shape[1]).sum(1)).max() < 0.501


@pytest.mark.parametrize("channels", [1, 3])
def test_the_manual_s_snippet_gives_what_predict_gives(channels, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spec = SPEC.but(shape=(channels, *SPEC.shape[1:]))
    export(Net(channels, familiar=False), spec, CLASSES, Path("model.onnx"))
    photo("a.jpg")
    model = onnx.load("model.onnx")
    for resize in (None, 21, (19, 31), 9):
        how = spec.but(resize=resize, interpolation="bilinear" if resize else None).preparation
        onnx.helper.set_model_props(model, Metadata(CLASSES, how).entries())
        onnx.save(model, "model.onnx")
        [found] = (shipped := OnnxClassifier.load("model.onnx")).predict("a.jpg")
        exec(MANUAL, names := {})
        assert shipped._runner(None)[2] == how and found.familiarity is None
        probabilities = names["session"].run(None, {"images": names["pixels"]})[0]
        assert probabilities.max() == pytest.approx(found.confidence, abs=1e-6)


def test_the_metadata_has_the_keys_that_programs_read(files):
    about = session(files / "float").get_modelmeta().custom_metadata_map
    how = json.loads(about["preprocessing"])
    expected = {"shape": [3, 12, 16], "jpeg_draft": [32, 32], "color": "RGB", "scale": 1 / 255}
    assert json.loads(about["classes"]) == CLASSES and how.items() >= expected.items()


def test_large_weights_go_beside_the_graph_and_are_replaced_with_it(tmp_path, monkeypatch):
    def export_seed(seed):
        export(Net(seed=seed), SPEC, CLASSES, path)

    (path := tmp_path / "model.onnx").touch(0o600)
    monkeypatch.setattr(exporting, "MAX_INLINE_BYTES", 1000)
    export_seed(0)
    [first] = tmp_path.glob("model.onnx.*.data")
    assert first.stat().st_mode == path.stat().st_mode
    with (
        file_size_limit(path.stat().st_size + 1000),
        pytest.raises(InputError, match="data cannot"),
    ):
        export_seed(1)
    assert set(tmp_path.iterdir()) == {path, first}
    assert_gives(path, Net(seed=0))

    export_seed(1)
    [second] = set(tmp_path.iterdir()) - {path}
    assert_gives(path, Net(seed=1))
    assert len(OnnxClassifier.load(path).predict(IMAGES)) == len(IMAGES)
    second.write_bytes(second.read_bytes()[:-100])
    with pytest.raises(InputError, match="model.onnx: damaged"):
        OnnxClassifier.load(path)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda x: x if x.sum() > 0 else -x, "torch cannot export tiny to ONNX"),
        (lambda x: x.view(len(x), *x.shape[1:]), "tiny exports for one size of batch"),
    ],
    ids=["a branch on the data", "a fixed batch"],
)
def test_a_net_that_onnx_cannot_follow_is_refused(step, cause, tmp_path, capsys):
    class Odd(torch.nn.Module):
        def forward(self, images):
            return (step(images).mean((2, 3)).softmax(1),)

    with pytest.raises(InputError, match=cause):
        export(Odd(), SPEC, CLASSES, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir()) and capsys.readouterr() == ("", "")
