"""Packs many examples into one tree of tokens, so that a shared prefix is computed once.

Each token attends to its ancestors alone and has the position that it has in its own example, so
every answer gets just the logits that it would get by itself.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch

from labrobfail_supervisor.training.vlm.examples import Example, Moment
from labrobfail_supervisor.training.vlm.families import Family


@dataclass(frozen=True)
class Pack:
    """A group's examples, as one tree of tokens.

    Attributes:
        visible: For each token, those that it attends to.
        logit_indices: For each answer token, the token whose logits should give it.
        targets, weights: Each answer token, and the weight of its loss.
        decisions: Those among them that say `true` or `false`, as indices.
        moments: What is true of the pictures that are asked about, by their last tokens.
        progress: The share of the training that comes before it.
    """

    tokens: torch.Tensor
    positions: torch.Tensor
    visible: torch.Tensor
    jpegs: Sequence[bytes]
    logit_indices: torch.Tensor
    targets: torch.Tensor
    weights: torch.Tensor
    decisions: torch.Tensor
    moments: Mapping[int, Moment]
    group: int
    progress: float = 1.0


class _Tree:
    def __init__(self, family: Family) -> None:
        self.tokens: list[int] = []
        self.parents: list[int] = []
        self.positions: list[tuple[int, ...]] = []
        self.jpegs: list[bytes] = []
        self._footprint = cache(family.footprint)
        self._placeholder = family.token(family.placeholder)
        self._children: dict[tuple[int, int | bytes], int] = {}
        self._next_position = {-1: 0}

    def step(self, node: int, piece: int | bytes) -> int:
        """From `node` on by a token or a picture. The root is -1."""
        if (node, piece) not in self._children:
            start, last = self._next_position[node], node
            if isinstance(piece, bytes):
                self.jpegs.append(piece)
                footprint = self._footprint(piece)
                added = zip(footprint.tokens, footprint.offsets, strict=True)
                following = start + footprint.length
            else:
                added, following = zip([piece], [(0, 0, 0)], strict=True), start + 1
            for token, offsets in added:
                self.tokens.append(token)
                self.parents.append(last)
                self.positions.append(tuple(start + offset for offset in offsets))
                last = len(self.tokens) - 1
            self._children[node, piece], self._next_position[last] = last, following
        return self._children[node, piece]

    def last_picture(self, node: int) -> int:
        """Return the last token of a picture's own that comes before `node`."""
        while self.tokens[node] != self._placeholder:
            node = self.parents[node]
        return node


def pack(examples: Sequence[Example], family: Family, group: int = 0) -> Pack:
    tree, logit_indices, targets, weights, decisions = _Tree(family), [], [], [], []
    moments, end = dict[int, Moment](), family.token(family.end_of_turn)
    for example in examples:
        node = -1
        for piece in prompt_pieces(example, family):
            node = tree.step(node, piece)
        if example.moment:
            moments[tree.last_picture(node)] = example.moment
        answer = [*family.encode(example.answer), *[end] * example.finished]
        for place, token in enumerate(answer):
            node = tree.step(node, answer[place - 1]) if place else node
            # The schema forces all before the deciding word, and the finished answers teach it.
            if example.finished or place == len(answer) - 1:
                logit_indices.append(node)
                targets.append(token)
                weights.append(example.weight)
        decisions += [] if example.finished else [len(targets) - 1]
    visible = np.eye(len(tree.tokens), dtype=bool)
    for node, parent in enumerate(tree.parents):
        if parent >= 0:
            visible[node] |= visible[parent]
    return Pack(
        torch.tensor(tree.tokens),
        torch.tensor(tree.positions),
        torch.from_numpy(visible),
        tree.jpegs,
        torch.tensor(logit_indices),
        torch.tensor(targets),
        torch.tensor(weights),
        torch.tensor(decisions, dtype=torch.long),
        moments,
        group,
    )


def prompt_pieces(example: Example, family: Family) -> Iterator[int | bytes]:
    """Yield the question's tokens and pictures, as a server's chat template gives them."""
    first, *others = family.as_prompt(example.question).split(family.placeholder)
    jpegs = (part for part in example.question if isinstance(part, bytes))
    yield from family.encode(first)
    for text in others:
        yield next(jpegs, None) or family.token(family.placeholder)
        yield from family.encode(text)
