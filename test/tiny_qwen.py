"""A Qwen3-VL with random weights, small enough to tune in seconds, with a tokeniser of bytes."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    PreTrainedTokenizerFast,
    Qwen2VLImageProcessorPil,
    Qwen3VLConfig,
    Qwen3VLForConditionalGeneration,
)

SPECIAL = ["<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>"]
TEMPLATE = (
    "<|im_start|>user\n{% for part in messages[0].content %}{% if part.type == 'image' %}"
    "<|vision_start|><|image_pad|><|vision_end|>{% else %}{{ part.text }}{% endif %}{% endfor %}"
    "<|im_end|>\n<|im_start|>assistant\n"
)


def save_tiny_qwen(folder):
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    bytewise = Tokenizer(models.BPE({letter: n for n, letter in enumerate(letters)}, []))
    bytewise.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = decoders.ByteLevel()
    bytewise.add_special_tokens(SPECIAL)
    bytewise.add_tokens(['{"failure":', "true", "false"])
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=bytewise, chat_template=TEMPLATE)
    _, _, start, end, image = tokenizer.convert_tokens_to_ids(SPECIAL)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "initializer_range": 0.1}
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [4, 2, 2]}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 16}
    text = {"vocab_size": len(tokenizer), "num_hidden_layers": 2, "rope_parameters": rope}
    vision = {"depth": 2, "num_heads": 2, "out_hidden_size": 32, "num_position_embeddings": 16}
    config = Qwen3VLConfig(
        text_config=sizes | heads | text,
        vision_config=sizes | vision | {"deepstack_visual_indexes": [0]},
        image_token_id=image,
        vision_start_token_id=start,
        vision_end_token_id=end,
    )
    torch.manual_seed(0)
    Qwen3VLForConditionalGeneration(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    size = {"shortest_edge": 32 * 32, "longest_edge": 1024 * 1024}
    Qwen2VLImageProcessorPil(patch_size=16, size=size).save_pretrained(folder)
    return folder
