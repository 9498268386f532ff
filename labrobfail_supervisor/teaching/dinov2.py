"""Building an ONNX graph of DINOv2 from its published weights, without torch."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import SafetensorError
from safetensors.numpy import load_file

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.taught.backbone import PATCH_PX

DEPTH_SHARE = 0.75
"""The last layers cost time and know less of colour and place, so they are left out."""
LARGEST_WEIGHT = 63
"""Seven bits: with eight, the sums overflow on processors without VNNI."""
_FILES = ("config.json", "model.safetensors")
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_HOW = (
    f"On a machine with a network, download {' and '.join(_FILES)} from "
    "huggingface.co/facebook/dinov2-small into a folder, and give that folder as --backbone."
)

Weights = Mapping[str, NDArray[np.float32]]


def build_graph(source: str) -> bytes:
    """Return the quantised graph of a DINOv2 model, given as a folder or by its name on the hub.

    The graph takes `pixels`, an RGB picture whose sides are multiples of the patch size, and gives
    a row of features for each patch.
    """
    folder = _folder_of(source)
    try:
        config = json.loads((folder / _FILES[0]).read_bytes())
        if (config["model_type"], config["patch_size"]) != ("dinov2", PATCH_PX):
            raise ValueError("it is not a DINOv2 model")
        weights = {k: v.astype(np.float32) for k, v in load_file(folder / _FILES[1]).items()}
        return _Graph(config, weights).serialise()
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise InputError(f"cannot read the backbone {source}: {error}. {_HOW}") from error


def _folder_of(source: str) -> Path:
    if (folder := Path(source).expanduser()).is_dir():
        return folder
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        files = [try_to_load_from_cache(source, name) for name in _FILES]
        if not all(isinstance(file, str) for file in files):
            files = [hf_hub_download(source, name) for name in _FILES]
    except Exception as error:
        raise InputError(
            f"the backbone {source} is not a folder and cannot be downloaded. {_HOW}"
        ) from error
    return Path(str(files[-1])).parent


class _Graph:
    def __init__(self, config: Mapping[str, Any], weights: Weights) -> None:
        self._config, self._weights = config, weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def serialise(self) -> bytes:
        tokens = self._embed("pixels")
        for layer in range(round(DEPTH_SHARE * self._config["num_hidden_layers"])):
            tokens = self._block(tokens, f"encoder.layer.{layer}.")
        features = self._op("Slice", self._norm(tokens, "layernorm"), [1], [2**31], [1])
        graph = helper.make_graph(
            self._nodes,
            "dinov2",
            [helper.make_tensor_value_info("pixels", TensorProto.UINT8, ["height", "width", 3])],
            [helper.make_tensor_value_info(features, TensorProto.FLOAT, None)],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
        )

    def _op(self, kind: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return str(self._constants[-1].name)

    def _embed(self, pixels: str) -> str:
        weights, width = self._weights, self._config["hidden_size"]
        levels = self._op("Cast", pixels, to=TensorProto.FLOAT)
        levels = self._op("Div", self._op("Sub", levels, 255 * _MEAN), 255 * _DEVIATION)
        batch = self._op("Unsqueeze", self._op("Transpose", levels, perm=[2, 0, 1]), [0])
        kernel, bias = (
            weights[f"embeddings.patch_embeddings.projection.{n}"] for n in ("weight", "bias")
        )
        patches = self._op("Conv", batch, kernel, bias, strides=kernel.shape[2:])
        first, rest = np.split(weights["embeddings.position_embeddings"][0], [1])
        square = rest.T.reshape(1, width, round(len(rest) ** 0.5), -1)
        positions = self._op("Resize", square, "", "", self._op("Shape", patches), mode="cubic")
        rows = self._op("Reshape", self._op("Add", patches, positions), [1, width, -1])
        rows = self._op("Transpose", rows, perm=[0, 2, 1])
        return self._op("Concat", weights["embeddings.cls_token"] + first, rows, axis=1)

    def _block(self, tokens: str, prefix: str) -> str:
        normed = self._norm(tokens, f"{prefix}norm1")
        parts = [
            self._linear(normed, f"{prefix}attention.attention.{n}")
            for n in ("query", "key", "value")
        ]
        heads = self._config["num_attention_heads"]
        mixed = self._op("MultiHeadAttention", *parts, domain="com.microsoft", num_heads=heads)
        scale = self._weights[f"{prefix}layer_scale1.lambda1"]
        tokens = self._op(
            "Add", tokens, self._linear(mixed, f"{prefix}attention.output.dense", scale)
        )
        hidden = self._linear(self._norm(tokens, f"{prefix}norm2"), f"{prefix}mlp.fc1")
        hidden = self._op("Gelu", hidden, domain="com.microsoft")
        scale = self._weights[f"{prefix}layer_scale2.lambda1"]
        return self._op("Add", tokens, self._linear(hidden, f"{prefix}mlp.fc2", scale))

    def _norm(self, tokens: str, name: str) -> str:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return self._op(
            "LayerNormalization", tokens, weight, bias, epsilon=self._config["layer_norm_eps"]
        )

    def _linear(self, tokens: str, name: str, scale: Any = 1.0) -> str:
        weight, bias = (
            self._weights[f"{name}.weight"].T * scale,
            self._weights[f"{name}.bias"] * scale,
        )
        step = np.maximum(np.abs(weight).max(axis=0), 1e-12) / LARGEST_WEIGHT
        levels = np.round(weight / step).astype(np.int8)
        return self._op(
            "DynamicQuantizeMatMul", tokens, levels, step, "", bias, domain="com.microsoft"
        )
