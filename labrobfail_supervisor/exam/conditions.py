"""Builds the request for a question: the pictures, and the words around it."""

from dataclasses import replace
from typing import Literal

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.vlm.prompt_images import Part
from labrobfail_supervisor.documents.schema import Section
from labrobfail_supervisor.exam.question import Footage, Form, Question
from labrobfail_supervisor.exam.sampling import identity, pictures_of, sent_size

_HOW_TO_ANSWER = {
    Form.CHOICE: "Answer with the letter of one option.",
    Form.NUMBER: "Answer with the number of one step.",
    Form.STEPS: "Answer with the step numbers, separated by commas.",
    Form.POINT: "Answer with one point, as [x, y].",
    Form.PATH: "Answer with the waypoints in order, as [[x, y], [x, y], ...].",
}


class Conditions(Section):
    """How questions are asked. `frames` and `grids` are None where each task keeps its own."""

    blind: bool = False
    captions: Literal["none", "only", "added"] = "none"
    coordinates: Literal["pixels", "0-1", "0-1000"] = "0-1000"
    frames: int | None = None
    grids: bool | None = None
    size_px: int = 768
    max_tokens: int = 512

    @property
    def sighted(self) -> bool:
        return not self.blind and self.captions != "only"

    def extent(self, question: Question) -> tuple[int, int]:
        """Return the coordinates of the picture's bottom right corner."""
        if self.coordinates == "pixels":
            return sent_size(question.size_px, self.size_px)
        return (1, 1) if self.coordinates == "0-1" else (1000, 1000)

    def cache_key(self, question: Question) -> object:
        """Return all that a request depends on. Raises InputError if it cannot be made."""
        if self.captions != "none" and not question.caption:
            raise InputError("it has no caption")
        footage = self._footage(question)
        shown = self.sighted and (identity(footage), footage.frames, footage.grids, self.size_px)
        return [self._prompt(question), shown, self.max_tokens]

    def parts(self, question: Question) -> list[Part]:
        """Return the request. Pictures come first, so that a server's prefix cache is shared."""
        if not self.sighted:
            return [self._prompt(question)]
        footage = self._footage(question)
        pictures, frames = pictures_of(footage, self.size_px)
        lead = f"These are {frames} frames of a video, in order." if frames > 1 else ""
        if frames > len(pictures):
            lead += " A picture holds four, numbered from left to right and top to bottom."
        return [*pictures, f"{lead}\n{self._prompt(question)}".strip()]

    def _footage(self, question: Question) -> Footage:
        own = question.footage
        if own.frames == 1:
            return own
        grids = own.grids if self.grids is None else self.grids
        return replace(own, frames=self.frames or own.frames, grids=grids)

    def _prompt(self, question: Question) -> str:
        lines = [f"Captions: {question.caption}"] if self.captions != "none" else []
        lines += [question.text, *(f"{key}. {text}" for key, text in question.options.items())]
        if question.pointing:
            right, bottom = self.extent(question)
            unit = " pixels" if self.coordinates == "pixels" else ""
            lines.append(
                f"x runs from 0 at the picture's left edge to {right}{unit} at its right edge, "
                f"and y from 0 at the top to {bottom}{unit} at the bottom."
            )
        if question.form is Form.BLANKS:
            count = len(question.truth)
            blanks = "the blank" if count == 1 else f"each of the {count} blanks, in order"
            return "\n".join([*lines, f"Answer with a JSON list of one short phrase for {blanks}."])
        return "\n".join([*lines, _HOW_TO_ANSWER[question.form]])
