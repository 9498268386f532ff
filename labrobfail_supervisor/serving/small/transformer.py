"""Writes the convolutional tower as a SigLIP transformer that computes the same vector.

Servers run only the architectures that they know, and this is the one that SmolVLM has. Attention
can do a convolution (Cordonnier, Loukas and Jaggi, arXiv 1911.03584): each head looks at one fixed
neighbour. A patch's residual stream has four parts:

- `FEATURES`, the last layer's output for every place within the patch.
- `GATHERED`, what attention has brought from other patches. The MLP uses it up and clears it.
- The patch's row and column, one-hot. They are so large that they set the variance, which makes
  every layer norm linear.
- `ZERO`, which stays 0, and so tells what the layer norm has taken off as the mean.
"""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.serving.small import design
from labrobfail_supervisor.serving.small.design import GRID, PATCH_PX, POOL_WIDTH, WIDTH
from labrobfail_supervisor.serving.small.stored import Weights

Matrix = NDArray[np.float64]
STREAM, HEADS, UNITS = 768, 16, 1024
HEAD = STREAM // HEADS
LAYERS = len(design.CONVOLUTIONS) + design.MIXERS
CONFIG = {
    "hidden_size": STREAM,
    "intermediate_size": UNITS,
    "num_attention_heads": HEADS,
    "num_hidden_layers": LAYERS,
    "image_size": design.SIDE_PX,
    "patch_size": PATCH_PX,
}
FEATURES, GATHERED, ROWS, COLUMNS, BALANCE, ZERO = 0, 384, 640, 652, 664, 665
LARGE = 4096.0
SHARP = 256.0
"""The servers have only GELU, which is a ReLU for inputs that are this many times too large."""
CERTAIN = 40.0
"""The lead in logits of the neighbour that a head is to look at."""
_NEIGHBOURS = [(down, right) for down, right in product((-1, 0, 1), repeat=2) if down or right]


class _Block:
    """One transformer layer that does nothing until its matrices are filled in."""

    def __init__(self) -> None:
        self.query, self.key, self.value, self.out = np.zeros((4, STREAM, STREAM))
        self.query_bias, self.down_bias = np.zeros((2, STREAM))
        self.up, self.down = np.zeros((UNITS, STREAM)), np.zeros((STREAM, UNITS))
        self.up_bias, self._used = np.zeros(UNITS), 0

    def relu(self, reads: Matrix, bias: Matrix | float, writes: Matrix) -> None:
        """Add `writes @ relu(reads @ stream + bias)` to the stream."""
        units = slice(self._used, self._used + len(reads))
        self.up[units], self.up_bias[units], self.down[:, units] = reads, bias, writes
        self._used = units.stop

    def clear(self, start: int, count: int, signed: bool) -> None:
        for sign in (1, -1) if signed else (1,):
            self.relu(sign * _part(start, count), 0.0, -sign * _part(start, count).T)

    def look_at(self, head: int, down: int, right: int) -> None:
        first = head * HEAD
        self.key[first : first + 2 * GRID] = _part(ROWS, 2 * GRID) / LARGE
        for offset, start, shift in ((0, ROWS, down), (GRID, COLUMNS, right)):
            shifted = np.roll(_part(start, GRID), shift, axis=0)
            self.query[first + offset :][:GRID] = shifted * CERTAIN * math.sqrt(HEAD) / LARGE

    def named(self) -> dict[str, Matrix]:
        zeros = np.zeros(STREAM)
        linears = {
            "self_attn.q_proj": (_uncentred(self.query), self.query_bias),
            "self_attn.k_proj": (_uncentred(self.key), zeros),
            "self_attn.v_proj": (_uncentred(self.value), zeros),
            "self_attn.out_proj": (self.out, zeros),
            "mlp.fc1": (_uncentred(self.up) * SHARP, self.up_bias * SHARP),
            "mlp.fc2": (self.down / SHARP, self.down_bias),
            "layer_norm1": _NORM,
            "layer_norm2": _NORM,
        }
        return {
            f"{name}.{kind}": values
            for name, pair in linears.items()
            for kind, values in zip(("weight", "bias"), pair, strict=True)
        }


_NORM = np.full(STREAM, LARGE * math.sqrt(6 / STREAM)), np.zeros(STREAM)
"""Undoes the division by the standard deviation of two one-hot entries and their balance."""


def as_transformer(weights: Weights) -> Weights:
    """Return a SmolVLM's vision model and connector, by their names within its `model.`."""
    stem, bias = _folded(weights, 0)
    within = PATCH_PX // design.CONVOLUTIONS[0].stride
    patch = _taps(stem, design.CONVOLUTIONS[0], PATCH_PX)[0, 0]
    kernel = _part(FEATURES, len(patch)).T @ patch
    # A server scales the levels from -1 to 1, and the tower was given level / 64 - 2.
    offset = _part(FEATURES, len(patch)).T @ np.tile(bias, within**2) - kernel.sum(axis=1) / 128
    blocks = [_Block()]
    blocks[0].relu(-_part(FEATURES, len(patch)), 0.0, _part(FEATURES, len(patch)).T)
    for number, layer in list(enumerate(design.CONVOLUTIONS))[1:]:
        blocks.append(_convolution(weights, number, within))
        within //= layer.stride
    blocks += [_mixer(weights, number) for number in range(design.MIXERS)]
    _pool(weights, blocks[-design.MIXERS])
    named = {
        "embeddings.patch_embedding.weight": np.moveaxis(
            kernel.reshape(STREAM, PATCH_PX, PATCH_PX, 3) * 127.5 / 64, 3, 1
        ),
        "embeddings.patch_embedding.bias": offset,
        "embeddings.position_embedding.weight": _positions(),
        # The connector has no bias, so the last norm leaves it a 1 in place of the balance.
        "post_layernorm.weight": _NORM[0] * (np.arange(STREAM) != BALANCE),
        "post_layernorm.bias": _part(BALANCE, 1)[0],
    }
    for number, block in enumerate(blocks):
        named |= {f"encoder.layers.{number}.{name}": m for name, m in block.named().items()}
    tower = {f"vision_model.{name}": np.float32(m).copy() for name, m in named.items()}
    return tower | {"connector.modality_projection.proj.weight": _connector(weights)}  # type: ignore[return-value]


def _convolution(weights: Weights, number: int, within: int) -> _Block:
    """`within` is how many of the input's places lie along a patch."""
    layer, block = design.CONVOLUTIONS[number], _Block()
    kernel, bias = _folded(weights, number)
    taps = _taps(kernel, layer, within)
    outputs, inputs = taps[0, 0].shape
    for place, (down, right) in enumerate(_NEIGHBOURS):
        neighbour = down * layer.dilation, right * layer.dilation
        if neighbour in taps:
            reached, first = np.flatnonzero(taps[neighbour].any(axis=1)), 2 * place * HEAD
            slots = first + np.arange(len(reached))
            block.value[slots, FEATURES : FEATURES + inputs] = taps[neighbour][reached]
            block.out[GATHERED + reached, slots] = 1
            for head in (2 * place, 2 * place + 1):
                block.look_at(head, *neighbour)
    reads = taps[0, 0] @ _part(FEATURES, inputs) + _part(GATHERED, outputs)
    if layer.residual:
        reads += _of_places(weights, f"tower.layers.{number}.places")
    else:
        block.clear(FEATURES, inputs, signed=False)
    block.relu(reads, np.tile(bias, outputs // len(bias)), _part(FEATURES, outputs).T)
    block.clear(GATHERED, outputs, signed=True)
    return block


def _pool(weights: Weights, block: _Block) -> None:
    """Every patch asks the same, so from here on all have the same vector."""
    features = _part(FEATURES, design.CONVOLUTIONS[-1].outputs)
    scores = weights["tower.scores.weight"] @ features + _of_places(weights, "tower.score_places")
    values = weights["tower.values.weight"] @ features + _of_places(weights, "tower.value_places")
    block.key[::HEAD], block.query_bias[::HEAD] = scores, math.sqrt(HEAD)
    slots = (HEAD * np.arange(HEADS)[:, None] + np.arange(POOL_WIDTH)).ravel()
    block.value[slots], block.out[GATHERED + np.arange(WIDTH), slots] = values, 1


def _mixer(weights: Weights, number: int) -> _Block:
    block, name, vector = _Block(), f"tower.mixers.{number}", _part(GATHERED, WIDTH)
    block.relu(
        weights[f"{name}.0.weight"] @ vector,
        np.float64(weights[f"{name}.0.bias"]),
        vector.T @ weights[f"{name}.2.weight"],
    )
    block.down_bias = vector.T @ weights[f"{name}.2.bias"]
    return block


def _connector(weights: Weights) -> NDArray[np.float32]:
    """It is given all patches side by side, and needs only the first."""
    first = _uncentred(weights["projector.weight"] @ _part(GATHERED, WIDTH))
    first[:, BALANCE] = weights["projector.bias"]
    return np.pad(first.astype(np.float32), [(0, 0), (0, (GRID**2 - 1) * STREAM)])


def _folded(weights: Weights, number: int) -> tuple[Matrix, Matrix]:
    """A layer's kernel and bias, with its batch norm folded in."""
    kernel, scale, shift, mean, variance = (
        weights[f"tower.layers.{number}.{name}"].astype(np.float64)
        for name in (
            *("kernel.weight", "norm.weight", "norm.bias"),
            *("norm.running_mean", "norm.running_var"),
        )
    )
    scale = scale / np.sqrt(variance + design.NORM_EPSILON)
    return kernel * scale[:, None, None, None], shift - mean * scale


def _taps(kernel: Matrix, layer: design.Convolution, within: int) -> dict[tuple[int, int], Matrix]:
    """For each patch by its offset, the matrix from its places' features to this patch's."""
    side, (outputs, inputs, *_) = within // layer.stride, kernel.shape
    taps: dict[tuple[int, int], Matrix] = {}
    for row, column, i, j in product(*[range(side)] * 2, *[range(layer.side)] * 2):
        (down, y), (right, x) = (
            divmod(place * layer.stride - layer.padding + tap * layer.dilation, within)
            for place, tap in ((row, i), (column, j))
        )
        matrix = taps.setdefault((down, right), np.zeros((side**2 * outputs, within**2 * inputs)))
        by_place = matrix.reshape(side, side, outputs, within, within, inputs)
        by_place[row, column, :, y, x] = kernel[:, :, i, j]
    return taps


def _positions() -> Matrix:
    rows, columns = np.divmod(np.arange(GRID**2), GRID)
    places = np.eye(STREAM)
    return np.asarray(
        LARGE * (places[ROWS + rows] + places[COLUMNS + columns] - 2 * places[BALANCE])
    )


def _of_places(weights: Weights, name: str) -> Matrix:
    """The matrix that reads a bias for each row and column off the stream."""
    biases = np.vstack([weights[f"{name}.rows"], weights[f"{name}.columns"]])
    return np.asarray(biases.T @ _part(ROWS, 2 * GRID) / LARGE)


def _part(start: int, count: int) -> Matrix:
    """The matrix that picks so many entries out of the stream."""
    return np.eye(count, STREAM, start)


def _uncentred(reads: Matrix) -> Matrix:
    """The matrix that reads the same after a layer norm has taken off the mean."""
    return np.asarray(reads - np.outer(reads.sum(axis=1), _part(ZERO, 1)))
