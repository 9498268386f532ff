"""The part of rclpy that the gates use, in one process and on a stepped clock.

The nodes and the messages are the real ones. Whatever is sent arrives at the next step.
"""

from collections import defaultdict, deque
from concurrent.futures import Future
from inspect import signature
from types import SimpleNamespace
from unittest.mock import MagicMock

from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.time import Time

STEP_S = 0.002


def _qos(qos):
    qos = QoSProfile(depth=qos) if isinstance(qos, int) else qos
    return qos.depth, qos.durability is DurabilityPolicy.TRANSIENT_LOCAL


class Graph:
    """A service whose name begins with one of `hung` takes no requests, which wait for it.

    The timers and subscriptions of a node that is `frozen` wait too. While the graph is `parted`,
    every subscription does.
    """

    def __init__(self, monkeypatch):
        self.now_s, self.hung, self._steps = 1.0, (), 0
        self.frozen, self.parted = None, False
        self.timers, self.requests, self.services = [], [], {}
        self.publishers, self.subscriptions = defaultdict(list), defaultdict(list)
        clock = SimpleNamespace(monotonic=lambda: self.now_s, time_ns=self.time_ns)
        for module in ("runtime", "executor_node", "gate_wiring"):
            monkeypatch.setattr(f"labrobfail_supervisor.ros.{module}.time", clock)

    def time_ns(self):
        return round(self.now_s * 1e9)

    def node(self, kind=None, **parameters):
        """Make one of the product's nodes, or a bare one."""
        bases = (kind, SteppedNode) if kind else (SteppedNode,)
        return type("Node", bases, {"graph": self, "given": parameters})()

    def remove(self, node):
        self.timers = [each for each in self.timers if each.node is not node]
        self.services = {k: each for k, each in self.services.items() if each.node is not node}
        for entities in (*self.publishers.values(), *self.subscriptions.values()):
            entities[:] = [each for each in entities if each.node is not node]

    def run(self, seconds, until=lambda: False):
        """Give True if `until` ended it."""
        for _ in range(round(seconds / STEP_S)):
            self._step()
            if until():
                return True
        return False

    def _step(self):
        self._steps += 1
        self.now_s = 1.0 + self._steps * STEP_S
        requests, self.requests = self.requests, []
        for name, request, future in requests:
            if name.startswith(self.hung):
                self.requests.append((name, request, future))
            elif service := self.services.get(name):
                future.set_result(service.answer(request, service.kind.Response()))
        for each in [each for topic in self.subscriptions.values() for each in topic if each.queue]:
            if self.parted or each.node is self.frozen:
                continue
            while each.queue and (each.group is None or each.group.can_execute(each)):
                each.take(*each.queue.popleft())
        for timer in list(self.timers):
            if self._steps % timer.steps == 0 and timer.node is not self.frozen:
                timer.callback()


class SteppedNode(Node):
    skew_s = 0.0

    def __init__(self, name="node", **options):
        self._name, self._logger = name, MagicMock()

    @property
    def executor(self):
        return SimpleNamespace(spin_once=lambda timeout_sec: self.graph.run(STEP_S))

    def get_name(self):
        return self._name

    def get_fully_qualified_name(self):
        return f"/{self._name}"

    def get_namespace(self):
        return "/"

    def get_clock(self):
        stamp_ns = round((self.graph.now_s + self.skew_s) * 1e9)
        return SimpleNamespace(now=lambda: Time(nanoseconds=stamp_ns))

    def get_parameters_by_prefix(self, prefix):
        return {name: Parameter(name, value=value) for name, value in self.given.items()}

    def has_parameter(self, name):
        return True

    def count_publishers(self, topic):
        return len(self.graph.publishers[topic])

    def create_timer(self, period_s, callback, clock=None):
        steps = max(round(period_s / STEP_S), 1)
        self.graph.timers.append(SimpleNamespace(node=self, steps=steps, callback=callback))

    def create_publisher(self, kind, topic, qos):
        subscriptions, kept = self.graph.subscriptions[topic], deque(maxlen=_qos(qos)[1])

        def publish(message):
            message = deserialize_message(message, kind) if isinstance(message, bytes) else message
            for queue in (kept, *(each.queue for each in subscriptions)):
                queue.append((message, {"received_timestamp": self.graph.time_ns()}))

        publisher = SimpleNamespace(node=self, msg_type=kind, kept=kept, publish=publish)
        publisher.get_subscription_count = lambda: len(subscriptions)
        self.graph.publishers[topic].append(publisher)
        return publisher

    def create_subscription(self, kind, topic, callback, qos, callback_group=None):
        depth, latched = _qos(qos)
        kept = (one for each in self.graph.publishers[topic] if latched for one in each.kept)
        wants_info = len(signature(callback).parameters) > 1
        take = callback if wants_info else lambda message, info: callback(message)
        self.graph.subscriptions[topic].append(
            SimpleNamespace(node=self, queue=deque(kept, depth), take=take, group=callback_group)
        )

    def create_service(self, kind, name, callback, callback_group=None):
        self.graph.services[name] = SimpleNamespace(node=self, kind=kind, answer=callback)

    def create_client(self, kind, name):
        def call_async(request):
            self.graph.requests.append((name, request, future := Future()))
            return future

        return SimpleNamespace(
            call_async=call_async,
            service_is_ready=lambda: name in self.graph.services,
            remove_pending_request=lambda future: None,
        )
