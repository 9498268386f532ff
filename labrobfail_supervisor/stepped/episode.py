"""Runs one episode: the simulator, executor and supervisor pass messages in one process."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.clock import START_NS, Now
from labrobfail_supervisor.core.signals import InspectionRequest, Joints
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.executor import TICK_S, Executor
from labrobfail_supervisor.execution.policy.executor import PolicyExecutor
from labrobfail_supervisor.execution.policy.inference import Inference
from labrobfail_supervisor.execution.policy.interface import Policy, PolicyError
from labrobfail_supervisor.execution.stream import Trajectory
from labrobfail_supervisor.recordings.bag import Picture
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import RATE_HZ, Cameras
from labrobfail_supervisor.supervision.arm_monitor import StopCalls
from labrobfail_supervisor.supervision.pipeline import Pipeline

SETTLE_S = 0.5
AFTERMATH_S = 0.6
LONGEST_FALL_S = 2.0


@dataclass
class Episode:
    """Steps one episode. With no `pipeline` the gate is in shadow mode, or it would never open.

    `wire` sees every message, and gives back the one to deliver or None to lose it. Episodes
    that follow one another under one pipeline each need their own `name` and `start_s`.
    """

    bench: Bench
    pipeline: Pipeline | None = None
    cameras: Cameras | None = None
    wire: Callable[[object], object | None] = lambda message: message
    config: ExecutorConfig | None = None
    rate_hz: float = RATE_HZ
    name: str = "stepped"
    start_s: float = 0.0

    def __post_init__(self) -> None:
        usual = ExecutorConfig(mode="enforce" if self.pipeline else "shadow")
        self.executor_config = self.config or usual
        self.executor = Executor(self.name, self.executor_config, self.bench.setup.hooks())
        self._decoder = Decoder()
        self._ticks = self._ticks_without_physics = round(self.start_s / TICK_S)

    @property
    def now(self) -> Now:
        return Now(self._ticks * TICK_S, START_NS + round(self._ticks * TICK_S * 1e9))

    def tick(self) -> None:
        self._ticks += 1
        self.bench.run_until((self._ticks - self._ticks_without_physics) * TICK_S)
        self._exchange(self.rate_hz)

    def idle_tick(self, period_s: float, rate_hz: float) -> None:
        """Make a long tick with no physics, for a cell at rest. It must divide a frame period."""
        stride = round(period_s / TICK_S)
        skipped = stride - self._ticks % stride
        self._ticks += skipped
        self._ticks_without_physics += skipped
        self._exchange(rate_hz)

    def _exchange(self, rate_hz: float) -> None:
        now = self.now
        self.send(Joints(now.stamp_ns, self.bench.joint_positions))
        if self.cameras and self._ticks % round(1 / (rate_hz * TICK_S)) == 0:
            for name, pixels in self.cameras.shoot().items():
                self.send(Picture(name, now.stamp_ns, encode_jpeg(pixels)))
        for message in self.pipeline.tick(now) if self.pipeline else ():
            self.send(message)
        for output in self.executor.tick(now):
            self.send(output)

    @contextmanager
    def driven_by(self, policy: Policy | None) -> Iterator[None]:
        """Put a policy in the skills' place, if one is given.

        It has cameras of its own, so that it sees the same noise whoever else is watching.
        """
        with ExitStack() as stack:
            shoot: Callable[[], Mapping[str, Pixels]] = dict
            if policy and policy.views:
                cameras = Cameras(self.bench, views=policy.views, rng=self.bench.setup.policy_rng)
                shoot = stack.enter_context(closing(cameras)).shoot
            if policy:
                inference = Inference(policy, shoot)
                self.executor = PolicyExecutor(self.name, self.executor_config, inference)
            yield
        if isinstance(self.executor.refusal, PolicyError):
            raise self.executor.refusal

    def begin(self, rehearse: bool = True) -> None:
        """Let the bench settle and start the run, unless the arm has been stopped by then."""
        while self.now.monotonic_s < self.start_s + SETTLE_S:
            self.tick()
        if self.executor.gate.stop:
            return
        start = self.executor.start if rehearse else self.executor.start_rehearsed
        start(self.bench.protocol, self.now)

    def ticks(self, rehearse: bool = True) -> Iterator[Now]:
        """Run the protocol until it has ended or been stopped, and things have come to rest.

        Every wait in the executor has a deadline, so this ends.
        """
        self.begin(rehearse)
        executor, quiet_s = self.executor, 0.0
        while quiet_s < AFTERMATH_S:
            self.tick()
            yield self.now
            over = (executor.run is None or executor.gate.stop) and not executor.commander.stream
            quiet_s = quiet_s + TICK_S if over else 0.0
        for _ in range(round(LONGEST_FALL_S / TICK_S)):
            if not self.bench.unsettled:
                return
            self.tick()
            yield self.now

    def note_collision(self) -> None:
        """Count a collision stop as a knock: the wrist gives way below the simulator's limit."""
        stop = self.executor.gate.stop
        self.bench.knocked |= stop is not None and stop.rule == "collision"

    def send(self, message: object) -> None:
        now, message = self.now, self.wire(message)
        if isinstance(message, Trajectory):
            self.bench.command(message)
        elif isinstance(message, StopCalls):
            self.bench.halt()
        elif isinstance(message, Picture):
            if self.pipeline and message.camera in self.pipeline.config.cameras:
                pixels = self._decoder.compressed(message.jpeg)
                self.pipeline.on_picture(message.camera, pixels, message.stamp_ns, now)
        elif self.pipeline and isinstance(message, InspectionRequest):
            self.pipeline.inspect(message, now)
        else:
            self.executor.receive(message, now)
            if self.pipeline:
                self.pipeline.receive(message, now)
