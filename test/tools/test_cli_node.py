import signal

import pytest
from std_msgs.msg import Int8

from labrobfail_supervisor.tools.cli_node import CliNode


def test_ctrl_c_amid_the_reading_of_a_message_stays_ctrl_c(cell, monkeypatch):
    def interrupted(message):
        signal.raise_signal(signal.SIGINT)
        build(message)

    cell.executor.remove_node(cell.node)
    cli, message, build, received = CliNode(cell.node), Int8(data=7), Int8.__init__, []
    publisher = cell.node.create_publisher(Int8, "number", 1)
    cell.node.create_subscription(Int8, "number", received.append, 1)
    cell.node.create_timer(0.05, lambda: publisher.publish(message))
    monkeypatch.setattr(Int8, "__init__", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            cli.wait(lambda: False, 60)
    finally:
        signal.signal(signal.SIGINT, before)
    assert received == [message]
