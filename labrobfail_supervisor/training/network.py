"""The reflex network. It learns to locate things first, and reads its answers off those places."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from labrobfail_supervisor.detectors.reflex.model import POINTS, SIZE, SKILLS

GRID = SIZE // 4
SHIFT_UNIT_M = 0.03
_SUMMARY = 48
_FIRST, _SECOND = torch.triu_indices(len(POINTS), len(POINTS), 1).tolist()


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class Encoder(nn.Module):
    """Shared by all views. Gives a heatmap for each point, and a summary of the picture."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(_convolution(3, 16, 2), _convolution(16, 32, 2))
        self.middle = nn.Sequential(_convolution(32, 48, 2), _convolution(48, 48))
        self.coarse = nn.Sequential(_convolution(48, 80, 2), _convolution(80, 80))
        self.from_coarse = nn.Conv2d(80, 48, 1)
        self.from_middle = _convolution(48, 32)
        self.heat = nn.Sequential(_convolution(32, 24), nn.Conv2d(24, len(POINTS), 1))
        self.summary = nn.Sequential(nn.Linear(160, _SUMMARY), nn.ReLU())

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.fine(pictures.permute(0, 3, 1, 2).float() / 64 - 2)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = middle + functional.interpolate(self.from_coarse(coarse), scale_factor=2.0)
        fine = fine + functional.interpolate(self.from_middle(middle), scale_factor=2.0)
        pooled = torch.cat([coarse.mean((2, 3)), coarse.amax((2, 3))], dim=1)
        return self.heat(fine).flatten(2).log_softmax(2), self.summary(pooled)


class Network(nn.Module):
    cells: Tensor

    def __init__(self, views: int) -> None:
        super().__init__()
        self.views = views
        self.encoder = Encoder()
        self.which_view = nn.Linear(_SUMMARY, views + 1)
        geometry = views * (3 * len(POINTS) + 2 * len(_FIRST))
        self.aim = nn.Sequential(
            nn.Linear(geometry, 256),
            nn.SiLU(),
            nn.Linear(256, 256),
            nn.SiLU(),
            nn.Linear(256, 2 * len(SKILLS)),
        )
        self.condition = nn.Sequential(
            nn.Linear(geometry + views * _SUMMARY, 128), nn.SiLU(), nn.Linear(128, 2)
        )
        line = (torch.arange(GRID) + 0.5) / GRID * 2 - 1
        cells = torch.stack(torch.meshgrid(line, line, indexing="xy"), dim=-1).reshape(-1, 2)
        self.register_buffer("cells", cells)

    def interpret(self, log_heat: Tensor, summary: Tensor) -> dict[str, Tensor]:
        """From the encoder's output, with each example's views one after another."""
        heat = log_heat.exp().reshape(-1, self.views, len(POINTS), GRID * GRID)
        points = heat @ self.cells
        # Squashed, so that a pair that is close together gets the resolution.
        gaps = torch.tanh(3 * (points[:, :, _FIRST] - points[:, :, _SECOND])) * 2
        geometry = torch.cat([points.flatten(1), gaps.flatten(1), heat.amax(3).flatten(1)], dim=1)
        summaries = summary.reshape(-1, self.views * _SUMMARY)
        held, toppled = self.condition(torch.cat([geometry.detach(), summaries], dim=1)).unbind(1)
        shifts_m = self.aim(geometry).reshape(-1, len(SKILLS), 2) * SHIFT_UNIT_M
        return {"shifts_m": shifts_m, "held": held, "toppled": toppled, "points": points}

    def forward(self, views: Tensor) -> tuple[Tensor, ...]:
        """As exported: examples x views x height x width x RGB in, `OUTPUTS` out."""
        log_heat, summary = self.encoder(views.flatten(0, 1))
        read = self.interpret(log_heat, summary)
        which = self.which_view(summary).softmax(1).reshape(-1, self.views, self.views + 1)
        familiar = (which[:, :, :-1] * torch.eye(self.views, device=views.device)).sum(2)
        chances = read["held"].sigmoid(), read["toppled"].sigmoid()
        return read["shifts_m"], *chances, familiar, read["points"]
