"""The page that goes with a reflex model."""

from labrobfail_supervisor.detectors.reflex.keypoints import SIZE
from labrobfail_supervisor.detectors.reflex.landmarks import LandmarkKind
from labrobfail_supervisor.detectors.reflex.model import ReflexCard
from labrobfail_supervisor.training.dataset import FIRST_SEED
from labrobfail_supervisor.training.validation import FOUND_PX


def write_model_card(card: ReflexCard, size_bytes: int) -> str:
    made, figures = card.training, card.validation
    rows = [
        f"| {name} | {figures[f'{name}_found']:.1%} | {figures.get(f'{name}_median_px', '')} |"
        for name in (mark.name.lower() for mark in LandmarkKind)
        if f"{name}_found" in figures
    ]
    lines = [
        "# A `reflex` model",
        "",
        f"A {size_bytes / 1e6:.1f} MB ONNX network that finds points of the hand and of labware in "
        f"the simulated cell's views ({', '.join(card.views)}), at {SIZE} x {SIZE} pixels.",
        "The `reflex` detector judges from those points, the protocol and what came before.",
        "",
        "**Use** it on the simulated cell only. It has seen no real picture, and knows no other "
        "arm, gripper or placing of the cameras.",
        "",
        f"**Made** from scratch by `labrobfail train --episodes {made['episodes']:g} --epochs "
        f"{made['epochs']:g}`: {made['examples']:g} pictures of the `seen` split, from seed "
        f"{FIRST_SEED['train']:,} on, labelled by the simulator.",
        "They were warped, recoloured and shaded at random. No novel split was rendered.",
        "",
        f"**Validated** on {figures['examples']:g} pictures of {figures['episodes']:g} other "
        f"episodes, from seed {FIRST_SEED['validation']:,} on.",
        f"A point is found if a sighting is within {FOUND_PX:g} pixels of it; hidden points count.",
        f"A picture has {figures['strays_a_picture']} other sightings on average.",
        "`labrobfail bench` and `labrobfail experiment` measure the whole detector.",
        "",
        "| Point | Found | Median error, pixels |",
        "| --- | --- | --- |",
        *rows,
    ]
    return "\n".join(lines) + "\n"
