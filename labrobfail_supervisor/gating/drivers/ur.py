"""Universal Robots: a hold pauses the robot's program through the dashboard."""

import math
from collections.abc import Mapping
from contextlib import suppress

from labrobfail_supervisor.gating.drivers.driver import Driver, Memory
from labrobfail_supervisor.gating.drivers.link import (
    DriverError,
    DriverLink,
    Procedure,
    UnansweredError,
    ask,
    sleep,
)
from labrobfail_supervisor.gating.drivers.ros2_control import (
    OTHER_NAMES,
    STREAM_GAP_S,
    TRAJECTORY_TYPE,
    Controllers,
)

STATE_WITHIN_S = 0.3
STOPPER_S = 0.5
_NORMAL_AND_REDUCED = (1, 2)


class UniversalRobot(Driver):
    """Holds a UR arm by pausing its program.

    `play` starts a stopped program from its top, so it is sent only to end this hold's pause. Where
    a pause does not hold the arm, as in headless mode or local control, the controller is
    deactivated. It is activated only while the program runs, as it keeps the pose that it finds.
    """

    def __init__(self, link: DriverLink, names: Mapping[str, str], memory: Memory) -> None:
        super().__init__(link, names, memory)
        self._controllers = controllers = Controllers(link, names, memory)
        dashboard, package = names["dashboard"], "ur_dashboard_msgs/srv"
        self._state = link.service(f"{dashboard}/program_state", f"{package}/GetProgramState")
        self._safety = link.service(f"{dashboard}/get_safety_mode", f"{package}/GetSafetyMode")
        self._pause, self._play, self._resume = (
            link.service(f"{dashboard}/{name}", "std_srvs/srv/Trigger")
            for name in ("pause", "play", "resume")
        )
        running = controllers.topic("io_and_status_controller", "robot_program_running")
        self._running = link.feed(running, "std_msgs/msg/Bool", latched=True)
        named = controllers.loaded_name
        self._streamed = {
            name: link.feed(controllers.topic(name, "joint_trajectory"), TRAJECTORY_TYPE)
            for name in (named, OTHER_NAMES.get(named, named))
        }
        # Not stored: while no gate ran, a person may have played and paused the program.
        self._paused = self._pause_refused = self._left_paused = False

    def hold(self) -> Procedure[None]:
        state = yield from self._program_state()
        if state == "PLAYING" and not self._pause_refused:
            self._paused = False
            try:
                yield from ask(self._link, self._pause)
                self._paused, state = True, "PAUSED"
            except UnansweredError:
                raise
            except DriverError:
                self._pause_refused = True
        elif self._paused:
            yield from self._check_pause_is_ours(state)
        if state != "PAUSED" or not (yield from self._controllers_wait()):
            yield from self._controllers.hold()

    def stop(self) -> Procedure[None]:
        self._paused = False
        return self._controllers.stop()

    def release(self) -> Procedure[None]:
        self._pause_refused = False
        if self._paused:
            state = (yield from ask(self._link, self._state)).state.state
            yield from self._check_pause_is_ours(state)
        if self._program_runs:
            yield from self._controllers.release()
        self._left_paused = not self._paused
        if self._paused:
            # Only PolyScope X has `resume`.
            yield from ask(self._link, self._resume if self._resume.reachable else self._play)
            self._paused = False

    def watch(self) -> Procedure[str]:
        if self._memory.deactivated and self._program_runs:
            # controller_stopper activates all of its own or none, so it goes first.
            yield from sleep(self._link, STOPPER_S)
            if self._program_runs:
                yield from self._controllers.release()
        warning = yield from self._controllers.watch()
        if not self._program_runs:
            return "the robot's program is not running; a person starts it"
        if self._left_paused and (yield from self._program_state()) == "PAUSED":
            return "the robot's program is paused, and not by this gate; a person plays it"
        self._left_paused = False
        return warning

    @property
    def _program_runs(self) -> bool:
        running = self._running.latest(math.inf)
        return bool(running and running.data)

    def _program_state(self) -> Procedure[str]:
        """Give nothing if the dashboard is absent or busy: a hold cannot wait for it."""
        with suppress(DriverError):
            if self._state.reachable:
                answer = yield from ask(self._link, self._state, within_s=STATE_WITHIN_S)
                return str(answer.state.state)
        return ""

    def _check_pause_is_ours(self, state: str) -> Procedure[None]:
        """A protective stop or an e-stop also leaves the program paused, and for a person."""
        if state != "PAUSED":
            self._paused &= not state
            return
        # Early versions of PolyScope X cannot say.
        with suppress(DriverError):
            answer = yield from ask(self._link, self._safety, within_s=STATE_WITHIN_S)
            self._paused &= answer.safety_mode.mode in _NORMAL_AND_REDUCED

    def _controllers_wait(self) -> Procedure[bool]:
        """Whether the commands stand still in a pause. If not, the arm would leap at its end."""
        active = yield from self._controllers.commanding()
        return all(
            any("speed_scaling" in name for name in each.required_state_interfaces)
            and each.name in self._streamed
            and not self._streamed[each.name].latest(STREAM_GAP_S)
            for each in active
        )
