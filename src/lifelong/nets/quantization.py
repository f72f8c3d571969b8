"""An ONNX graph's weights as 8-bit integers, with no images to calibrate on.

The arithmetic stays in float32: a discriminant's large weights cancel each other, and so magnify
the error of 8-bit activations into points of accuracy.
"""

import math
import re

import numpy as np
import onnx_ir as ir

BLOCK = 32  # the fewest weights that share a scale, in a row that has as many
SMALLEST = 1024  # weights in a layer; with fewer, the nodes that unpack them undo the gain
# The first layers stay as they are, up to this share of all weights. They are small, and their
# error would reach every feature.
EXACT_SHARE = 0.07
EXACT_MODULES = re.compile(r"\b(head|familiarity)\b")
SCOPES = "pkg.torch.onnx.name_scopes"  # the exporter's note of the modules that a node came from


def quantize(model: ir.Model) -> None:
    """In place. A runtime unpacks the weights once, as it loads the file."""
    layers = {weight: node for node in model.graph if (weight := _weight_of(node)) is not None}
    sizes = np.array([_array(weight).size for weight in layers])
    exact = sizes.cumsum() <= EXACT_SHARE * sizes.sum()
    for (weight, node), size, is_exact in zip(layers.items(), sizes, exact, strict=True):
        if size >= SMALLEST and not is_exact:
            _pack(model.graph, weight, node)


def rounded(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Integers [blocks, block] and scales [blocks, 1] for weights [outputs, inputs, *kernel].

    The rounding errors of each kernel, or else of each block, add up to about zero. Neighbouring
    inputs are alike, so plain rounding would shift the outputs for all images in one direction.
    """
    kernel, row = math.prod(rows.shape[2:]), rows[0].size
    block = next((n for n in range(kernel, row, kernel) if n >= BLOCK and row % n == 0), row)
    blocks = rows.reshape(-1, block)
    scales = np.maximum(abs(blocks).max(1, keepdims=True) / 127, np.finfo(np.float32).tiny)
    exact = (blocks / scales).reshape(-1, kernel if kernel > 1 else block)
    nearest = exact.round()
    errors = exact - nearest
    missing = errors.sum(1, keepdims=True).round()
    # Those that came closest to being rounded the other way make up for it.
    ranks = (-errors * np.sign(missing)).argsort(1, kind="stable").argsort(1)
    integers = nearest + np.sign(missing) * (ranks < abs(missing))
    return integers.clip(-127, 127).astype(np.int8).reshape(blocks.shape), scales


def _weight_of(node: ir.Node) -> ir.Value | None:
    """Of a conv or linear layer that may be quantized."""
    place = {"Conv": 1, "Gemm": 1, "MatMul": 1, "Transpose": 0}.get(node.op_type)
    weight = None if place is None else node.inputs[place]
    if weight is None or not weight.is_initializer() or weight.dtype != ir.DataType.FLOAT:
        return None
    names = [weight.name or "", *(use.node.metadata_props.get(SCOPES, "") for use in weight.uses())]
    is_layer = _array(weight).ndim == 2 or node.op_type == "Conv"
    return weight if is_layer and not any(map(EXACT_MODULES.search, names)) else None


def _array(weight: ir.Value) -> np.ndarray:
    assert weight.const_value is not None
    return weight.const_value.numpy()


def _pack(graph: ir.Graph, weight: ir.Value, layer: ir.Node) -> None:
    def constant(role: str, values: np.ndarray) -> ir.Value:
        name = f"{weight.name}.{role}"
        own = ir.val(name, const_value=ir.tensor(values, name=name))
        graph.register_initializer(own)
        return own

    def then(operator: str, *inputs: ir.Value, **attributes: int) -> ir.Value:
        name = f"{weight.name}.{operator}"
        node = ir.node(operator, inputs, attributes, name=name)
        node.outputs[0].name = name
        graph.insert_before(first, node)
        return node.outputs[0]

    first = graph[0]
    by_input = layer.op_type in ("MatMul", "Gemm") and not layer.attributes.get_int("transB", 0)
    rows = _array(weight).T if by_input else _array(weight)
    integers, scales = rounded(rows)
    # Not DequantizeLinear, which onnxruntime runs for every batch or turns into 8-bit arithmetic.
    floats = then("Cast", constant("int8", integers), to=ir.DataType.FLOAT.value)
    scaled = then("Mul", floats, constant("scales", scales))
    unpacked = then("Reshape", scaled, constant("shape", np.array(rows.shape, np.int64)))
    weight.replace_all_uses_with(then("Transpose", unpacked) if by_input else unpacked)
    del graph.initializers[weight.name or ""]
