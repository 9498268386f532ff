"""Exports the network as a quantised ONNX file."""

import logging
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from onnxruntime import quantization

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.detectors.reflex.keypoints import SIZE, shrink
from labrobfail_supervisor.training.batches import read_jpeg
from labrobfail_supervisor.training.examples import Examples
from labrobfail_supervisor.training.network import Network

CALIBRATION_SETS = 100


def export(network: Network, examples: Examples) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    views = torch.zeros(len(CAMERAS), SIZE, SIZE, 3, dtype=torch.uint8)
    plain = Network()
    plain.load_state_dict(network.state_dict())
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            plain.eval(), (views,), input_names=["views"], output_names=["cells"], verbose=False
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter notes on each node the source file that it came from, by its full path.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]
    return _quantised(model, examples)


def _quantised(model: onnx.ModelProto, examples: Examples) -> bytes:
    """In 8 bits, but for the last layer, whose fractions of a pixel need more."""
    starts = range(0, len(examples.jpegs), len(CAMERAS))
    chosen = np.random.default_rng(0).permutation(starts)[:CALIBRATION_SETS]
    feeds = (
        {"views": shrink([read_jpeg(j) for j in examples.jpegs[n : n + len(CAMERAS)]])}
        for n in chosen
    )

    class Feeder(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> dict[str, Pixels] | None:
            return next(feeds, None)

    last = [node.name for node in model.graph.node if node.op_type == "Conv"][-1]
    # The quantiser advises, on the root logger, steps that the exporter has already taken.
    logging.getLogger().setLevel(logging.ERROR)
    with TemporaryDirectory() as folder:
        quantization.quantize_static(
            model,
            path := Path(folder, "network.onnx"),
            Feeder(),
            op_types_to_quantize=["Conv", "Relu", "Add", "Resize"],
            nodes_to_exclude=[last],
            per_channel=True,
            # Sums of 8-bit weights overflow on processors without VNNI.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
        )
        return without_idle_scaling(onnx.load(path)).SerializeToString()  # type: ignore[no-any-return]


def without_idle_scaling(model: onnx.ModelProto) -> onnx.ModelProto:
    """Remove the scaling of the pictures where quantising them gives back the same bytes.

    It takes a tenth of the network's time, and is idle if the quantiser saw both black and white.
    """
    nodes = {node.op_type: node for node in reversed(model.graph.node)}
    cast, transpose, divide, subtract = (nodes[k] for k in ("Cast", "Transpose", "Div", "Sub"))
    [quantise] = (node for node in model.graph.node if subtract.output[0] in node.input)
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}
    scale, zero = (constants[name] for name in quantise.input[1:])
    if scale * constants[divide.input[1]] != 1 or scale * zero != constants[subtract.input[1]]:
        return model
    transpose.input[0], transpose.output[0] = cast.input[0], quantise.output[0]
    for node in (cast, divide, subtract, quantise):
        model.graph.node.remove(node)
    used = {name for node in model.graph.node for name in node.input}
    for parts in (model.graph.initializer, model.graph.value_info):
        for part in [each for each in parts if each.name not in used]:
            parts.remove(part)
    return model
