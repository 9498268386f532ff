"""The first weights that join the tower to the language model.

Left to itself, the model spends most of a CPU's steps on finding the pictures. So two attention
heads of its first layer begin by reading the tower's cues: one from the newest picture, and one
from that in which most seems wrong.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from labrobfail_supervisor.training.small_vlm.adapters import Adapted
from labrobfail_supervisor.training.small_vlm.guide import Guide

PICTURE_RMS = 2.0
"""Of a picture's token. What is much smaller is drowned by what the first layer adds."""
MARK = 2.5
"""The mark's length, against the rest of the token. The norm then scales all pictures alike."""
CUES, CUE_LENGTH = 16, 9.0
STEADY, EVIDENCE, TURNING = 31, 30, 16
"""Three pairs of a head's rotary entries: two hardly turn, and one turns in 2,000 tokens."""
PREFERENCE, RECENCY = 25.0, 200.0
"""In logits: of a picture over a word, and of the sine by which that falls with the distance."""


@torch.no_grad()
def wire(
    projector: nn.Linear, layer: Any, guide: Guide, vectors: Tensor, words: Tensor, used: Tensor
) -> None:
    """Set the projector and the `layer`'s LoRA. `used` are the embeddings that prompts have."""
    size = words.shape[1] ** 0.5
    used = normalize(used) * size
    mark = torch.linalg.svd(torch.cat([30 * used, normalize(words[::10]) * size]), False).Vh[-1]
    _set_projector(projector, guide.readout(vectors), vectors, mark)
    pictures, cues = normalize(projector(vectors)) * size, guide.cues(vectors)[0]
    cues = cues - cues.mean(0)
    cues = cues @ torch.linalg.svd(cues, False).Vh[:CUES].T
    cues = cues / (cues.std(0) * cues.std(0).max()).sqrt()

    attention, gains = layer.self_attn, layer.input_layernorm.weight
    head = attention.head_dim
    keys, queries = torch.zeros(attention.k_proj.up.shape[0], 2), torch.zeros(words.shape[1], 1)
    keys[[STEADY, TURNING], 0] = torch.tensor([10.0, 30.0])
    queries[[STEADY, head + STEADY], 0] = PREFERENCE * head**0.5 / 10
    keys[EVIDENCE, 1], queries[head + EVIDENCE] = 2.0, head**0.5 / 2
    queries[TURNING + head // 2] = RECENCY * head**0.5 / 30
    evidence = torch.cat([guide.evidence(vectors), torch.zeros(len(used), 1)])
    reads = [(mark / (pictures @ mark).mean())[None], ridge(torch.cat([pictures, used]), evidence)]
    _set(attention.k_proj, torch.cat(reads) / gains, keys)
    _set(attention.q_proj, ridge(used, torch.ones(len(used), 1)) / gains, queries)
    _set(attention.v_proj, ridge(pictures, cues) / gains, 4 * torch.eye(len(keys), CUES))
    read = torch.eye(words.shape[1])[[*range(CUES), *range(head, head + CUES)]]
    _set(
        attention.o_proj,
        read,
        CUE_LENGTH * nn.init.orthogonal_(torch.empty(words.shape[1], 2 * CUES)),
    )


def _set_projector(projector: nn.Linear, readout: Tensor, vectors: Tensor, mark: Tensor) -> None:
    """It passes on the facts above all, and gives every picture a `mark` that no word has."""
    centred = vectors - vectors.mean(0)
    _, spreads, axes = torch.linalg.svd(centred / len(centred) ** 0.5, False)
    reads = torch.cat([readout, 0.4 * axes / (spreads + spreads.median())[:, None]])
    mixed = nn.init.orthogonal_(torch.empty(len(mark), len(reads))) @ reads
    mixed -= torch.outer(mark, mark @ mixed)
    projector.weight[:] = mixed * PICTURE_RMS / (centred @ mixed.T).std()
    projector.bias[:] = mark * MARK * PICTURE_RMS * len(
        mark
    ) ** 0.5 - projector.weight @ vectors.mean(0)


def ridge(inputs: Tensor, outputs: Tensor, strength: float = 5.0) -> Tensor:
    """Return the matrix that best gives the outputs' rows from the inputs'."""
    gram = inputs.T @ inputs + strength * torch.eye(inputs.shape[1])
    return torch.linalg.solve(gram, inputs.T @ outputs).T  # type: ignore[no-any-return]


def _set(adapted: Adapted, down: Tensor, up: Tensor) -> None:
    """The two are given alike sizes, for Adam's steps."""
    scale = min(1.0, 1 / float(up.abs().max()))
    adapted.down.start[: len(down)], adapted.up[:, : len(down)] = down / scale, up * scale
