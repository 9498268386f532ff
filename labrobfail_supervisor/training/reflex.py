"""Makes a reflex model: examples, fitting, export, validation and the model card."""

import zlib
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch

from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.reflex.keypoints import SIZE
from labrobfail_supervisor.detectors.reflex.landmarks import LandmarkKind
from labrobfail_supervisor.detectors.reflex.model import (
    CARD,
    NETWORK,
    KeypointNetwork,
    ReflexCard,
    save_model,
)
from labrobfail_supervisor.detectors.taught.model import is_taught_model
from labrobfail_supervisor.files import read_document, write_atomically
from labrobfail_supervisor.training.batches import read_jpeg
from labrobfail_supervisor.training.examples import FIRST_SEED, Examples, load_split
from labrobfail_supervisor.training.export import export
from labrobfail_supervisor.training.fitting import fit

FOUND_PX = 4.0
EXAMPLES = "landmarks-2"
"""Numbered anew whenever a seed gives other examples, so that a work folder mixes none."""


def validate(finder: KeypointNetwork, examples: Examples) -> dict[str, float]:
    """Measure how well landmarks are found, hidden ones too, in the pixels of the input."""
    errors_px: dict[LandmarkKind, list[float]] = {mark: [] for mark in LandmarkKind}
    strays = 0
    for first in range(0, len(examples.jpegs), len(CAMERAS)):
        seen = finder.find([read_jpeg(jpeg) for jpeg in examples.jpegs[first:][: len(CAMERAS)]])
        for view, truth in enumerate(examples.marks[first : first + len(CAMERAS)]):
            sure = (seen.view == view) & (seen.chance > 0.5)
            gaps_px = np.linalg.norm(truth[:, None, 1:] - seen.place[sure], axis=2) * SIZE
            gaps_px[truth[:, :1] != seen.mark[sure]] = np.inf
            strays += int((gaps_px.min(axis=0, initial=np.inf) > FOUND_PX).sum())
            for mark, gap_px in zip(truth[:, 0], gaps_px.min(axis=1, initial=np.inf), strict=True):
                errors_px[LandmarkKind(int(mark))].append(gap_px)
    figures = {"examples": len(examples.jpegs), "strays_a_picture": strays / len(examples.jpegs)}
    for mark, errors in errors_px.items():
        found = [error for error in errors if error <= FOUND_PX]
        if errors:
            figures[f"{mark.name.lower()}_found"] = len(found) / len(errors)
        if found:
            figures[f"{mark.name.lower()}_median_px"] = float(np.median(found))
    return {key: round(value, 3) for key, value in figures.items()}


def write_model_card(card: ReflexCard, size_bytes: int) -> str:
    made, figures = card.training, card.validation
    rows = [
        f"| {name} | {figures[f'{name}_found']:.1%} | {figures.get(f'{name}_median_px', '')} |"
        for name in (mark.name.lower() for mark in LandmarkKind)
        if f"{name}_found" in figures
    ]
    origin = "from scratch"
    if before := made.get("pictures_before"):
        origin = f"with `--start-from` a model that had been shown {before:,.0f} pictures"
    lines = [
        "# A `reflex` model",
        "",
        f"A {size_bytes / 1e6:.1f} MB ONNX network that finds points of the hand and of labware in "
        f"the simulated cell's views ({', '.join(card.views)}), at {SIZE} x {SIZE} pixels.",
        "The `reflex` detector judges from those points, the protocol and what came before.",
        "",
        "**Use** it on the simulated cell only. It has seen no real picture, and knows no other "
        "arm or gripper.",
        "",
        f"**Made** by `labrobfail train --episodes {made['episodes']:g} --epochs "
        f"{made['epochs']:g}`, {origin}. It learnt from {made['examples']:g} pictures in rooms of "
        f"the `seen` split, from seed {FIRST_SEED['train']:,} on, labelled by the simulator.",
        "Most were from cameras that were moved as far as those of `novel_cells`. Over half have "
        "shadows, and many tables have a random colour and grain.",
        "The pictures were warped, recoloured and shaded at random.",
        "No novel room or labware was rendered, and no held-out disturbance.",
        "",
        f"**Validated** on {figures['examples']:g} pictures of {figures['episodes']:g} other "
        f"episodes, from seed {FIRST_SEED['validation']:,} on.",
        f"A point is found if it is detected within {FOUND_PX:g} pixels; hidden points count.",
        f"A picture has {figures['strays_a_picture']} other detections on average.",
        "`labrobfail bench` and `labrobfail experiment` measure the whole detector.",
        "",
        "| Point | Found | Median error, pixels |",
        "| --- | --- | --- |",
        *rows,
    ]
    return "\n".join(lines) + "\n"


def train(
    out: Path,
    work: Path,
    episodes: int,
    epochs: int,
    workers: int,
    report: Callable[[str], None],
    start_from: Path | None = None,
) -> ReflexCard:
    """Make a model. Examples and a checkpoint are kept in `work`, so the same call resumes."""
    if is_taught_model(out):
        raise InputError(f"{out} holds another kind of model; give a new folder")
    earlier, start, name = {}, None, f"{EXAMPLES}-{episodes}-{epochs}"
    if start_from:
        made, start = read_document(ReflexCard, start_from / CARD).training, start_from / NETWORK
        seen = made.get("examples", 0) * made.get("epochs", 0) + made.get("pictures_before", 0)
        earlier, name = {"pictures_before": seen}, f"{name}-{zlib.crc32(start.read_bytes())}"
    torch.set_num_threads(workers)
    cv2.setNumThreads(0)
    held_out = -(-episodes // 10)
    training = load_split(work / EXAMPLES, "train", episodes, workers, report)
    validation = load_split(work / EXAMPLES, "validation", held_out, workers, report)
    network = fit(training, epochs, work / f"{name}.pt", report, start)
    exported = export(network, training)
    card = ReflexCard(
        format=2,
        views=CAMERAS,
        training={
            "episodes": episodes,
            "examples": len(training.jpegs),
            "epochs": epochs,
            **earlier,
        },
        validation={"episodes": held_out, **validate(KeypointNetwork(exported), validation)},
    )
    save_model(out, card, exported)
    write_atomically(out / "README.md", write_model_card(card, len(exported)).encode())
    return card
