"""From a command's word for a detector to its settings."""

from pathlib import Path

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.mounts import CAMERAS
from labrobfail_supervisor.core.schema import validate
from labrobfail_supervisor.detectors.reflex.model import CARD
from labrobfail_supervisor.detectors.taught.model import PICTURES
from labrobfail_supervisor.supervision.config import Detectors

VLM_DEADLINE_S = 120.0


def choose_detector(word: str, vlm_model: str = "") -> Detectors:
    """`word` is `reflex`, `rules`, a model's folder or a server's URL. It is tried out at once.

    A taught model is shown the first camera.
    """
    folder = Path(word).expanduser()
    settings: dict[str, dict[str, object]]
    if word in ("reflex", "rules"):
        settings = {word: {}}
    elif "://" in word:
        settings = {"vlm": {"url": word, "model": vlm_model, "deadline_s": VLM_DEADLINE_S}}
    elif (folder / PICTURES).is_file():
        settings = {"taught": {"model": folder.resolve(), "camera": CAMERAS[0]}}
    elif (folder / CARD).is_file():
        settings = {"reflex": {"model": folder.resolve()}}
    else:
        raise InputError(
            f"'{word}' is no detector; give reflex, rules, a folder with a {CARD}, or a URL"
        )
    detectors = validate(Detectors, settings, "the detector")
    for _, config in detectors:
        if config:
            config.build()
    return detectors
