"""The small VLM's words: how it says a correction, and which tokens it needs to say them all."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from labrobfail_supervisor.core.correction_text import go_back_to
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import Action, Remedy
from labrobfail_supervisor.detectors.vlm.correction_parser import parse_correction
from labrobfail_supervisor.detectors.vlm.reply import as_served
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.serving.small import assembly, design
from labrobfail_supervisor.training.vlm.families import Family, SmolVlm
from labrobfail_supervisor.training.vlm.runs import Group, LabelledRun

WIDEST_TURN_RAD = 0.4
"""A turn that is said in full may leave too little of the executor's budget for its rounding."""
REGRASP, REDO = "Regrasp.", "Redo the step."
_NAMELESS = {
    r"Open the gripper, and close it fully on the handle .*|Leave \S+ and redo the step .*": REDO,
    r"Open the gripper, and close it fully on \S+": REGRASP,
}
"""The small VLM can say only the names that it was taught, so it does without where it can."""


def small_family(base: Path) -> SmolVlm:
    """Return the small VLM's tokeniser and template."""
    with TemporaryDirectory(prefix="labrobfail-") as folder:
        assembly.write_description(base, Path(folder))
        return SmolVlm(Path(folder), design.PROMPT_FORMAT)


def in_steps(remedy: Remedy) -> str:
    """Return a correction's sentence. A move always names the same axes, with round amounts."""
    if remedy.action is Action.SHIFT:
        axes = "z" if abs(remedy.translation_m[2]) > 0.0025 else "xy"
        return f"Shift the hand{_amounts('shift', axes, np.multiply(remedy.translation_m, 1000))}."
    if remedy.action is Action.ROTATE:
        turn_rad = np.array(remedy.rotation_rad)
        turn_rad *= min(1.0, WIDEST_TURN_RAD / float(np.linalg.norm(turn_rad)))
        return f"Rotate the hand{_amounts('turn', 'xyz', np.degrees(turn_rad))}."
    return "Finish the motion." if remedy.action is Action.FINISH_MOTION else remedy.text


def reworded(run: LabelledRun) -> LabelledRun:
    """Return the run with its correction in the small VLM's words."""
    if run.failure is None:
        return run
    said = run.failure.correction
    if (remedy := parse_correction(said, None, "")) and remedy.frame == "base":
        said = in_steps(remedy)
    said = next((short for form, short in _NAMELESS.items() if re.fullmatch(form, said)), said)
    return replace(run, failure=run.failure.model_copy(update={"correction": said}))


def spoken_tokens(groups: Iterable[Group], family: Family) -> set[int]:
    """Return the tokens of every answer that these runs can give rise to."""
    sentences = set[str]()
    for run in (run for group in groups for run in group):
        sentences |= {
            go_back_to(step.id).text for step in (run.protocol.steps if run.protocol else ())
        }
        sentences |= {run.failure.correction} if run.failure else set()
    texts = [
        *(*design.PHRASES, *Severity, *"0123456789", assembly.END),
        *(as_served({"failure": value}) for value in (True, False, None)),
        *("," + as_served({"correction": sentence})[1:] for sentence in sentences),
    ]
    return {token for text in texts for token in family.encode(text)}


def _amounts(move: str, axes: str, vector: Array) -> str:
    return "".join(
        words.format(amounts[np.abs(np.array(amounts) - vector["xyz".index(axis)]).argmin()])
        for axis in axes
        for words, amounts in [design.AMOUNTS[f"{move}_{axis}"]]
    )
