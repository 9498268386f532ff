"""The services through which a person stops the arm and lifts a stop."""

import time
from collections.abc import Callable
from enum import StrEnum
from typing import Any, TypeVar

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.correction_text import request_detail
from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.signals import Mode, OperatorAction, Resumption
from labrobfail_supervisor.ros.runtime import now_of, require_timely, unique_name
from labrobfail_supervisor.srv import Acknowledge, Approve, RequestStop, Reset, Resume, SetMode
from labrobfail_supervisor.supervision.pipeline import Pipeline

Choice = TypeVar("Choice", bound=StrEnum)


def _choice(what: str, text: str, choices: list[Choice]) -> Choice:
    if text not in choices:
        raise InputError(not_one_of(what, text, choices))
    return next(choice for choice in choices if choice == text)


def _request_stop(pipeline: Pipeline, request: Any, now: Now) -> None:
    pipeline.responder.stops.request(request.operator_name, request.reason, request.gentle, now)


def _acknowledge(pipeline: Pipeline, request: Any, now: Now) -> None:
    pipeline.responder.stops.latch.acknowledge(request.operator_name)


def _reset(pipeline: Pipeline, request: Any, now: Now) -> None:
    pipeline.reset(request.operator_name, request.reason, request.override_s, now)


def _resume(pipeline: Pipeline, request: Any, now: Now) -> None:
    resumption = _choice("action", request.action, list(Resumption))
    pipeline.responder.resume(request.operator_name, resumption, now)


def _set_mode(pipeline: Pipeline, request: Any, now: Now) -> None:
    if request.mode == Mode.SHADOW:
        raise InputError("only the gate's own configuration can select shadow mode")
    mode = _choice("mode", request.mode, [Mode.ENFORCE, Mode.MAINTENANCE])
    if mode is Mode.ENFORCE and pipeline.mode is Mode.SHADOW:
        raise InputError("the gate is in shadow mode; change mode in the executor's configuration")
    pipeline.responder.set_maintenance(request.operator_name, mode is Mode.MAINTENANCE, now)


def _approve(pipeline: Pipeline, request: Any, now: Now) -> None:
    pipeline.responder.decide_proposal(
        request.operator_name, request.correction_id, request.approved, request.reason, now
    )


Act = Callable[[Pipeline, Any, Now], None]
_SERVICES: dict[str, tuple[Any, Act]] = {
    "request_stop": (RequestStop, _request_stop),
    "acknowledge": (Acknowledge, _acknowledge),
    "reset": (Reset, _reset),
    "resume": (Resume, _resume),
    "set_mode": (SetMode, _set_mode),
    "approve": (Approve, _approve),
}


def offer_operator_services(node: Any, pipeline: Pipeline, step: Callable[[], None]) -> list[Any]:
    """Create the services. `step` publishes what a call has changed, before it is answered."""

    def offer(name: str, kind: Any, act: Act) -> Any:
        def serve(request: Any, response: Any) -> Any:
            latch, where = pipeline.responder.stops.latch, pipeline.progress.where
            fields = {key: getattr(request, key) for key in request.get_fields_and_field_types()}
            stop, extra = latch.stop, {pair.key: pair.value for pair in request.extra}
            try:
                if act is not _request_stop:
                    require_timely(request)
                act(pipeline, request, now_of(node))
                response.accepted = True
            except InputError as error:
                response.reason = str(error)
            step()
            stop, action_id = latch.stop or stop, extra.get("action_id") or unique_name("act")
            asked = (time.time_ns(), action_id, name, request.operator_name, request_detail(fields))
            answered = (response.accepted, response.reason, stop.stop_id if stop else "")
            node.publisher.publish(OperatorAction(*asked, *answered, *where))
            outcome = "accepted" if response.accepted else f"refused: {response.reason}"
            node.get_logger().info(f"{name} by '{request.operator_name}': {outcome}")
            return response

        return node.create_service(kind, f"supervisor/{name}", serve)

    return [offer(name, *service) for name, service in _SERVICES.items()]
