"""VLMs with random weights, small enough to tune in seconds, with a tokeniser of bytes."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    PreTrainedTokenizerFast,
    Qwen2VLImageProcessorPil,
    Qwen3VLConfig,
    Qwen3VLForConditionalGeneration,
    SmolVLMConfig,
    SmolVLMForConditionalGeneration,
    SmolVLMImageProcessorPil,
)

SIZES = {"hidden_size": 32, "intermediate_size": 64, "initializer_range": 0.1}
HEADS = {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 16}


def save_tokenizer(folder, special, picture, end_of_turn):
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    bytewise = Tokenizer(models.BPE({letter: n for n, letter in enumerate(letters)}, []))
    bytewise.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = decoders.ByteLevel()
    bytewise.add_special_tokens([*special, end_of_turn])
    bytewise.add_tokens(['{"failure":', "true", "false"])
    template = (
        "user\n{% for part in messages[0].content %}{% if part.type == 'image' %}"
        + picture
        + "{% else %}{{ part.text }}{% endif %}{% endfor %}"
        + end_of_turn
        + "\nassistant\n"
    )
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=bytewise, chat_template=template)
    tokenizer.save_pretrained(folder)
    text = SIZES | HEADS | {"vocab_size": len(tokenizer), "num_hidden_layers": 2}
    return text, tokenizer.convert_tokens_to_ids(special)


def save_tiny_qwen(folder):
    special = ["<|vision_start|>", "<|image_pad|>", "<|vision_end|>"]
    text, (start, image, end) = save_tokenizer(folder, special, "".join(special), "<|im_end|>")
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [4, 2, 2]}
    vision = {"depth": 2, "num_heads": 2, "out_hidden_size": 32, "num_position_embeddings": 16}
    config = Qwen3VLConfig(
        text_config=text | {"rope_parameters": rope},
        vision_config=SIZES | vision | {"deepstack_visual_indexes": [0]},
        image_token_id=image,
        vision_start_token_id=start,
        vision_end_token_id=end,
    )
    torch.manual_seed(0)
    Qwen3VLForConditionalGeneration(config).save_pretrained(folder)
    size = {"shortest_edge": 32 * 32, "longest_edge": 1024 * 1024}
    Qwen2VLImageProcessorPil(patch_size=16, size=size).save_pretrained(folder)


def save_tiny_smolvlm(folder):
    """It is made for pictures of 128 pixels."""
    special = ["<image>", "<fake_token_around_image>", "<global-img>"]
    text, (image, *_) = save_tokenizer(folder, special, "<image>", "<end_of_utterance>")
    vision = {"num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 128, "patch_size": 16}
    config = SmolVLMConfig(
        text_config=text | {"model_type": "llama"},
        vision_config=SIZES | vision,
        image_token_id=image,
        pad_token_id=0,
        scale_factor=2,
    )
    torch.manual_seed(0)
    SmolVLMForConditionalGeneration(config).save_pretrained(folder)
    SmolVLMImageProcessorPil().save_pretrained(folder)
