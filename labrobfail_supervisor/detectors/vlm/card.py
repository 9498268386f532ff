"""The file that `finetune` puts beside a model's weights, and `serve` reads."""

from labrobfail_supervisor.core.schema import Document
from labrobfail_supervisor.detectors.vlm.dialect import Dialect

CARD = "labrobfail.json"
QWEN = "Qwen/Qwen3-VL-8B-Instruct"
SMOLVLM = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


class Card(Document):
    base: str
    dialect: Dialect
    training: dict[str, float] = {}
    validation: dict[str, float] = {}
