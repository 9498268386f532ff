"""`labrobfail replay`, heard as a supervisor would hear it."""

from itertools import groupby, pairwise

from bag_files import Row, compressed, write_bag
from builders import json_lines
from sensor_msgs.msg import CompressedImage, Image, JointState
from video_files import camera_folder, grey, number_of, write_video

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.core.signals import GateState, Mode, Motion
from labrobfail_supervisor.recordings.fields import read_picture, time_ns
from labrobfail_supervisor.ros.messages import Publishers


def listen(cell, topic):
    heard = []
    cell.node.create_subscription(Image, topic, heard.append, 200)
    return heard


def numbers(images):
    seen = (number_of(read_picture(image, Decoder())) for image in images)
    return [number for number, _ in groupby(seen)]


def test_every_camera_and_the_joints_play_on_without_a_gap(cell):
    camera_folder(cell.folder / "runs/1", 3, fps=1)
    camera_folder(cell.folder / "runs/2", 2, fps=4, first=3)
    fixed, wrist = listen(cell, "fixed/image_raw"), listen(cell, "wrist/image_raw")
    [sent] = json_lines(cell.command("replay", "runs", "--hold-s=1", "--json"))
    cell.spin(0.3)
    assert (numbers(fixed), numbers(wrist)) == ([*range(5)], [*range(20, 25)])
    assert sent["topics"]["wrist/image_raw"] >= 43
    stamps_ns = [time_ns(image.header.stamp) for image in fixed]
    assert max(after - before for before, after in pairwise(stamps_ns)) < 5e8
    assert all(before.data != after.data for before, after in pairwise(fixed))
    elbow = {time_ns(state.header.stamp): state.position[0] for state in cell.joints}
    assert [[elbow[stamp]] for stamp in stamps_ns] == [numbers([image]) for image in fixed]


def test_an_unreadable_run_is_named_and_the_others_still_play(cell):
    write_video(cell.folder / "runs/run_2.mp4", 2)
    (cell.folder / "runs/run_1.mp4").write_bytes(b"\0" * 100)
    heard = listen(cell, "camera/image_raw")
    result = cell.command("replay", "runs", "--hold-s=0.5")
    assert (result.returncode, numbers(heard)) == (2, [0, 1])
    assert "1 of 2 runs could not be played: runs/run_1.mp4" in result.stderr


def test_a_bags_topic_keeps_its_type_whatever_it_is_called(cell):
    write_bag(
        cell.folder / "bag", [Row("/eye/jpeg", compressed(grey(3)), n / 10) for n in range(3)]
    )
    heard = []
    cell.node.create_subscription(CompressedImage, "eye/jpeg", heard.append, 200)
    json_lines(cell.command("replay", "bag", "--hold-s=0.5", "--json"))
    assert numbers(heard) == [3]


def test_no_joint_states_are_sent_beside_an_arm(cell):
    camera_folder(cell.folder / "run", 2)
    cell.node.create_publisher(JointState, "joint_states", 1)
    heard = listen(cell, "wrist/image_raw")
    result = cell.command("replay", "run", "--camera=wrist", "--hold-s=0.5")
    assert (result.returncode, numbers(heard), cell.joints) == (0, [20, 21], [])
    assert "another node publishes joint_states" in result.stderr


def test_the_joints_stand_still_while_a_gate_stops_the_arm(cell):
    camera_folder(cell.folder / "run", 8, fps=2)
    wrist, outlet = listen(cell, "wrist/image_raw"), Publishers(cell.node, GateState)
    cell.node.create_timer(0.05, lambda: outlet.publish(GateState(0, Motion.STOPPED, Mode.ENFORCE)))
    json_lines(cell.command("replay", "run", "--hold-s=0.5", "--json"))
    assert numbers(wrist)[-1] == 27
    assert cell.joints[-1].position[0] < 6
