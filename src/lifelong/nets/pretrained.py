"""ImageNet weights for a network's conv layers."""

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from lifelong.errors import InputError
from lifelong.nets.network import Net


def load_convs(net: Net, name: str) -> None:
    """Fill the conv layers, in order, from the `features` of timm's model of that name."""
    try:
        weights = load_file(hf_hub_download(f"timm/{name}", "model.safetensors"))
    except OSError as error:
        raise InputError(
            f"cannot fetch timm/{name} from huggingface.co; run `hf download timm/{name}` on a"
            " machine that can, and copy its Hugging Face cache here"
        ) from error
    places = sorted({int(key.split(".")[1]) for key in weights if key.startswith("features.")})
    convs = [layer.name for layer in net.architecture.layers if layer.kernel]
    shapes = [net.get_parameter(f"{conv}.weight").shape for conv in convs]
    if shapes != [weights[f"features.{place}.weight"].shape for place in places]:
        raise InputError(f"network.convs and network.kernel do not describe {name}")
    for conv, place in zip(convs, places, strict=True):
        own = {kind: weights[f"features.{place}.{kind}"] for kind in ("weight", "bias")}
        net.get_submodule(conv).load_state_dict(own)
