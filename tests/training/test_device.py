import pytest
import torch
import toys

from lifelong.training.device import has_fast_bfloat16, precision

CPU, CUDA = torch.device("cpu"), torch.device("cuda")


def settings():
    backends = torch.backends
    owners = backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul
    flags = backends.cudnn.deterministic, backends.cudnn.benchmark
    return [*(owner.fp32_precision for owner in owners), *flags]


@pytest.mark.parametrize("training", [False, True])
def test_products_on_the_cpu_stay_float32(training):
    matrix = toys.randn(256, 256)
    with precision(CPU, training):
        assert (matrix @ matrix - matrix.double() @ matrix.double()).abs().max() < 1e-3


@pytest.mark.parametrize(("training", "kind"), [(True, "tf32"), (False, "ieee")])
def test_only_training_takes_tf32(training, kind):
    with precision(CUDA, training):
        assert settings()[:2] == [kind, kind]


@pytest.mark.parametrize("device", [CPU, CUDA])
def test_the_hosts_settings_come_back_even_after_an_error(device):
    before = settings(), torch.get_float32_matmul_precision()
    with pytest.raises(KeyboardInterrupt), precision(device, training=True):
        raise KeyboardInterrupt
    assert (settings(), torch.get_float32_matmul_precision()) == before


@pytest.mark.parametrize(("card", "fast"), [((6, 1), False), ((7, 5), False), ((8, 0), True)])
def test_bfloat16_is_not_taken_on_a_card_that_emulates_it(card, fast, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: card)
    assert has_fast_bfloat16(CUDA) == fast
