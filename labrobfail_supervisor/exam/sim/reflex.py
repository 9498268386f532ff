"""Lets `reflex` answer the pointing questions, from the pictures and the protocol."""

from dataclasses import replace
from typing import Any

import numpy as np

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.geometry import Placement
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.detectors.reflex.model import NETWORK, SHIPPED, KeypointNetwork
from labrobfail_supervisor.detectors.reflex.state_estimator import ArmReading, StateEstimator
from labrobfail_supervisor.detectors.reflex.views import views_of
from labrobfail_supervisor.exam.examinees import Examinee, answering
from labrobfail_supervisor.exam.question import Form, Question
from labrobfail_supervisor.exam.sim.capture import VIEW
from labrobfail_supervisor.exam.sim.pointing import GOAL, TARGET, PointingScene, grip_m, way_m
from labrobfail_supervisor.execution.panda import HOME
from labrobfail_supervisor.execution.world_model import WorldModel

_FRAME_TIMES_S = (0.0, 1.0, 2.0)
"""Its filter takes a few frames to settle, so it is shown the same ones again."""


def reflex(sighted: bool = True) -> Examinee:
    """Make the examinee. Unless it is `sighted`, it goes by the protocol alone."""
    finder = KeypointNetwork(SHIPPED / NETWORK) if sighted else None

    def answer(question: Question) -> Any:
        return _pointed(question.cell, question.form, finder)

    return replace(
        answering("reflex", answer), can_answer=lambda question: question.cell is not None
    )


def _pointed(cell: PointingScene, form: Form, finder: KeypointNetwork | None) -> Any:
    views = views_of(cell.protocol, dict.fromkeys(CAMERAS, Placement()))
    estimator = StateEstimator(WorldModel(cell.protocol), views, as_built=True)
    if finder:
        pictures = [Decoder().compressed(cell.jpegs[view.name]) for view in views]
        seen = finder.find(pictures)
        for time_s in _FRAME_TIMES_S:
            estimator.update(seen, pictures, time_s, ArmReading(HOME), "")
    bases_m = {name: estimator.bench.base_m(n) for n, name in enumerate(estimator.bench.names)}
    if form is Form.POINT:
        points_m = grip_m(cell.protocol, bases_m[TARGET])[None]
    else:
        points_m = way_m(cell.protocol, bases_m[TARGET], bases_m[GOAL])
    places = estimator.geometry.in_picture(np.full(len(points_m), CAMERAS.index(VIEW)), points_m)
    return (places[0] if form is Form.POINT else places).tolist()
