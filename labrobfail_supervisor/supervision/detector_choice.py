"""Turns the `--detector` of a command into a detector's settings."""

from collections.abc import Sequence
from pathlib import Path

from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.reflex.model import CARD
from labrobfail_supervisor.detectors.taught.model import is_taught_model, read_card
from labrobfail_supervisor.detectors.vlm.detector import local_url
from labrobfail_supervisor.detectors.vlm.prompt_format import CARD as VLM_CARD
from labrobfail_supervisor.documents.schema import validate
from labrobfail_supervisor.plugins import installed_detectors
from labrobfail_supervisor.supervision.config import Detectors

VLM_DEADLINE_S = 120.0


def choose_detector(
    word: str, vlm_model: str = "", vlm_url: str = "", cameras: Sequence[str] = CAMERAS
) -> Detectors:
    """Return the settings for `reflex`, `rules`, `vlm`, a folder, a URL or a user's detector.

    It is tried out at once. A taught model that does not name the `cameras` is shown the first.
    """
    if vlm_url and "://" not in vlm_url:
        raise InputError(f"'{vlm_url}' is not a URL such as {local_url()}")
    if vlm_url and word not in ("", "vlm"):
        raise InputError(f"--vlm-url is for --detector vlm, and not for {word}")
    word = word or vlm_url or "reflex"
    folder = Path(word).expanduser()
    settings: dict[str, dict[str, object]]
    if word in ("reflex", "rules"):
        settings = {word: {}}
    elif "://" in word:
        settings = {"vlm": {"url": word, "model": vlm_model, "deadline_s": VLM_DEADLINE_S}}
    elif is_taught_model(folder):
        card = read_card(folder)
        named = not cameras or (card.ordered and card.views.keys() <= set(cameras))
        settings = {"taught": {"model": folder.resolve(), "camera": "" if named else cameras[0]}}
    elif (folder / CARD).is_file():
        settings = {"reflex": {"model": folder.resolve()}}
    elif word == "vlm":
        return _answering(choose_detector(vlm_url or local_url(), vlm_model))
    elif (folder / VLM_CARD).is_file():
        raise InputError(f"{word} is a VLM: run `labrobfail serve {word}`, and give --detector vlm")
    elif not Detectors.refusal_of(word):
        settings = {word: {"folder": Path.cwd()}}
    else:
        names = ", ".join(["reflex", "rules", "vlm", *installed_detectors()])
        raise InputError(
            f"'{word}' is no detector; give {names}, module:Class, a folder with a {CARD}, or a URL"
        )
    detectors = validate(Detectors, settings, "the detector")
    for _, config in detectors:
        if config:
            config.build()
    return detectors


def _answering(detectors: Detectors) -> Detectors:
    assert detectors.vlm is not None
    try:
        detectors.vlm.build().connect()
    except InputError as error:
        raise InputError(f"{error}; start one with `labrobfail serve`, or give its URL") from None
    return detectors
