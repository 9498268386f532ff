"""What differs between the kinds of model: their parts, and how a picture becomes tokens.

The processors of transformers are not used, as they need torchvision for the sake of video.
"""

import io
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from transformers import AutoTokenizer, Qwen2VLImageProcessorPil, SmolVLMImageProcessorPil

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.detectors.vlm.prompt_format import PromptFormat
from labrobfail_supervisor.detectors.vlm.prompt_images import Part

CACHED_TEXTS = 20_000


@dataclass(frozen=True)
class Footprint:
    """A picture's tokens; for each its offset in time, height and width; and the room it takes."""

    tokens: Sequence[int]
    offsets: Sequence[tuple[int, int, int]]
    length: int


class Family(ABC):
    language: str
    """The name of the language model among the modules."""
    tower: str
    projectors: tuple[str, ...]
    placeholder: str
    """What the chat template leaves for a picture."""
    end_of_turn: str

    def __init__(self, folder: Path, prompt_format: PromptFormat) -> None:
        self.prompt_format = prompt_format
        self.config = json.loads((folder / "config.json").read_text())
        self.tokenizer: Any = AutoTokenizer.from_pretrained(folder)
        if (template := folder / "chat_template.json").is_file():
            self.tokenizer.chat_template = json.loads(template.read_text())["chat_template"]
        self.processor = self._processor(folder)
        self.encode = lru_cache(CACHED_TEXTS)(self._encode)
        content = [{"type": "text", "text": "\0"}, {"type": "image"}]
        self._template = self.tokenizer.apply_chat_template(
            [{"role": "user", "content": [*content, content[0]]}],
            add_generation_prompt=True,
            tokenize=False,
        ).split("\0")

    def as_prompt(self, question: Sequence[Part]) -> str:
        """Return what the chat template makes of a question that begins with words."""
        before, picture, after = self._template
        return "".join([before, *(p if isinstance(p, str) else picture for p in question), after])

    def _encode(self, text: str) -> tuple[int, ...]:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False))

    def token(self, word: str) -> int:
        return int(self.tokenizer.convert_tokens_to_ids(word))

    def amendments(self) -> dict[str, dict[str, Any]]:
        """Return, by file, the keys with which a server treats pictures as in training."""
        return {}

    def refit(self, model: Any) -> None:
        """Adapt the model to the picture size of the prompt format."""
        return

    @abstractmethod
    def _processor(self, folder: Path) -> Any: ...

    @abstractmethod
    def footprint(self, jpeg: bytes) -> Footprint: ...

    @abstractmethod
    def pixels(self, jpegs: Sequence[bytes]) -> dict[str, torch.Tensor]:
        """Return the model's arguments for these pictures."""

    @abstractmethod
    def position_ids(self, positions: torch.Tensor) -> torch.Tensor:
        """Convert positions of tokens x 3 to the model's argument."""


class Qwen3Vl(Family):
    language, tower = "model.language_model", "model.visual"
    projectors = ("model.visual.merger", "model.visual.deepstack_merger_list")
    placeholder, end_of_turn = "<|image_pad|>", "<|im_end|>"

    def _processor(self, folder: Path) -> Any:
        return Qwen2VLImageProcessorPil.from_pretrained(folder)

    def footprint(self, jpeg: bytes) -> Footprint:
        _, *sides = self.pixels([jpeg])["image_grid_thw"][0].tolist()
        rows, columns = (side // self.processor.merge_size for side in sides)
        offsets = [(0, row, column) for row in range(rows) for column in range(columns)]
        return Footprint([self.token(self.placeholder)] * len(offsets), offsets, max(rows, columns))

    def pixels(self, jpegs: Sequence[bytes]) -> dict[str, torch.Tensor]:
        return dict(self.processor(images=list(map(_picture, jpegs)), return_tensors="pt"))

    def position_ids(self, positions: torch.Tensor) -> torch.Tensor:
        return positions.T[:, None]


class SmolVlm(Family):
    """SmolVLM takes a picture whole at `tile_px`, which may be less than it was made for."""

    language, tower, projectors = "model.text_model", "model.vision_model", ("model.connector",)
    placeholder, end_of_turn = "<image>", "<end_of_utterance>"

    def amendments(self) -> dict[str, dict[str, Any]]:
        size = {"longest_edge": self.prompt_format.tile_px}
        whole = {"do_image_splitting": False, "size": size, "max_image_size": size}
        return {
            "preprocessor_config.json": whole,
            "processor_config.json": {"image_seq_len": self._tokens_a_picture},
        }

    def refit(self, model: Any) -> None:
        """Keep only the positions that such a picture uses, as vLLM takes the config's size."""
        config, table = model.config.vision_config, model.get_submodule(self.tower).embeddings
        was, side = table.num_patches_per_side, self.prompt_format.tile_px // config.patch_size
        kept = torch.arange(side) * was // side
        places = table.position_embedding.weight[(kept[:, None] * was + kept).flatten()]
        table.position_embedding = torch.nn.Embedding(
            len(places), config.hidden_size, _weight=places.detach()
        )
        table.num_patches_per_side, config.image_size = side, self.prompt_format.tile_px

    @property
    def _tokens_a_picture(self) -> int:
        token_px = self.config["vision_config"]["patch_size"] * self.config["scale_factor"]
        if self.prompt_format.tile_px % token_px:
            raise InputError(f"this model needs a tile_px that is a multiple of {token_px}")
        return int(self.prompt_format.tile_px // token_px) ** 2

    def _processor(self, folder: Path) -> Any:
        whole = self.amendments()["preprocessor_config.json"]
        return SmolVLMImageProcessorPil.from_pretrained(folder, **whole)

    def footprint(self, jpeg: bytes) -> Footprint:
        edge, inside = "<fake_token_around_image>", [self.placeholder] * self._tokens_a_picture
        tokens = list(map(self.token, (edge, "<global-img>", *inside, edge)))
        return Footprint(tokens, [(n, n, n) for n in range(len(tokens))], len(tokens))

    def pixels(self, jpegs: Sequence[bytes]) -> dict[str, torch.Tensor]:
        given = self.processor(images=[list(map(_picture, jpegs))], return_tensors="pt")
        return {"pixel_values": given["pixel_values"]}

    def position_ids(self, positions: torch.Tensor) -> torch.Tensor:
        return positions[None, :, 0]


_FAMILIES: dict[str, type[Family]] = {"qwen3_vl": Qwen3Vl, "smolvlm": SmolVlm}


def family_of(folder: Path, prompt_format: PromptFormat) -> Family:
    try:
        kind = json.loads((folder / "config.json").read_text())["model_type"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{folder} is not a model: it has no readable config.json") from error
    if kind not in _FAMILIES:
        raise InputError(f"{folder}: {not_one_of('model_type', kind, _FAMILIES)}")
    return _FAMILIES[kind](folder, prompt_format)


def _picture(jpeg: bytes) -> Image.Image:
    return Image.open(io.BytesIO(jpeg)).convert("RGB")
