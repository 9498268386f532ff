"""A configured supervisor: its pipeline, joined to topics and services."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from sensor_msgs.msg import CameraInfo, JointState
from std_msgs.msg import Bool, String

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.health import Health, Level
from labrobfail_supervisor.core.signals import (
    Correction,
    CorrectionResult,
    GateState,
    InspectionAnswer,
    InspectionRequest,
    Mode,
    Permit,
    StepEvent,
    Stop,
)
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.gating import sent_log
from labrobfail_supervisor.gating.latch import Latch
from labrobfail_supervisor.gating.stores import StoredLatch
from labrobfail_supervisor.recordings.fields import (
    from_message,
    read_joints,
    read_lens,
    read_picture,
    time_ns,
    to_fields,
)
from labrobfail_supervisor.ros import messages
from labrobfail_supervisor.ros.camera_feeds import CameraFeeds
from labrobfail_supervisor.ros.gate_config import read_gate_config
from labrobfail_supervisor.ros.messages import (
    PERMIT_QOS,
    REPEATED_QOS,
    SENSOR_QOS,
    Publishers,
    diagnostics,
)
from labrobfail_supervisor.ros.operator_services import offer_operator_services
from labrobfail_supervisor.ros.runtime import (
    now_of,
    open_latch_store,
    state_folder,
    steady_timer,
    unique_name,
)
from labrobfail_supervisor.ros.stop_calls import stop_callers
from labrobfail_supervisor.ros.supervisor_parameters import SupervisorParameters
from labrobfail_supervisor.srv import Inspect
from labrobfail_supervisor.supervision.arm_monitor import StopCalls
from labrobfail_supervisor.supervision.health import assess_health
from labrobfail_supervisor.supervision.load import LoadGauge
from labrobfail_supervisor.supervision.pipeline import PERMIT_PERIOD_S, Pipeline
from labrobfail_supervisor.supervision.workers import live_worker


class SupervisorWiring:
    """Connects the pipeline to ROS. Closing `parts` takes it all down again.

    While not `active` it judges no pictures and sends no permit, but stops still work.
    """

    def __init__(self, node: Any, parameters: SupervisorParameters, parts: ExitStack) -> None:
        self.active = False
        self._node = node
        self._answers: dict[str, Any] = {}
        self._bad_messages, self._last_bad_message = 0, ""
        self._stored: StoredLatch | None = None
        self._held_for, self._latched_ns = "", 0
        self._kept_ids: tuple[str, ...] = ()
        self._shadow_alarms: object = 0
        self._publisher: Publishers = node.publisher
        config = parameters.resolve()

        verdict_ready = node.create_guard_condition(self._step)
        parts.callback(node.destroy_guard_condition, verdict_ready)
        self._callers = self._own_calls, self._device_calls = stop_callers(node, config, parts)
        make_worker = partial(live_worker, wake=verdict_ready.trigger)
        reader = parts.enter_context(ThreadPoolExecutor(1, "protocols"))
        mode = read_gate_config(config.gate_config).mode if config.gate_config else Mode.ENFORCE
        self._pipeline = Pipeline(
            unique_name("supervisor"), config, make_worker, reader=reader, gate_mode=Mode(mode)
        )
        parts.callback(self._pipeline.close)
        self._load = LoadGauge(self._pipeline.runners)
        self._connect(parts)
        node.setup_publisher.configure(config, self._pipeline.progress.protocol, {})
        parts.callback(node.setup_publisher.leave)

        self._store = open_latch_store(node, "supervisor", parameters.state_dir)
        parts.callback(self._store.close, clean=True)
        found, stops = self._store.found, self._pipeline.responder.stops
        stops.latch, stops.maintenance = Latch(found.stop, found.released), found.maintenance
        self._sent = sent_log.SentLog(state_folder(node, parameters.state_dir) / sent_log.FILE_NAME)
        for sent in self._sent.for_the_journal:
            node.earlier.publish(String(data=sent.model_dump_json()))
        if self._store.unclean:
            for unstored in self._sent.stops_left_latched:
                stops.adopt(unstored)
            stops.start_latched(self._store.unclean, now_of(node))
        self._step()

    def _connect(self, parts: ExitStack) -> None:
        node, config = self._node, self._pipeline.config

        def keep(destroy: Any, *entities: Any) -> Any:
            for entity in entities:
                parts.callback(destroy, entity)
            return entities[0]

        def listen(kind: Any, topic: str, callback: Any, qos: Any) -> None:
            keep(node.destroy_subscription, node.create_subscription(kind, topic, callback, qos))

        self._feeds = CameraFeeds(
            node, config.cameras, lambda name: partial(self._on_image, name, Decoder())
        )
        parts.callback(self._feeds.close)
        self._feeds.follow_publishers()
        listen(JointState, config.joint_states, self._on_joints, SENSOR_QOS)
        for name, camera in config.cameras.items() if config.detectors.reflex else ():
            listen(CameraInfo, camera.info_topic, partial(self._on_camera_info, name), SENSOR_QOS)
        for value, qos in ((StepEvent, None), (CorrectionResult, None), (GateState, REPEATED_QOS)):
            subscription = messages.subscribe(node, value, self._take, self._refuse, qos)
            keep(node.destroy_subscription, subscription)

        flag = node.create_publisher(Bool, "supervisor/motion_allowed", PERMIT_QOS)
        self._motion_allowed = keep(node.destroy_publisher, flag)
        self._diagnostics = keep(
            node.destroy_publisher, node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        )
        # Reentrant, so that everything else goes on while a request waits for its answer.
        group = ReentrantCallbackGroup()
        inspect = node.create_service(
            Inspect, "supervisor/inspect", self._inspect, callback_group=group
        )
        keep(node.destroy_service, inspect)
        keep(node.destroy_service, *offer_operator_services(node, self._pipeline, self._step))
        step_timer = steady_timer(node, PERMIT_PERIOD_S / 2, self._step)
        keep(node.destroy_timer, step_timer, steady_timer(node, 1.0, self._diagnose))

    def _on_image(self, camera: str, decoder: Decoder, message: Any, info: Any) -> None:
        self._load.on_frame(camera, info.get("publication_sequence_number"))
        if not self.active:
            return
        now = now_of(self._node)
        try:
            pixels = read_picture(message, decoder)
        except InputError as error:
            self._pipeline.sync.cameras[camera].reject(str(error), now)
            self._node.get_logger().warning(f"camera {camera}: {error}", throttle_duration_sec=10)
            return
        if self._pipeline.on_picture(camera, pixels, time_ns(message.header.stamp), now):
            self._step()

    def _on_camera_info(self, camera: str, message: Any) -> None:
        rectified = "image_rect" in self._pipeline.config.cameras[camera].topic
        try:
            self._take(read_lens(camera, message, rectified))
        except InputError as error:
            self._refuse(error)

    def _on_joints(self, message: Any) -> None:
        self._pipeline.receive(read_joints(message), now_of(self._node))

    def _take(self, value: object) -> None:
        self._pipeline.receive(value, now_of(self._node))

    def _refuse(self, error: InputError) -> None:
        self._bad_messages, self._last_bad_message = self._bad_messages + 1, str(error)
        self._node.get_logger().warning(str(error), throttle_duration_sec=10)

    async def _inspect(self, request: Any, response: Any) -> Any:
        request_id = unique_name("request")
        self._answers[request_id] = answered = Future()
        asked = from_message(InspectionRequest, request, request_id=request_id)
        self._pipeline.inspect(asked, now_of(self._node))
        fields = to_fields(await answered)
        del fields["request_id"]
        return messages.fill(response, fields)

    def _step(self) -> None:
        now = now_of(self._node)
        for output in self._pipeline.tick(now):
            match output:
                case StopCalls():
                    self._own_calls.make_all(now.monotonic_s)
                    if stop := self._pipeline.responder.stops.for_devices:
                        self._device_calls.stop(stop, now.monotonic_s)
                case InspectionAnswer():
                    self._answers.pop(output.request_id).set_result(output)
                case Permit() if self.active:
                    self._publisher.publish(output)
                    self._motion_allowed.publish(Bool(data=output.allowed))
                case Verdict():
                    self._publisher.publish(output)
                case Correction():
                    self._sent.add(output)
                    self._publisher.publish(output)
                    self._log(output)
                case Stop():
                    self._publisher.publish(output)
                    self._log(output)
                    self._keep(output)
        self._node.setup_publisher.follow(self._pipeline.progress.protocol)
        for caller in self._callers:
            caller.poll(now.monotonic_s)
        stops = self._pipeline.responder.stops
        latch = stops.latch
        state = (latch.latest, stops.maintenance)
        if self._stored is None or state != (self._stored.stop, self._stored.maintenance):
            self._stored = StoredLatch(
                stop=latch.latest, released=tuple(latch.released), maintenance=stops.maintenance
            )
            self._store.save(self._stored)

    def _keep(self, stop: Stop) -> None:
        """A lifted stop has the system's time when it latched, as the journal keeps no other."""
        if not stop.released:
            self._latched_ns = self._latched_ns or time.time_ns()
            if stop.ids != self._kept_ids:
                self._kept_ids = stop.ids
                self._sent.add(stop)
        elif latched_ns := self._latched_ns:
            self._latched_ns = 0
            if self._pipeline.responder.arm.acts_on(stop):
                self._sent.add(lifted := replace(stop, stamp_ns=latched_ns))
                self._node.lifted.publish(lifted)

    def _log(self, output: Stop | Correction) -> None:
        logger = self._node.get_logger()
        if isinstance(output, Correction):
            logger.info(
                f"correcting {output.step_id}: {output.remedy.text or output.remedy.action}"
            )
        elif self._latched_ns or not output.released:
            at_rest = ", arm at rest" if output.confirmed else ""
            logger.warning(f"stop {output.stage}{at_rest} ({output.rule}): {output.reason}")

    def _diagnose(self) -> None:
        node, now = self._node, now_of(self._node)
        if self._feeds.follow_publishers():
            config = self._pipeline.config.model_copy(update={"cameras": self._feeds.cameras})
            relayed = self._feeds.relayed
            node.setup_publisher.configure(config, self._pipeline.progress.protocol, relayed)
            for name in relayed:
                node.get_logger().warning(f"camera {name} arrives only by UDP; restart its driver")
        faults = [trouble for caller in self._callers for trouble in caller.troubles()]
        faults += filter(None, [self._store.error])
        counts = {"bad_messages": self._bad_messages, "last_bad_message": self._last_bad_message}
        level = Level.ERROR if faults else Level.WARN if self._bad_messages else Level.OK
        message = "; ".join(faults) or self._last_bad_message or "ok"
        parts = assess_health(self._pipeline, self._type_hints(now.monotonic_s), now)
        if not self.active:
            parts = [replace(parts[0], level=max(parts[0].level, Level.WARN), message="inactive")]
        if parts[0].level is Level.WARN and parts[0].message != self._held_for:
            node.get_logger().warning(parts[0].message, throttle_duration_sec=5)
        self._held_for = parts[0].message
        shadow = next((part for part in parts if part.name == "shadow"), None)
        if shadow and shadow.values["alarms"] != self._shadow_alarms:
            self._shadow_alarms, cause = shadow.values["alarms"], shadow.values["last_cause"]
            node.get_logger().warning(f"shadow mode would have acted on {cause}; {shadow.message}")
        links, load = Health("links", level, message, counts), self._load.read()
        if load.level is Level.WARN:
            node.get_logger().warning(load.message, throttle_duration_sec=60)
        self._diagnostics.publish(diagnostics(node, [*parts, load, links]))

    def _type_hints(self, now_s: float) -> dict[str, str]:
        hints = {}
        for name, camera in self._pipeline.sync.cameras.items():
            if camera.trouble(now_s):
                topic = self._node.resolve_topic_name(camera.config.topic)
                types = {info.topic_type for info in self._node.get_publishers_info_by_topic(topic)}
                wanted = (
                    f"sensor_msgs/msg/{'Compressed' * self._feeds.cameras[name].compressed}Image"
                )
                if not types:
                    hints[name] = f"nothing publishes on {topic}"
                elif wanted not in types:
                    hints[name] = f"{topic} is {types.pop()}, not {wanted}; set transport to match"
        return hints
