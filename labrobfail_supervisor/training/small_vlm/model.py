"""The small VLM under training: its tower, and LoRA on the first layers of a language model."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import LoraConfig, inject_adapter_in_model
from safetensors.numpy import save
from torch import Tensor, nn
from transformers import LlamaConfig, LlamaModel

from labrobfail_supervisor.serving.small import assembly, design, stored
from labrobfail_supervisor.training.batches import read_jpeg
from labrobfail_supervisor.training.small_vlm.tower import Tower
from labrobfail_supervisor.training.small_vlm.wording import spoken_tokens
from labrobfail_supervisor.training.vlm.families import Family
from labrobfail_supervisor.training.vlm.packing import Pack
from labrobfail_supervisor.training.vlm.runs import Group
from labrobfail_supervisor.training.vlm.settings import TuningSettings

_ADAPTED = [f"{part}_proj" for part in ("q", "k", "v", "o", "gate", "up", "down")]
PICTURE_RMS = 2.0
"""Of a picture's token. What is much smaller is drowned by what the first layers add."""
FEATURE_NOISE = 0.12
"""A tower is too sure of the pictures that it learnt from, so in training its vector is blurred."""


class SmallModel(nn.Module):
    """It can say the tokens `spoken`. A frozen tower's vectors are kept in memory."""

    def __init__(
        self, base: Path, family: Family, settings: TuningSettings, spoken: Iterable[int]
    ) -> None:
        super().__init__()
        weights, self._family = assembly.base_weights(base), family
        self.base_fingerprint = assembly.fingerprint(weights)
        config = json.loads((base / "config.json").read_text())["text_config"]
        language = LlamaModel(
            LlamaConfig.from_dict(config | {"num_hidden_layers": design.LANGUAGE_LAYERS})
        )
        language.load_state_dict(
            {n.removeprefix(assembly.LANGUAGE): torch.from_numpy(m) for n, m in weights.items()}
        )
        lora = LoraConfig(r=design.LORA_RANK, lora_alpha=design.LORA_RANK, target_modules=_ADAPTED)
        self.model: Any = inject_adapter_in_model(lora, language.requires_grad_(False))
        words = self.model.embed_tokens.weight
        self.phrases = nn.Parameter(_phrase_embeddings(words))
        self._spoken = torch.tensor(sorted(set(spoken)))
        self.rows = nn.Parameter(torch.cat([words, self.phrases.detach()])[self._spoken])
        self.tower = Tower().requires_grad_(not settings.freeze_tower)
        self.projector = nn.Linear(design.WIDTH, words.shape[1])
        self._vectors: dict[bytes, Tensor] | None = {} if settings.freeze_tower else None
        self._noise = torch.zeros(design.WIDTH, design.WIDTH)

    @torch.no_grad()
    def join(self, tower: Tower, readout: Tensor, jpegs: Sequence[bytes]) -> None:
        """Take a trained tower. The projector passes on above all what `readout` reads from it."""
        self.tower.load_state_dict(tower.state_dict())
        vectors = torch.cat([self._see(jpegs[n : n + 64]) for n in range(0, len(jpegs), 64)])
        centred = vectors - vectors.mean(0)
        _, spreads, axes = torch.linalg.svd(centred / len(centred) ** 0.5, full_matrices=False)
        whitening = axes / (spreads + spreads.median())[:, None]
        reads = torch.cat([readout / (centred @ readout.T).std(0)[:, None], 0.4 * whitening])
        mixed = nn.init.orthogonal_(torch.empty(self.projector.out_features, len(reads))) @ reads
        self.projector.weight[:] = mixed * PICTURE_RMS / (centred @ mixed.T).std()
        self.projector.bias[:] = -self.projector.weight @ vectors.mean(0)
        self._noise[: len(axes)] = FEATURE_NOISE * spreads[:, None] * axes

    def parameter_groups(self, settings: TuningSettings) -> list[dict[str, Any]]:
        tuned = [(name, p) for name, p in self.named_parameters() if p.requires_grad]
        vision = ("tower.", "projector.")
        return [
            {"params": [p for n, p in tuned if n.startswith(vision) == wanted], "lr": rate}
            for wanted, rate in (
                (False, settings.learning_rate),
                (True, settings.vision_learning_rate),
            )
        ]

    def forward(self, pack: Pack) -> Tensor:
        """Return the logits that should give each of the pack's targets."""
        words, device = self.model.embed_tokens, self.phrases.device
        tokens, known = pack.tokens.to(device), words.num_embeddings
        phrases = self.phrases[(tokens - known).clamp(min=0)]
        given = torch.where(tokens[:, None] < known, words(tokens.clamp(max=known - 1)), phrases)
        vectors = self._see(pack.jpegs)
        if self.training:
            vectors = vectors + torch.randn_like(vectors) @ self._noise.to(device)
        places = tokens == self._family.token(self._family.placeholder)
        mask = torch.zeros(pack.visible.shape).masked_fill(~pack.visible, -torch.inf)
        hidden = self.model(
            inputs_embeds=given.masked_scatter(places[:, None], self.projector(vectors))[None],
            attention_mask=mask[None, None].to(device),
            position_ids=self._family.position_ids(pack.positions).to(device),
            use_cache=False,
        ).last_hidden_state[0, pack.logit_indices]
        logits = hidden.new_zeros(len(hidden), known + len(self.phrases))
        return logits.index_copy_(1, self._spoken.to(device), hidden @ self.rows.T)  # type: ignore[no-any-return]

    def _see(self, jpegs: Sequence[bytes]) -> Tensor:
        """The batch norms keep their statistics, as one run's pictures are all alike."""
        kept = {} if self._vectors is None else self._vectors
        if unseen := [jpeg for jpeg in jpegs if jpeg not in kept]:
            pictures = torch.from_numpy(np.stack(list(map(read_jpeg, unseen))))
            vectors = self.tower.eval()(pictures.to(self.phrases.device))
            kept.update(zip(unseen, vectors, strict=True))
        return torch.stack([kept[jpeg] for jpeg in jpegs])

    def _own(self) -> dict[str, Tensor]:
        """The weights that are not the base model's, by their stored names."""
        own = {stored.PHRASE_EMBEDDINGS: self.phrases.data}
        for name, values in self.state_dict().items():
            if ".lora_" in name:
                own["lora." + name.removeprefix("model.").removesuffix(".default.weight")] = values
            elif name.startswith(("tower.", "projector.")) and values.is_floating_point():
                own[name] = values
        return own

    def as_stored(self) -> bytes:
        own = self._own() | {stored.SPOKEN_ROWS: self.rows.data}
        halved = {name: values.cpu().half().contiguous().numpy() for name, values in own.items()}
        return save(halved | {stored.SPOKEN_TOKENS: self._spoken.numpy()})

    @torch.no_grad()
    def start_from(self, weights: stored.Weights) -> None:
        """Take a stored model's weights. Its tokens must be among those spoken."""
        for name, values in self._own().items():
            values.copy_(torch.from_numpy(weights[name]))
        places = torch.searchsorted(
            self._spoken, torch.tensor(weights[stored.SPOKEN_TOKENS]).long()
        )
        self.rows.zero_()[places] = torch.from_numpy(weights[stored.SPOKEN_ROWS])


def stored_model(
    folder: Path, base: Path, family: Family, settings: TuningSettings, groups: Iterable[Group]
) -> SmallModel:
    """Return the model in `folder`, with room for the words of these groups' answers."""
    weights = stored.read_weights(folder)
    spoken = {*weights[stored.SPOKEN_TOKENS].astype(int).tolist(), *spoken_tokens(groups, family)}
    model = SmallModel(base, family, settings, spoken)
    model.start_from(weights)
    return model


def _phrase_embeddings(words: Tensor) -> Tensor:
    """Random and as large as words, but amounts that are near each other are alike."""
    embeddings = torch.randn(len(design.PHRASES), words.shape[1])
    amounts = torch.tensor(design.AMOUNTS) / design.STEP
    likeness = nn.functional.normalize(torch.exp(-(((amounts[:, None] - amounts) / 2.5) ** 2)))
    embeddings[-len(amounts) :] = likeness @ embeddings[-len(amounts) :]
    return embeddings * words.std()
