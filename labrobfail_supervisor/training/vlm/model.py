"""The model under training: the vision side in full, and LoRA on the language model."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForImageTextToText

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.training.vlm.families import Family, SmolVlm
from labrobfail_supervisor.training.vlm.packing import Pack
from labrobfail_supervisor.training.vlm.settings import TuningSettings

PRIMER_SCALE = 0.5
"""The length of what the primer adds to a picture's token, as a share of that token's."""
FADE_OUT = (0.6, 0.8)
"""Over this share of the training, a group's own part in the primer is taken away."""


class TunedModel(torch.nn.Module):
    """The model with LoRA added. A frozen tower's features are cached in the folder `features`."""

    side_loss = 0.0

    def __init__(
        self, base: Path, family: Family, settings: TuningSettings, features: Path
    ) -> None:
        super().__init__()
        if settings.freeze_tower and not isinstance(family, SmolVlm):
            raise InputError("only SmolVLM's tower can be frozen; give --tune-tower")
        self.dtype = torch.bfloat16 if settings.bf16 else torch.float32
        self._family, self._features = family, features if settings.freeze_tower else None
        self._fold_changes: tuple[torch.Tensor, torch.Tensor] | None = None
        lora = LoraConfig(
            r=settings.rank,
            lora_alpha=2 * settings.rank,
            target_modules=rf"{re.escape(family.language)}\..*\.(q|k|v|o|gate|up|down)_proj",
        )
        model = AutoModelForImageTextToText.from_pretrained(
            base, dtype=self.dtype, attn_implementation="sdpa"
        )
        family.refit(model)
        self.adapted: Any = get_peft_model(model, lora)
        for name in (*family.projectors, *(() if settings.freeze_tower else (family.tower,))):
            # Updates at these learning rates would vanish in bf16.
            self.model.get_submodule(name).float().requires_grad_(True)

    @property
    def model(self) -> Any:
        return self.adapted.get_base_model()

    @property
    def _projector(self) -> Any:
        return self.model.get_submodule(self._family.projectors[0])

    @torch.no_grad()
    def init_projector(self, directions: torch.Tensor, inputs: torch.Tensor) -> None:
        """Give some of the projector's outputs over to those of `fit_primer`."""
        weight, directions = self._projector.modality_projection.proj.weight, directions.to(inputs)
        if not (length := (inputs @ directions[-1].T).norm()):
            return
        directions = directions * PRIMER_SCALE * (inputs @ weight.T).norm() / length
        outputs = torch.linalg.svd(inputs @ weight.T).Vh[-directions.shape[1] :].T
        weight += outputs @ (directions[-1] - outputs.T @ weight)
        self._fold_changes = directions[:-1] - directions[-1], outputs

    def parameter_groups(self, settings: TuningSettings) -> list[dict[str, Any]]:
        tuned = [(name, p) for name, p in self.named_parameters() if p.requires_grad]
        lora = [parameter for name, parameter in tuned if "lora_" in name]
        vision = [parameter for name, parameter in tuned if "lora_" not in name]
        return [
            {"params": lora, "lr": settings.learning_rate},
            {"params": vision, "lr": settings.vision_learning_rate},
        ]

    def columns(self, tokens: torch.Tensor) -> torch.Tensor:
        """Return where these tokens are among the logits."""
        return tokens

    def forward(self, pack: Pack) -> torch.Tensor:
        """Return the logits that should give each of the pack's targets."""
        device = self.model.device
        hidden = torch.finfo(self.dtype).min
        mask = torch.zeros(pack.visible.shape, dtype=self.dtype).masked_fill(~pack.visible, hidden)
        given = {
            "attention_mask": mask[None, None],
            "position_ids": self._family.position_ids(pack.positions),
            "logits_to_keep": pack.logit_indices,
        }
        with torch.autocast(device.type, torch.bfloat16, enabled=self.dtype is torch.bfloat16):
            if self._features:
                given["inputs_embeds"] = self._embed(pack)
            else:
                given |= {"input_ids": pack.tokens[None], **self._family.pixels(pack.jpegs)}
            on_device = {key: value.to(device) for key, value in given.items()}
            logits: torch.Tensor = self.model(**on_device, use_cache=False).logits
        return logits[0].float()

    def features(self, jpegs: Sequence[bytes]) -> torch.Tensor:
        """Return the frozen tower's features of each picture."""
        assert self._features is not None
        found = []
        for jpeg in jpegs:
            path = self._features / f"{hashlib.sha256(jpeg).hexdigest()[:32]}.npy"
            try:
                found.append(np.load(path))
            except (OSError, ValueError, EOFError):
                found.append(self._encode(jpeg))
                # One that is cut short fails to load, and is made again.
                np.save(path, found[-1])
        return torch.from_numpy(np.stack(found)).float().to(self.model.device)

    def projector_inputs(self, jpegs: Sequence[bytes]) -> torch.Tensor:
        """Return the projector's inputs, as pictures x tokens x inputs."""
        projector = self._projector
        inputs: torch.Tensor = projector.pixel_shuffle(self.features(jpegs), projector.scale_factor)
        return inputs

    @torch.no_grad()
    def _encode(self, jpeg: bytes) -> np.ndarray[Any, Any]:
        pixels = self._family.pixels([jpeg])["pixel_values"][0].to(self.model.device, self.dtype)
        seen = self.model.get_submodule(self._family.tower)(pixels).last_hidden_state[0]
        return np.asarray(seen.half().cpu())

    def _embed(self, pack: Pack) -> torch.Tensor:
        tokens, inputs = pack.tokens.to(self.model.device), self.projector_inputs(pack.jpegs)
        words: torch.Tensor = self.model.get_input_embeddings()(tokens)
        pictures = self._projector.modality_projection(inputs)
        if self.training and self._fold_changes:
            changes, outputs = self._fold_changes
            change = changes[pack.group % len(changes)] * np.interp(pack.progress, FADE_OUT, (0, 1))
            pictures = pictures + inputs @ change.T @ outputs.T
        places = tokens == self._family.token(self._family.placeholder)
        return words.masked_scatter(places[:, None], pictures.to(words.dtype))[None]
