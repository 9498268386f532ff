"""Makes a network that can be trained further out of a stored, 8-bit one."""

from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from labrobfail_supervisor.training.network import Network

KERNEL_RMS = 0.12
"""About where training leaves a kernel. The optimiser's steps are sized for that."""


def network_from(path: Path, pictures: Tensor) -> Network:
    """Return the stored network. Its normalisations were folded in, and `pictures` restore them."""
    graph, network = onnx.load(path).graph, Network()
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in constants:
            levels, scales, _ = (constants[name] for name in node.input)
            constants[node.output[0]] = (levels.T * scales).T
    stored = [
        [torch.tensor(np.float32(constants[name])) for name in node.input[1:]]
        for node in graph.node
        if node.op_type == "Conv"
    ]
    convolutions = [each for each in network.modules() if isinstance(each, nn.Conv2d)]
    norms = [each for each in network.modules() if isinstance(each, nn.BatchNorm2d)]
    network.head.weight.data, network.head.bias = stored[-1][0], nn.Parameter(stored[-1][1])
    hooks = []
    for convolution, norm, (kernel, bias) in zip(convolutions, norms, stored, strict=False):
        scales = kernel.square().mean(dim=(1, 2, 3)).sqrt() / KERNEL_RMS + 1e-9
        convolution.weight.data = kernel / scales[:, None, None, None]
        hooks.append(norm.register_forward_pre_hook(partial(_undo_norm, scales, bias)))
    with torch.no_grad():
        network(pictures)
    for hook in hooks:
        hook.remove()
    return network


def _undo_norm(scales: Tensor, bias: Tensor, norm: nn.BatchNorm2d, given: tuple[Tensor]) -> None:
    """Set the norm so that on this batch it only multiplies by `scales`, and adds `bias`."""
    variances, means = torch.var_mean(given[0], dim=(0, 2, 3))
    norm.running_mean, norm.running_var = means, variances
    norm.weight.data = scales * (variances + norm.eps).sqrt()
    norm.bias.data = scales * means + bias
