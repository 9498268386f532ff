"""Q1 to Q6 about an episode, as conversations. The answers are rule-made from ground truth."""

from collections.abc import Iterator

from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.taxonomy import Category, FailureType, Severity
from labrobfail_supervisor.datagen.recording import Row
from labrobfail_supervisor.detectors.vlm.prompt import describe_labware, describe_steps
from labrobfail_supervisor.protocol.steps import Protocol

ANSWER_SOURCE = "rule-made from simulator ground truth"

_GRID = (
    "A robot arm works in a chemistry lab. The picture is a grid: each row is one keyframe, with "
    f"its time index drawn on it, and the columns are the cameras {', '.join(CAMERAS)}."
)
_TYPES = "; ".join(
    f"{category}: {', '.join(kind for kind in FailureType if kind.category is category)}"
    for category in Category
)
QUESTIONS = {
    "Q1": "List the atomic actions that the arm performed, in order, separated by semicolons.",
    "Q2": "Did a failure occur? Answer yes or no.",
    "Q3": "A failure occurred. At which keyframe did it begin? Answer with its time index.",
    "Q4": f"A failure occurred. How severe was it? Answer with one of: {', '.join(Severity)}.",
    "Q5": f"A failure occurred. Give its category and its type, from these. {_TYPES}.",
    "Q6": (
        "A failure occurred. What should the arm have been told when it began? Give any "
        "displacement and rotation in the base frame (x forward, y left, z up)."
    ),
}


def conversations(row: Row) -> Iterator[Row]:
    """Yield an episode's questions. Q3 to Q6 are for failures, and Q1 leaves out the steps."""
    protocol = Protocol.model_validate(row["protocol"])
    labware = [_GRID, "On the bench:", *describe_labware(protocol)]
    steps = [f"The protocol: {protocol.description}".strip(), *describe_steps(protocol)]
    for question, answer in _answers(row).items():
        lines = ["<image>", *labware, *(steps if question != "Q1" else []), QUESTIONS[question]]
        yield {
            "id": f"{row['id']}-{question}",
            "episode": row["id"],
            "question": question,
            "answer_source": ANSWER_SOURCE,
            "image": row["grid"],
            "conversations": [
                {"from": "human", "value": "\n".join(lines)},
                {"from": "gpt", "value": answer},
            ],
        }


def _answers(row: Row) -> dict[str, str]:
    answers = {
        "Q1": "; ".join(map(_words, row["actions"])),
        "Q2": "yes" if row["failure"] else "no",
    }
    if not row["failure"]:
        return answers
    return answers | {
        "Q3": str(row["onset_keyframe"]),
        "Q4": row["severity"],
        "Q5": f"{row['category']}: {row['type']}",
        "Q6": row["advice"],
    }


def _words(action: Row) -> str:
    words = [action["skill"], action.get("object")]
    for key, word in (("source", "from"), ("target", "to" if "object" in action else "")):
        words += [word, action[key]] if key in action else []
    return " ".join(filter(None, words))
