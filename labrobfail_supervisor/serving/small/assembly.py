"""Puts a small VLM's own weights and its base model together, as an ordinary SmolVLM."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.serving.small import design, stored, transformer
from labrobfail_supervisor.serving.small.stored import Weights

LANGUAGE = "model.text_model."
EMBEDDINGS, HEAD = f"{LANGUAGE}embed_tokens.weight", "lm_head.weight"
START, END = "<|im_start|>", "<end_of_utterance>"
TEMPLATE = (
    START + "{% for message in messages %}{% for part in message['content'] %}"
    "{% if part['type'] == 'text' %}{{ part['text'] }}{% else %}{{ '\\n\\n<image>' }}{% endif %}"
    "{% endfor %}" + END + "{% endfor %}"
)
"""It names no roles, as every token costs. llama.cpp puts a blank line before a picture."""


def describe(base: Path) -> dict[str, Any]:
    """Return the assembled model's JSON files, by name."""
    config, tokenizer, settings, pictures = (
        json.loads((base / f"{name}.json").read_text())
        for name in ("config", "tokenizer", "tokenizer_config", "preprocessor_config")
    )
    first, size = config["text_config"]["vocab_size"], {"longest_edge": design.SIDE_PX}
    plain = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
    tokenizer["added_tokens"] += [
        {"id": number, "content": phrase, **plain}
        for number, phrase in enumerate(design.PHRASES, first)
    ]
    config["vocab_size"] = config["text_config"]["vocab_size"] = first + len(design.PHRASES)
    config["text_config"]["num_hidden_layers"] = design.LANGUAGE_LAYERS
    config["vision_config"] |= transformer.CONFIG
    settings.pop("added_tokens_decoder", None)
    whole = {"do_image_splitting": False, "size": size, "max_image_size": size}
    end = next(token["id"] for token in tokenizer["added_tokens"] if token["content"] == END)
    return {
        "config.json": config | {"scale_factor": design.GRID, "eos_token_id": end},
        "generation_config.json": {"eos_token_id": end},
        "tokenizer.json": tokenizer,
        "tokenizer_config.json": settings | {"chat_template": TEMPLATE},
        "chat_template.json": {"chat_template": TEMPLATE},
        "preprocessor_config.json": pictures | whole,
        "processor_config.json": {"image_seq_len": 1, "processor_class": "SmolVLMProcessor"},
    }


def write_description(base: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in describe(base).items():
        (folder / name).write_text(json.dumps(content))


def base_weights(base: Path) -> Weights:
    """Return what is kept of the base model: its first layers, its embeddings and its norm."""
    layers = tuple(f"{LANGUAGE}layers.{number}." for number in range(design.LANGUAGE_LAYERS))
    kept = (*layers, EMBEDDINGS, f"{LANGUAGE}norm.")
    with safe_open(base / "model.safetensors", "numpy") as file:
        return {name: file.get_tensor(name) for name in file.keys() if name.startswith(kept)}  # noqa: SIM118


def fingerprint(weights: Weights) -> str:
    """Return what tells one base model from another."""
    digest = hashlib.sha256(b"".join(weights[name].tobytes() for name in sorted(weights)))
    return digest.hexdigest()[:16]


def assembled(own: Weights, base: Path, expected: str) -> Weights:
    """Return all the weights. `expected` is the fingerprint of the base that it was tuned from."""
    weights = base_weights(base)
    if fingerprint(weights) != expected:
        raise InputError(f"{base} is not the base model that this VLM was tuned from")
    for name in (name.removesuffix(".lora_A") for name in own if name.endswith(".lora_A")):
        adapted = f"{LANGUAGE}{name.removeprefix('lora.')}.weight"
        weights[adapted] = weights[adapted] + own[f"{name}.lora_B"] @ own[f"{name}.lora_A"]
    weights[EMBEDDINGS] = np.vstack([weights[EMBEDDINGS], own[stored.PHRASE_EMBEDDINGS]])
    weights[HEAD] = np.tile(stored.unspoken_row(own), (len(weights[EMBEDDINGS]), 1))
    weights[HEAD][own[stored.SPOKEN_TOKENS].astype(int)] = own[stored.SPOKEN_ROWS]
    return weights | {f"model.{name}": m for name, m in transformer.as_transformer(own).items()}


def write_for_vllm(weights: Weights, base: Path, folder: Path) -> None:
    write_description(base, folder)
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
