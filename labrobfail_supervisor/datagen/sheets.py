"""Contact sheets, cut from the episodes' keyframe grids."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.datagen.recording import Row
from labrobfail_supervisor.execution.skills import SKILLS

EXAMPLES = 6
TILE_PX = 224
CAPTION_PX = 22


class Sheets:
    """Makes contact sheets of the first few examples of each type, and the first of each skill."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._failures = defaultdict[str, list[tuple[Row, Row]]](list)
        self._skills: dict[str, tuple[Row, str]] = {}
        self._previous: Row = {}

    def add(self, row: Row) -> None:
        """Take the next row of the index, in which twins follow each other."""
        previous, self._previous = self._previous, row
        if previous.get("twin") == row["id"]:
            failed, twin = (row, previous) if row["failure"] else (previous, row)
            if failed["failure"] and len(self._failures[failed["type"]]) < EXAMPLES:
                self._failures[failed["type"]].append((failed, twin))
        for action in row["actions"] if row["perturbation"] is None else ():
            self._skills.setdefault(action["skill"], (row, action["id"]))

    def pictures(self) -> Iterator[tuple[str, bytes]]:
        """Yield each sheet's name and its JPEG."""
        found = {kind: self._failures[kind] for kind in FailureType if self._failures[kind]}
        skills = [skill for skill in SKILLS if skill in self._skills]
        yield "skills", _stack(self._skill(skill, *self._skills[skill]) for skill in skills)
        if found:
            worst = (
                next((e for e in some if not e[0]["goal_met"]), some[0]) for some in found.values()
            )
            yield "types", _stack(self._failure(*example) for example in worst)
        for kind, examples in found.items():
            yield str(kind), _stack(self._failure(*example) for example in examples)

    def _skill(self, skill: str, row: Row, step_id: str) -> Pixels:
        own = {key["moment"]: n for n, key in enumerate(row["keyframes"]) if key["step"] == step_id}
        later = own.get("act", max(own.values(), default=0))
        tiles = [*self._views(row, own.get("inspect", later)), *self._views(row, later)]
        return _captioned(
            tiles, f"{skill}, in {row['scenario']} ({row['id']}): its final pose, then its work"
        )

    def _failure(self, row: Row, twin: Row) -> Pixels:
        """The twin at the same moment of the protocol; the onset in three views; how each ended."""
        onset = row["onset_keyframe"]
        moment = row["keyframes"][onset]["step"], row["keyframes"][onset]["moment"]
        moments = [(other["step"], other["moment"]) for other in twin["keyframes"]]
        in_order = row["category"] != "logic" and moment in moments
        same = moments.index(moment) if in_order else min(onset, len(moments) - 1)
        tiles = [self._views(twin, same)[0], *self._views(row, onset)]
        tiles += [self._views(row, -1)[0], self._views(twin, -1)[0]]
        for tile, word in zip(
            tiles, ("twin", "onset", "onset", "onset", "end", "twin's end"), strict=True
        ):
            _write(tile[-CAPTION_PX:], word)
        caption = (
            f"{row['type']}, {row['severity']}, in {row['scenario']} ({row['id']}): {row['reason']}"
        )
        return _captioned(tiles, caption)

    def _views(self, row: Row, keyframe: int) -> list[Pixels]:
        grid = Decoder().compressed((self._folder / row["grid"]).read_bytes())
        views = np.hsplit(np.vsplit(grid, len(row["keyframes"]))[keyframe], len(CAMERAS))
        return [np.array(cv2.resize(view, (TILE_PX, TILE_PX)), np.uint8) for view in views]


def _write(strip: Pixels, text: str) -> None:
    for shade, thickness in ((0, 3), (255, 1)):
        origin = (4, CAPTION_PX - 6)
        cv2.putText(
            strip, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.5, (shade,) * 3, thickness, cv2.LINE_AA
        )


def _captioned(tiles: list[Pixels], text: str) -> Pixels:
    strip = np.zeros((CAPTION_PX, len(tiles) * TILE_PX, 3), np.uint8)
    _write(strip, text)
    return np.vstack([strip, np.hstack(tiles)])


def _stack(strips: Iterable[Pixels]) -> bytes:
    return encode_jpeg(np.vstack(list(strips)), quality=80)
