"""Writes an assembled small VLM as the two GGUF files that llama.cpp serves."""

from pathlib import Path
from typing import Any

import gguf

from labrobfail_supervisor.serving.small import design, transformer
from labrobfail_supervisor.serving.small.assembly import END, HEAD, LANGUAGE, START
from labrobfail_supervisor.serving.small.assembly import describe as describe_files
from labrobfail_supervisor.serving.small.stored import Weights

MODEL, PROJECTOR = "model.gguf", "mmproj.gguf"
TEMPLATE = START + "{% for message in messages %}{{ message['content'] }}" + END + "{% endfor %}"
_CONNECTOR = "model.connector.modality_projection.proj.weight"


def write_for_llama_cpp(weights: Weights, base: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    files = describe_files(base)
    _write_language(weights, files, folder / MODEL)
    _write_vision(weights, files, folder / PROJECTOR)


def _write_language(weights: Weights, files: dict[str, Any], path: Path) -> None:
    writer, config = gguf.GGUFWriter(path, "llama"), files["config.json"]["text_config"]
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer.add_block_count(design.LANGUAGE_LAYERS)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    _add_tokenizer(writer, files["tokenizer.json"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, design.LANGUAGE_LAYERS)
    for name, values in weights.items():
        if count := heads.get(name.split(".")[-2]) if name.startswith(LANGUAGE) else 0:
            # llama.cpp turns neighbouring entries together, and transformers the two halves.
            values = (
                values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
            )
        if name.startswith((LANGUAGE, HEAD)):
            own = names.get_name(name.replace(LANGUAGE, "model."), (".weight",))
            writer.add_tensor(str(own), values)
    _finish(writer)


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any]) -> None:
    kind = gguf.TokenType
    tokens = {n: (text, kind.NORMAL) for text, n in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = (
            added["content"],
            kind.CONTROL if added["special"] else kind.USER_DEFINED,
        )
    texts, kinds = zip(*(tokens[number] for number in range(len(tokens))), strict=True)
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(texts.index(START))
    writer.add_eos_token_id(texts.index(END))
    writer.add_add_bos_token(False)
    writer.add_chat_template(TEMPLATE)


def _write_vision(weights: Weights, files: dict[str, Any], path: Path) -> None:
    """With no longest edge given, llama.cpp cuts a picture into no slices."""
    writer, pictures = gguf.GGUFWriter(path, "clip"), files["preprocessor_config.json"]
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
    writer.add_vision_projection_dim(len(weights[_CONNECTOR]))
    writer.add_vision_projector_scale_factor(design.GRID)
    writer.add_vision_image_size(design.SIDE_PX)
    writer.add_vision_patch_size(design.PATCH_PX)
    writer.add_vision_embedding_length(transformer.STREAM)
    writer.add_vision_feed_forward_length(transformer.UNITS)
    writer.add_vision_block_count(transformer.LAYERS)
    writer.add_vision_head_count(transformer.HEADS)
    writer.add_vision_attention_layernorm_eps(1e-6)
    writer.add_vision_use_gelu(True)
    writer.add_vision_image_mean(pictures["image_mean"])
    writer.add_vision_image_std(pictures["image_std"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, transformer.LAYERS)
    for name, values in weights.items():
        if not name.startswith((LANGUAGE, HEAD)):
            own = names.get_name(name, (".weight", ".bias"))
            writer.add_tensor(str(own), values)
    _finish(writer)


def _finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
