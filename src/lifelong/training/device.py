"""The device that trains, and torch's settings while it does."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch


def find_device() -> torch.device:
    """CUDA if there is one. CUDA_VISIBLE_DEVICES= forces the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def precision(device: torch.device, training: bool = False) -> Iterator[None]:
    """Fast and repeatable float32 inside the block, and the host's own settings after it.

    Only training takes TF32.
    """
    backends: Any = torch.backends
    wanted: list[tuple[Any, str, Any]]
    if device.type == "cuda":
        kind = "tf32" if training else "ieee"
        wanted = [
            (own, "fp32_precision", kind) for own in (backends.cuda.matmul, backends.cudnn.conv)
        ]
        wanted += [(backends.cudnn, "deterministic", True), (backends.cudnn, "benchmark", False)]
    else:
        # This hands products to oneDNN, twice as fast as MKL on AMD's AVX-512 processors. They
        # stay float32, since oneDNN takes up the offer of bfloat16 only where there is AMX.
        wanted = [(backends.mkldnn.matmul, "fp32_precision", "bf16")] * prefers_onednn(device)
    before = [(owner, name, getattr(owner, name)) for owner, name, _ in wanted]
    try:
        for setting in wanted:
            setattr(*setting)
        yield
    finally:
        for setting in before:
            setattr(*setting)


def prefers_onednn(device: torch.device) -> bool:
    is_wide = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return is_wide and not torch.cpu._is_amx_tile_supported()


def has_fast_bfloat16(device: torch.device) -> bool:
    """Elsewhere it is emulated, and slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return torch.cpu._is_avx512_bf16_supported()


def describe_machine() -> dict[str, str]:
    kind, threads = torch.backends.cpu.get_cpu_capability(), torch.get_num_threads()
    processor = f"{platform.machine()} CPU ({kind}), {threads} thread{'s' * (threads > 1)}"
    return {
        "hardware": torch.cuda.get_device_name() if find_device().type == "cuda" else processor,
        "python": platform.python_version(),
        "torch": torch.__version__.split("+")[0],
    }
