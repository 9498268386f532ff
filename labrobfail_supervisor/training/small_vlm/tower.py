"""The small VLM's vision tower, as the convolutional network that is trained.

It learns many times faster on a CPU than the transformer that `serving.small` writes it as.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from labrobfail_supervisor.serving.small import design
from labrobfail_supervisor.serving.small.design import GRID, HIDDEN, POOL_WIDTH, POOLS, WIDTH
from labrobfail_supervisor.training.network import Network


class _Places(nn.Module):
    """A bias for each row and each column of patches."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.rows = nn.Parameter(torch.zeros(GRID, width))
        self.columns = nn.Parameter(torch.zeros(GRID, width))

    def forward(self) -> Tensor:
        return self.rows[:, None] + self.columns


class _Layer(nn.Module):
    def __init__(self, inputs: int, layer: design.Convolution) -> None:
        super().__init__()
        self.kernel = nn.Conv2d(
            inputs, layer.outputs, layer.side, layer.stride, dilation=layer.dilation, bias=False
        )
        self.norm = nn.BatchNorm2d(layer.outputs, design.NORM_EPSILON)
        self.places = _Places(layer.outputs) if layer.residual else None
        self._padding = layer.padding

    def forward(self, features: Tensor) -> Tensor:
        found = self.norm(self.kernel(_wrapped(features, self._padding)))
        if self.places is None:
            return functional.relu(found, inplace=True)
        return features + functional.relu(found + self.places().permute(2, 0, 1))


def _wrapped(features: Tensor, padding: int) -> Tensor:
    """Circular padding that keeps the channels last, which torch's own does not."""
    if not padding:
        return features
    pixels = features.permute(0, 2, 3, 1)
    pixels = torch.cat([pixels[:, -padding:], pixels, pixels[:, :padding]], 1)
    pixels = torch.cat([pixels[:, :, -padding:], pixels, pixels[:, :, :padding]], 2)
    return pixels.permute(0, 3, 1, 2)


class Tower(nn.Module):
    """Turns pictures x height x width x RGB into one vector for each picture."""

    def __init__(self) -> None:
        super().__init__()
        widths = [3, *(layer.outputs for layer in design.CONVOLUTIONS)]
        self.layers = nn.Sequential(*map(_Layer, widths, design.CONVOLUTIONS))
        self.scores, self.score_places = nn.Linear(widths[-1], POOLS, bias=False), _Places(POOLS)
        self.values, self.value_places = nn.Linear(widths[-1], WIDTH, bias=False), _Places(WIDTH)
        self.mixers = nn.ModuleList(
            nn.Sequential(nn.Linear(WIDTH, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, WIDTH))
            for _ in range(design.MIXERS)
        )

    def patches(self, pictures: Tensor) -> Tensor:
        """Return the features of each patch, as pictures x rows x columns x features."""
        features: Tensor = self.layers((pictures.float() / 64 - 2).permute(0, 3, 1, 2))
        return features.permute(0, 2, 3, 1)

    def pooled(self, patches: Tensor) -> Tensor:
        shares = (self.scores(patches) + self.score_places()).flatten(1, 2).softmax(1)
        # The values are linear, so it is the same, and far cheaper, to pool before them.
        values, places = self.values.weight.T, self.value_places().flatten(0, 1)
        vector = sum(
            torch.einsum("bpi,ipv->bpv", pooled, weights.unflatten(1, (POOLS, -1)))
            for pooled, weights in (
                (shares.mT @ patches.flatten(1, 2), values),
                (shares.mT, places),
            )
        ).flatten(1)  # type: ignore[union-attr]
        for mixer in self.mixers:
            vector = vector + mixer(vector)
        return vector

    def forward(self, pictures: Tensor) -> Tensor:
        return self.pooled(self.patches(pictures))

    @torch.no_grad()
    def start_from(self, network: Network) -> None:
        """Take a `reflex` network's first layers. Each pool begins on one tile, as a locator."""
        learnt = [network.stem, *network.fine, *network.middle]
        for layer, (kernel, norm, _) in zip(self.layers, learnt, strict=False):
            layer.kernel.load_state_dict(kernel.state_dict())  # type: ignore[union-attr]
            layer.norm.load_state_dict(norm.state_dict())  # type: ignore[union-attr]
        places = torch.arange(GRID)
        half, within = places // (GRID // 2), places % (GRID // 2) - (GRID / 2 - 1) / 2
        tiles = torch.tensor([0, 1, 2] * (POOLS // 3) + [3] * (POOLS % 3))
        self.score_places.rows[:] = -5.0 * (half[:, None] != tiles // 2)
        self.score_places.columns[:] = -5.0 * (half[:, None] != tiles % 2)
        self.value_places.rows[:, ::POOL_WIDTH] = within[:, None]
        self.value_places.columns[:, 1::POOL_WIDTH] = within[:, None]
