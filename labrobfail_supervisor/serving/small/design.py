"""The shape of the small VLM, which its training and its assembly share."""

from dataclasses import dataclass

from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.detectors.vlm.prompt_format import PromptFormat

SIDE_PX, PATCH_PX = 192, 16
GRID = SIDE_PX // PATCH_PX
PROMPT_FORMAT = PromptFormat(
    layout="folded", tile_px=SIDE_PX, tuned=True, close_ups=True, small=True
)


@dataclass(frozen=True)
class Convolution:
    """One layer of the tower, with a batch norm and a ReLU. It wraps round at the edges.

    A `residual` one is added to its input, and has a bias for each row and each column.
    """

    outputs: int
    side: int = 3
    stride: int = 1
    dilation: int = 1
    residual: bool = False

    @property
    def padding(self) -> int:
        return (self.side - self.stride + 1) // 2 * self.dilation


CONVOLUTIONS = (
    Convolution(24, side=4, stride=4),
    Convolution(48, side=4, stride=2),
    Convolution(48),
    Convolution(80, stride=2),
    Convolution(80),
    Convolution(80, dilation=2, residual=True),
    Convolution(80, residual=True),
)
"""The first five are those of the `reflex` network, whose weights they start from."""
POOLS, POOL_WIDTH = 16, 16
WIDTH, HIDDEN, MIXERS = POOLS * POOL_WIDTH, 512, 2
"""Attention pools the last features into one vector, and residual MLPs then mix the views."""
NORM_EPSILON = 1e-5

LANGUAGE_LAYERS, LORA_RANK = 4, 32
"""The language model is the first so many layers of the base model's."""
STEP = 2
"""Corrections are given in steps of so many millimetres or degrees."""
_MILLIMETRES, _DEGREES = range(-70, 71, STEP), range(-24, 25, STEP)
AMOUNTS = {
    "shift_x": (" {:+d} mm in x", _MILLIMETRES),
    "shift_y": (" and {:+d} mm in y", _MILLIMETRES),
    "shift_z": (" {:+d} mm in z", _MILLIMETRES),
    "turn_x": (" {:+d} degrees about x", _DEGREES),
    "turn_y": (" and {:+d} degrees about y", _DEGREES),
    "turn_z": (" and {:+d} degrees about z", _DEGREES),
}
"""The words for each part of a move, and the amounts that it can have."""
PHRASES = (
    *('{"failure":', ',"severity":"', '","type":"', '","onset_frame":', ',"correction":"', '."}'),
    *("recoverable", "catastrophic", *map(str, FailureType), "Shift the hand", "Rotate the hand"),
    *("Stop, and call a person", "Go back and do", "Finish the motion", "Regrasp", "Redo the step"),
    *(words.format(amount) for words, amounts in AMOUNTS.values() for amount in amounts),
)
"""Each is one new token, so a reply takes a quarter as many. Stored models rely on this order."""
