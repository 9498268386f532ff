"""The reflex network. It only finds landmarks; geometry and the protocol do the judging."""

from torch import Tensor, nn
from torch.nn import functional

from labrobfail_supervisor.detectors.reflex.landmarks import LandmarkKind


def _convolution(inputs: int, outputs: int, stride: int = 1, side: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, side, stride, (side - stride + 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


class Network(nn.Module):
    """Finds landmarks in pictures x height x width x RGB. `keypoints.decode` reads the output."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = _convolution(3, 24, stride=4, side=4)
        self.fine = nn.Sequential(_convolution(24, 48, 2, side=4), _convolution(48, 48))
        self.middle = nn.Sequential(_convolution(48, 80, 2), _convolution(80, 80))
        self.coarse = nn.Sequential(
            _convolution(80, 112, 2), _convolution(112, 112), _convolution(112, 80, side=1)
        )
        self.to_fine = _convolution(80, 48)
        self.mix = _convolution(48, 56)
        self.head = nn.Conv2d(56, 4 * len(LandmarkKind), 1)
        assert self.head.bias is not None
        nn.init.zeros_(self.head.bias)
        # Few cells are near a landmark.
        nn.init.constant_(self.head.bias[: len(LandmarkKind)], -6.0)

    def forward(self, pictures: Tensor) -> Tensor:
        fine = self.fine(self.stem(pictures.float().permute(0, 3, 1, 2) / 64 - 2))
        middle = self.middle(fine)
        middle = middle + _doubled(self.coarse(middle))
        cells: Tensor = self.head(self.mix(fine + _doubled(self.to_fine(middle))))
        return cells.view(len(cells), 4, len(LandmarkKind), *cells.shape[2:])
