from collections import namedtuple
from types import SimpleNamespace

import onnxruntime
import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torchvision import transforms
from torchvision.transforms import v2

from lifelong.errors import InputError
from lifelong.nets.architecture import Spec
from lifelong.nets.modules import Headless

SPEC = Spec(kind="module", name="Own", shape=(3, 8, 8), pretrained=True)
IMAGES = torch.rand(3, *SPEC.shape, generator=torch.Generator().manual_seed(1))
Pair = namedtuple("Pair", ["aux_logits", "logits"])


@pytest.fixture(autouse=True)
def seed():
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield


class Packing(nn.Module):
    """Its embedding is as wide as its logits, and its auxiliary head runs last."""

    def __init__(self, pack=lambda logits, *_: logits, prepare=None):
        super().__init__()
        self.embed, self.fc, self.aux = nn.Linear(192, 4), nn.Linear(4, 4), nn.Linear(4, 4)
        self.pack, self.prepare = pack, prepare or nn.Identity()

    def forward(self, images):
        embedding = self.embed(self.prepare(images).flatten(1))
        return self.pack(self.fc(embedding), self.aux(embedding), embedding)


def logits_of(backbone, images=IMAGES):
    return F.linear(backbone(images), *backbone.head_weights)


@pytest.mark.parametrize(
    "pack",
    [
        lambda logits, aux, embedding: logits,
        lambda logits, aux, embedding: (logits, aux),
        lambda logits, aux, embedding: (embedding, logits),
        lambda logits, aux, embedding: [logits.argmax(1), [logits.softmax(1)]],
        lambda logits, aux, embedding: {"aux": aux, "out": logits.log_softmax(1)},
        lambda logits, aux, embedding: {"loss": None, "other": aux, "logits": logits},
        lambda logits, aux, embedding: Pair(aux, logits),
        lambda logits, aux, embedding: SimpleNamespace(hidden=embedding, logits=logits),
    ],
)
def test_the_logits_are_found_in_any_output(pack):
    module = Packing(pack)
    expected = module.fc(module.embed(IMAGES.flatten(1)))
    torch.testing.assert_close(logits_of(Headless(module, SPEC)), expected)


def conv_net(*ending):
    return nn.Sequential(nn.Conv2d(3, 6, 3), nn.ReLU(), *ending, nn.Flatten())


MODULES = {
    "conv, then pool": lambda: conv_net(nn.Conv2d(6, 5, 1), nn.AdaptiveAvgPool2d(1)),
    "pool, then conv": lambda: conv_net(nn.AdaptiveMaxPool2d(1), nn.Conv2d(6, 5, 1)),
    "temperature": lambda: Packing(lambda logits, *_: logits / 1.7),
    "in place": lambda: Packing(prepare=lambda images: images.sub_(0.5)),
    "parallel": lambda: nn.DataParallel(Packing()),
}


@pytest.mark.parametrize("kind", MODULES)
def test_a_module_gives_what_it_gave(kind):
    module, images = MODULES[kind](), IMAGES.clone()
    backbone = Headless(module, SPEC)
    expected = getattr(module, "module", module)(IMAGES.clone())
    torch.testing.assert_close(logits_of(backbone, images), expected)
    assert images.equal(IMAGES)


def test_wrappers_change_no_names():
    plain = Headless(Packing(), SPEC)
    wrapped = Headless(torch.compile(nn.DataParallel(Packing())), SPEC)
    assert list(wrapped.state_dict()) == list(plain.state_dict())
    assert "module.embed.weight" in plain.state_dict()
    wrapped.load_state_dict({f"module.{key}": own for key, own in plain.state_dict().items()})
    torch.testing.assert_close(wrapped(IMAGES), plain(IMAGES))


class Cosine(nn.Linear):
    def forward(self, features):
        return F.linear(F.normalize(features), F.normalize(self.weight))


def test_what_only_looks_like_a_linear_head_is_none():
    positive = nn.Linear(192, 2)
    nn.init.constant_(positive.bias, 50)
    for ending in ([positive, nn.ReLU()], [Cosine(192, 2)]):
        assert Headless(nn.Sequential(nn.Flatten(), *ending), SPEC).head_weights is None
    bare = MODULES["conv, then pool"]()
    assert Headless(bare, SPEC.but(name="mine:backbone"))(IMAGES).shape == (3, 5)


def test_a_module_that_returns_no_tensor_is_refused():
    with pytest.raises(InputError, match="not a str"):
        Headless(Packing(lambda *_: "cat"), SPEC)


def test_torchvisions_normalize_and_a_dict_export(tmp_path):
    steps = transforms.Compose([transforms.Normalize([0.1, 0.2, 0.3], [0.5] * 3)])
    inner = Packing(lambda logits, *_: {"logits": logits}, steps)
    module = nn.Sequential(transforms.Normalize(0.5, 2), v2.Normalize([0.1] * 3, [3] * 3), inner)
    backbone = Headless(module, SPEC).eval()
    torch.testing.assert_close(logits_of(backbone), module(IMAGES)["logits"])
    batch = ({0: torch.export.Dim("batch")},)
    torch.onnx.export(backbone, (IMAGES,), tmp_path / "a.onnx", dynamic_shapes=batch, dynamo=True)
    [features] = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(
        None, {"inputs": IMAGES[:1].numpy()}
    )
    torch.testing.assert_close(torch.from_numpy(features), backbone(IMAGES[:1]))
