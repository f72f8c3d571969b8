"""The device that trains, and how it is set up."""

import platform
from functools import cache

import torch


@cache
def find_device() -> torch.device:
    """CUDA if there is one, set for repeatable results. CUDA_VISIBLE_DEVICES= forces the CPU."""
    torch.set_flush_denormal(True)  # momentum decays into denormals, which are slow
    if not torch.cuda.is_available():
        # This hands products to oneDNN, twice as fast as MKL on AMD's AVX-512 processors. They
        # stay float32, since oneDNN takes up the offer of bfloat16 only where there is AMX.
        wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
        if wide and not torch.cpu._is_amx_tile_supported():
            torch.backends.mkldnn.matmul.fp32_precision = "bf16"  # type: ignore[attr-defined]
        return torch.device("cpu")
    torch.backends.cudnn.deterministic = True
    torch.backends.cuda.matmul.allow_tf32 = True
    return torch.device("cuda")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Elsewhere it is emulated, and slower than float32."""
    return device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()


def describe_machine() -> dict[str, str]:
    kind, threads = torch.backends.cpu.get_cpu_capability(), torch.get_num_threads()
    processor = f"{platform.machine()} CPU ({kind}), {threads} thread{'s' * (threads > 1)}"
    return {
        "hardware": torch.cuda.get_device_name() if find_device().type == "cuda" else processor,
        "python": platform.python_version(),
        "torch": torch.__version__.split("+")[0],
    }
