"""Making a reflex model: examples, fitting, export, validation and the model card."""

from collections.abc import Callable
from pathlib import Path

import cv2
import torch

from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.reflex.model import KeypointNetwork, ReflexCard, save_model
from labrobfail_supervisor.detectors.taught.model import is_taught_model
from labrobfail_supervisor.files import write_atomically
from labrobfail_supervisor.training.dataset import load_split
from labrobfail_supervisor.training.export import export
from labrobfail_supervisor.training.fitting import fit
from labrobfail_supervisor.training.model_card import write_model_card
from labrobfail_supervisor.training.validation import validate


def train(
    out: Path, work: Path, episodes: int, epochs: int, workers: int, report: Callable[[str], None]
) -> ReflexCard:
    """Make a model. Examples and a checkpoint are kept in `work`, so the same call resumes."""
    if is_taught_model(out):
        raise InputError(f"{out} holds another kind of model; give a new folder")
    torch.set_num_threads(workers)
    cv2.setNumThreads(0)
    held_out = -(-episodes // 10)
    training = load_split(work / "landmarks", "train", episodes, workers, report)
    validation = load_split(work / "landmarks", "validation", held_out, workers, report)
    network = fit(training, epochs, work / f"landmarks-{episodes}-{epochs}.pt", report)
    exported = export(network, training)
    card = ReflexCard(
        format=2,
        views=CAMERAS,
        training={"episodes": episodes, "examples": len(training.jpegs), "epochs": epochs},
        validation={"episodes": held_out, **validate(KeypointNetwork(exported), validation)},
    )
    save_model(out, card, exported)
    write_atomically(out / "README.md", write_model_card(card, len(exported)).encode())
    return card
