"""A model as an ONNX file that explains itself."""

import copy
import hashlib
import io
import re
import warnings
from contextlib import redirect_stderr, suppress
from dataclasses import replace
from pathlib import Path

import onnx_ir as ir
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import nn

from lifelong.errors import InputError
from lifelong.files import reading, replacing
from lifelong.nets.architecture import Spec
from lifelong.nets.onnx_file import INPUT, MAX_BYTES, OUTPUTS, Metadata, read_metadata
from lifelong.nets.quantization import quantize

OPSET = 20
MAX_INLINE_BYTES = MAX_BYTES - 2**26  # of weights; the rest is room for the graph
PAGE = 2**16  # an external tensor that starts at a multiple of it can be mapped on any system


def export(
    net: nn.Module, spec: Spec, classes: list[str], path: Path, *, int8: bool = False
) -> None:
    """`net` returns a tuple: the probabilities, and perhaps each image's familiarity."""
    model = _traced(copy.deepcopy(net).cpu().eval(), spec)
    if int8:
        quantize(model)
    _anonymize(model)
    metadata, outdated = Metadata(classes, spec.preparation), _external_data_of(path)
    external = _make_external(model, path)
    metadata = replace(metadata, external_data=external[0].name if external else None)
    model.metadata_props.update(metadata.entries())
    with replacing(path) as scratch:
        scratch.write_bytes(ir.to_proto(model).SerializeToString(deterministic=True))
        if external:  # it is in place before the graph that names it
            _write_tensors(*external, like=path)
    if outdated and outdated.name != metadata.external_data:
        outdated.unlink(missing_ok=True)


def _traced(net: nn.Module, spec: Spec) -> ir.Model:
    example = torch.zeros(2, *spec.shape)
    with torch.no_grad():
        outputs = OUTPUTS[: len(net(example))]
    try:
        # The exporter warns of its own internals, and prints the graph so far when it fails.
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            program = torch.onnx.export(
                net,
                (example,),
                input_names=[INPUT],
                output_names=outputs,
                opset_version=OPSET,
                dynamic_shapes=({0: torch.export.Dim("batch")},),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:200]
        raise InputError(f"torch cannot export {spec.name} to ONNX ({cause})") from error
    assert program is not None
    # For a module that fixes the batch's size, the exporter gives up the dynamic one unasked.
    if (shape := program.model.graph.inputs[0].shape) is None or shape.is_static(0):
        raise InputError(
            f"{spec.name} exports for one size of batch only; in its forward, write x.shape[0] for"
            " len(x) or a number"
        )
    return program.model


def _anonymize(model: ir.Model) -> None:
    """The exporter's notes hold stack traces, with the paths of this machine."""
    ClearMetadataAndDocStringPass()(model)
    for graph in model.graphs():
        results = (value for node in graph for value in node.outputs)
        for value in (*graph.inputs, *graph.initializers.values(), *results):
            value.metadata_props.clear()


def _make_external(model: ir.Model, path: Path) -> tuple[Path, dict[int, ir.TensorProtocol]] | None:
    """If the weights are too large: the file that the model now names, and its content by offset.

    That file is named after its content, so the one that an earlier graph needs stays whole.
    """
    values = (value for graph in model.graphs() for value in graph.initializers.values())
    tensors = {value: value.const_value for value in values if value.const_value is not None}
    if sum(tensor.nbytes for tensor in tensors.values()) <= MAX_INLINE_BYTES:
        return None
    large = {value: tensor for value, tensor in tensors.items() if tensor.nbytes >= PAGE}
    digest = hashlib.sha256()
    for tensor in large.values():
        digest.update(tensor.tobytes())
    name, content, offset = f"{path.name}.{digest.hexdigest()[:16]}.data", {}, 0
    for value, tensor in large.items():
        shape = ir.Shape(tensor.shape.numpy())
        value.const_value = ir.ExternalTensor(
            name, offset, tensor.nbytes, tensor.dtype, shape=shape, name=value.name or ""
        )
        content[offset] = tensor
        offset += -(-tensor.nbytes // PAGE) * PAGE
    return path.with_name(name), content


def _write_tensors(path: Path, content: dict[int, ir.TensorProtocol], like: Path) -> None:
    with replacing(path, like) as scratch, scratch.open("wb") as file:
        for offset, tensor in content.items():
            file.seek(offset)
            file.write(tensor.tobytes())


def _external_data_of(path: Path) -> Path | None:
    """Only if an export to this very name wrote it: a copy of a graph shares the original's."""
    with suppress(InputError), reading(path) as file:
        name = read_metadata(path, file).external_data or ""
        if re.fullmatch(rf"{re.escape(path.name)}\.[0-9a-f]{{16}}\.data", name):
            return path.with_name(name)
    return None
