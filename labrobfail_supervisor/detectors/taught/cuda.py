"""Running the backbone on an NVIDIA GPU, where ONNX Runtime has its CUDA provider."""

import logging
from typing import Any

import onnxruntime

CUDA = "CUDAExecutionProvider"


def open_on_gpu(graph: bytes) -> Any | None:
    """Return a session, or None if there is no GPU or it has no room."""
    if CUDA not in onnxruntime.get_available_providers():
        return None
    try:
        session = onnxruntime.InferenceSession(dequantised(graph), providers=[CUDA])
    except Exception as error:
        logging.getLogger(__name__).warning("the backbone runs on the processor: %s", error)
        return None
    # Without a device or its libraries, ONNX Runtime falls back to the processor by itself.
    return session if CUDA in session.get_providers() else None


def dequantised(graph: bytes) -> bytes:
    """Return the graph with the same weights as floats. CUDA has no `DynamicQuantizeMatMul`."""
    from onnx import helper, load_from_string, numpy_helper

    model, nodes = load_from_string(graph), []
    constants = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type != "DynamicQuantizeMatMul":
            nodes.append(node)
            continue
        tokens, weight, step, _, bias = node.input
        constants[weight], product = constants[weight] * constants.pop(step), f"{weight}_product"
        nodes.append(helper.make_node("MatMul", [tokens, weight], [product]))
        nodes.append(helper.make_node("Add", [product, bias], node.output))
    weights = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    floats = helper.make_graph(nodes, "dinov2", model.graph.input, model.graph.output, weights)
    model.graph.CopyFrom(floats)
    return bytes(model.SerializeToString())
