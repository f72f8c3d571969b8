"""A model as one ONNX file that explains itself."""

import copy
import json
import warnings
from pathlib import Path

import torch
from torch import nn

from lifelong.errors import InputError
from lifelong.files import replacing
from lifelong.nets.architecture import Spec

OPSET = 20
OUTPUTS = ["probabilities", "familiarity"]


def export(
    net: nn.Module, spec: Spec, classes: list[str], path: Path, *, int8: bool = False
) -> None:
    """`net` returns a tuple: the probabilities, and perhaps each image's familiarity."""
    shape = spec.shape
    net = copy.deepcopy(net).cpu().eval()
    with torch.no_grad():
        outputs = OUTPUTS[: len(net(torch.zeros(2, *shape)))]
    try:
        with warnings.catch_warnings(action="ignore"):  # about the exporter's own internals
            program = torch.onnx.export(
                net,
                (torch.zeros(2, *shape),),
                input_names=["images"],
                output_names=outputs,
                opset_version=OPSET,
                dynamic_shapes=({0: torch.export.Dim("batch")},),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise InputError(f"torch cannot export {spec.name} to ONNX") from error
    assert program is not None
    proto = program.model_proto
    for part in (proto.graph, *proto.graph.node):
        del part.metadata_props[:]  # stack traces, with the paths of this machine
    preprocessing = {
        "shape": shape,
        "dtype": "float32",
        "scale": 1 / 255,
        "color": {1: "L", 3: "RGB"}.get(shape[0]) if len(shape) == 3 else None,
        "jpeg_draft": [2 * max(shape[-2:])] * 2,  # what `read_images` gives Pillow's Image.draft
        "resize": "the whole image, stretched, with Pillow's bicubic filter",
        "orientation": "upright, by the EXIF tag",
        "background": "white",
        "normalization": "inside the graph",
    }
    for key, value in (("classes", classes), ("preprocessing", preprocessing)):
        proto.metadata_props.add(key=key, value=json.dumps(value, ensure_ascii=False))
    with replacing(path) as scratch:
        scratch.write_bytes(proto.SerializeToString())
