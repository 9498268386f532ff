"""What the campaign tells a bench to do, and what a bench does alike whatever its arm."""

import time
from collections import deque

from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.recordings.bag import Picture
from labrobfail_supervisor.recordings.fields import time_fields
from labrobfail_supervisor.ros.messages import fill

ORDERS, TRUE_JOINTS, TRUE_FRAMES, EVENTS = (
    f"bench/{name}" for name in ("orders", "true_joints", "true_frames", "events")
)
USUAL = {
    **{"episode": 0, "fault": "none", "cameras": {}, "joints": "", "clock_s": 0, "paused": False},
    **{"pendant": "", "readied_s": 0.0, "refuses": False},
}
DELIVERED = "delivered/correction"
DELAY_S = 0.8
LAST_STAMP_NS = (2**31 - 1) * 10**9


class FaultyCameras:
    """Publishes pictures with their cameras' troubles, and on `TRUE_FRAMES` each set's stamp."""

    def __init__(self, node, publishers):
        self._publishers, self._first, self._delayed = publishers, {}, deque()
        self._truth = node.create_publisher(Header, TRUE_FRAMES, 100)

    def note_capture(self, stamp_ns):
        self._truth.publish(fill(Header(), {"stamp": time_fields(stamp_ns)}))

    def publish(self, pictures, stamp_ns, troubles):
        for name, pixels in pictures.items():
            trouble = troubles.get(name)
            self._first[name] = self._first.get(name, pixels) if trouble else pixels
            picture = _spoilt(name, stamp_ns, pixels, self._first[name], trouble)
            due_s = time.monotonic() + DELAY_S * (trouble == "delay")
            self._delayed.extend([(due_s, picture)] * (trouble != "lose"))
        for entry in [each for each in self._delayed if each[0] <= time.monotonic()]:
            self._delayed.remove(entry)
            self._publishers[entry[1].camera].publish(fill(CompressedImage(), entry[1].fields))


def _spoilt(name, stamp_ns, pixels, last_good, trouble):
    shown = {"freeze": last_good, "blacken": pixels // 128}.get(trouble, pixels)
    jpeg = encode_jpeg(shown)
    if trouble == "huge_size":
        size_at = jpeg.index(b"\xff\xc0") + 5
        jpeg = jpeg[:size_at] + (32000).to_bytes(2) * 2 + jpeg[size_at + 4 :]
    return Picture(name, LAST_STAMP_NS if trouble == "huge_stamp" else stamp_ns, jpeg)
