"""The small VLM under training: its tower, and LoRA on the first layers of a language model."""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save
from torch import Tensor, nn
from transformers import AttentionInterface, LlamaConfig, LlamaModel

from labrobfail_supervisor.serving.small import assembly, design, stored
from labrobfail_supervisor.training.batches import read_jpeg
from labrobfail_supervisor.training.small_vlm.adapters import Adapted, whiten
from labrobfail_supervisor.training.small_vlm.guide import Guide
from labrobfail_supervisor.training.small_vlm.head import Head, sharing
from labrobfail_supervisor.training.small_vlm.precision import half_precision
from labrobfail_supervisor.training.small_vlm.tower import Tower
from labrobfail_supervisor.training.small_vlm.wiring import ridge, wire
from labrobfail_supervisor.training.small_vlm.wording import spoken_tokens
from labrobfail_supervisor.training.vlm.families import Family
from labrobfail_supervisor.training.vlm.packing import Pack
from labrobfail_supervisor.training.vlm.sampler import GroupSampler
from labrobfail_supervisor.training.vlm.settings import TuningSettings

FEATURE_NOISE = 0.12
"""In training a picture's vector is blurred, so that it is harder to learn by heart."""
SAMPLE_PACKS = 20
PENALTY = 3.0
LENGTH_STEP = 32
"""Packs are padded to a multiple of this, as a CPU compiles its kernels anew for each length."""


class SmallModel(nn.Module):
    """Call `join` or `start_from` first. A frozen tower's vectors are kept in memory.

    Attributes:
        side_loss: That of the last pass's guidance, which only a newly joined tower gives.
    """

    def __init__(
        self,
        base: Path,
        family: Family,
        settings: TuningSettings,
        sampler: GroupSampler,
        also_spoken: Iterable[int] = (),
    ) -> None:
        super().__init__()
        weights, self._family = assembly.base_weights(base), family
        self.base_fingerprint = assembly.fingerprint(weights)
        self.model: Any = _language_model(base, weights)
        words = self.model.embed_tokens.weight
        self.phrases = nn.Parameter(torch.zeros(len(design.PHRASES), words.shape[1]))
        self._spoken = torch.tensor(sorted({*also_spoken, *spoken_tokens(sampler.groups, family)}))
        self.head = Head(words.shape[1], len(self._spoken))
        self.tower = Tower().requires_grad_(not settings.freeze_tower)
        self.projector = nn.Linear(design.WIDTH, words.shape[1])
        self.guide: Guide | None = None
        self.side_loss: Tensor | float = 0.0
        self._vectors: dict[bytes, Tensor] | None = {} if settings.freeze_tower else None
        self._noise = torch.zeros(design.WIDTH, design.WIDTH)
        self._samples = [sampler[place] for place in range(SAMPLE_PACKS)]

    @torch.no_grad()
    def join(
        self, tower: Tower, facts: nn.Linear, jpegs: Sequence[bytes], packs: Sequence[Pack]
    ) -> None:
        """Begin with a new tower, and the head with which it reads `facts` from such `jpegs`.

        The first output rows are fitted to the `packs`.
        """
        self.tower.load_state_dict(tower.state_dict())
        self.guide, words = Guide(facts, self.phrases.shape[1]), self.model.embed_tokens.weight
        vectors = torch.cat([self._see(jpegs[n : n + 64]) for n in range(0, len(jpegs), 64)])
        tokens = torch.unique(torch.cat([pack.tokens for pack in self._samples]))
        used = words[tokens[tokens < len(words)]]
        drawn = sharing(len(self.phrases))
        drawn = nn.functional.normalize(drawn) @ torch.randn(drawn.shape[1], words.shape[1])
        self.phrases[:] = used.mean(0) + drawn * used.std(0)
        used = torch.cat([used, self.phrases])
        wire(self.projector, self.model.layers[0], self.guide, vectors, words, used)
        _, spreads, axes = torch.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
        self._noise[: len(axes)] = FEATURE_NOISE * spreads[:, None] * axes / len(vectors) ** 0.5
        whiten(self, lambda: list(map(self, self._samples)))
        self._fit_readouts(self.guide, packs)

    def _fit_readouts(self, guide: Guide, packs: Sequence[Pack]) -> None:
        """Fit the head and the probes first, or their errors would spoil the layers."""
        rows = [
            (*self._hidden(pack, seen), guide.wanted(seen, self._visible(pack)))
            for pack in packs
            for seen in [self._blurred(self._see(pack.jpegs))]
        ]
        hidden, pictures, wanted = map(torch.cat, zip(*rows, strict=True))
        said = self.columns(torch.cat([pack.targets for pack in packs]))
        weights = torch.cat([pack.weights for pack in packs])
        moments = [moment for pack in packs for moment in pack.moments.values()]
        self.head.fit_amounts(hidden, said, wanted)
        guide.probe.start[:] = ridge(hidden, wanted, 200.0)
        guide.picture_probe.minimise(
            lambda: len(moments) * guide.placing(pictures, moments), PENALTY * 4
        )
        losses = partial(nn.functional.cross_entropy, target=said, reduction="none")
        self.head.rows.minimise(lambda: losses(self.head(hidden)) @ weights, PENALTY)

    @torch.no_grad()
    def start_from(self, weights: stored.Weights) -> None:
        """Begin with a stored model's weights. Its tokens must be among those spoken."""
        own = {name: torch.from_numpy(values) for name, values in weights.items()}
        for name, values in self._parts().items():
            values.copy_(own[name])
        for name, adapted in self._adapters().items():
            adapted.down.start[:], adapted.up[:] = own[f"{name}.lora_A"], own[f"{name}.lora_B"]
        rows = torch.from_numpy(stored.unspoken_row(weights)).repeat(len(self._spoken), 1)
        rows[torch.isin(self._spoken, own[stored.SPOKEN_TOKENS].long())] = own[stored.SPOKEN_ROWS]
        self.head.start_from(rows)
        whiten(self, lambda: list(map(self, self._samples)))

    @torch.no_grad()
    def as_stored(self) -> bytes:
        own = self._parts() | {stored.SPOKEN_ROWS: self.head.weight}
        for name, adapted in self._adapters().items():
            own |= {f"{name}.lora_A": adapted.down.weight, f"{name}.lora_B": adapted.up.data}
        arrays = {name: values.cpu().contiguous().numpy() for name, values in own.items()}
        return save(arrays | {stored.SPOKEN_TOKENS: self._spoken.numpy()})

    def parameter_groups(self, settings: TuningSettings) -> list[dict[str, Any]]:
        tuned = [(name, p) for name, p in self.named_parameters() if p.requires_grad]
        vision = [p for name, p in tuned if name.startswith(("tower.", "projector."))]
        lora = [p for name, p in tuned if name.startswith("model.")]
        words = [p for name, p in tuned if name.startswith(("phrases", "head.", "guide."))]
        return [
            {"params": lora, "lr": settings.learning_rate, "muon": True},
            {"params": words, "lr": settings.learning_rate},
            {"params": vision, "lr": settings.vision_learning_rate},
        ]

    def forward(self, pack: Pack) -> Tensor:
        """Return the logits that should give each of the pack's targets."""
        vectors = self._blurred(self._see(pack.jpegs))
        hidden, pictures = self._hidden(pack, vectors)
        if self.guide and self.training:
            self.side_loss = self.guide.finding(
                hidden, self.guide.wanted(vectors, self._visible(pack))
            )
            self.side_loss += self.guide.placing(pictures, pack.moments.values())
        return self.head(hidden)  # type: ignore[no-any-return]

    def columns(self, tokens: Tensor) -> Tensor:
        """Return where these tokens are among the logits, which cover only those that it says."""
        return torch.searchsorted(self._spoken, tokens)

    def _hidden(self, pack: Pack, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """The last state of the tokens that give a target, and the last but one of the moments."""
        words, device = self.model.embed_tokens, self.phrases.device
        tokens, known = pack.tokens.to(device), words.num_embeddings
        phrases = self.phrases[(tokens - known).clamp(min=0)]
        given = torch.where(tokens[:, None] < known, words(tokens.clamp(max=known - 1)), phrases)
        places = tokens == self._family.token(self._family.placeholder)
        given = given.masked_scatter(places[:, None], self.projector(vectors))
        spare = -len(tokens) % LENGTH_STEP
        given, positions = (nn.functional.pad(t, (0, 0, 0, spare)) for t in (given, pack.positions))
        visible = torch.block_diag(pack.visible, torch.eye(spare).bool())  # type: ignore[no-untyped-call]
        mask = torch.zeros(visible.shape).masked_fill(~visible, -torch.inf)
        with half_precision(self.training and device.type == "cpu"):
            mask = mask.bfloat16() if torch.is_autocast_enabled("cpu") else mask
            states = self.model(
                inputs_embeds=given[None],
                attention_mask=mask[None, None].to(device),
                position_ids=self._family.position_ids(positions).to(device),
                use_cache=False,
                output_hidden_states=True,
            )
        pictures = states.hidden_states[-2][0, list(pack.moments)]
        pictures = nn.functional.rms_norm(pictures, pictures.shape[1:])
        return states.last_hidden_state[0, pack.logit_indices], pictures

    def _visible(self, pack: Pack) -> Tensor:
        """For each target, the pictures that come before it."""
        places = pack.tokens == self._family.token(self._family.placeholder)
        return pack.visible[pack.logit_indices][:, places].to(self.phrases.device)

    def _blurred(self, vectors: Tensor) -> Tensor:
        noise = self._noise.to(vectors.device)
        return vectors + torch.randn_like(vectors) @ noise if self.training else vectors

    def _see(self, jpegs: Sequence[bytes]) -> Tensor:
        """The batch norms keep their statistics, as one run's pictures are all alike."""
        kept = {} if self._vectors is None else self._vectors
        if unseen := [jpeg for jpeg in jpegs if jpeg not in kept]:
            pictures = torch.from_numpy(np.stack(list(map(read_jpeg, unseen))))
            vectors = self.tower.eval()(pictures.to(self.phrases.device))
            kept.update(zip(unseen, vectors, strict=True))
        return torch.stack([kept[jpeg].to(self.phrases.device) for jpeg in jpegs])

    def _parts(self) -> dict[str, Tensor]:
        """The weights that are stored just as they are."""
        return {
            name: values
            for name, values in self.state_dict().items()
            if name.startswith(("tower.", "projector.", stored.PHRASE_EMBEDDINGS))
            if values.is_floating_point()
        }

    def _adapters(self) -> dict[str, Adapted]:
        return {f"lora.{n}": m for n, m in self.model.named_modules() if isinstance(m, Adapted)}


def stored_model(
    folder: Path, base: Path, family: Family, settings: TuningSettings, sampler: GroupSampler
) -> SmallModel:
    """Return the model in `folder`, with room for the words of the sampler's answers."""
    weights = stored.read_weights(folder)
    spoken = weights[stored.SPOKEN_TOKENS].astype(int).tolist()
    model = SmallModel(base, family, settings, sampler, spoken)
    model.start_from(weights)
    return model


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, **given: Any
) -> tuple[Tensor, None]:
    """For one pack. On a CPU, the gradients of torch's own take several times as long."""
    grouped = (query[0] * given["scaling"]).unflatten(0, (key.shape[1], -1))
    scores = (grouped.flatten(1, 2) @ key[0].mT).unflatten(1, grouped.shape[1:3]) + mask[0]
    read = scores.softmax(-1).flatten(1, 2) @ value[0]
    return read.view(query.shape).transpose(1, 2), None


def _language_model(base: Path, weights: stored.Weights) -> Any:
    config = json.loads((base / "config.json").read_text())["text_config"]
    AttentionInterface.register("plain", _attention)
    config |= {"num_hidden_layers": design.LANGUAGE_LAYERS, "attn_implementation": "plain"}
    model = LlamaModel(LlamaConfig.from_dict(config))
    own = {n.removeprefix(assembly.LANGUAGE): torch.from_numpy(m) for n, m in weights.items()}
    model.load_state_dict(own)
    for name, module in list(model.requires_grad_(False).named_modules()):
        if isinstance(module, nn.Linear):
            model.set_submodule(name, Adapted(module, design.LORA_RANK))
    return model
