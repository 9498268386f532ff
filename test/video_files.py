"""Small videos whose frames can be told apart by their grey level."""

import av
import numpy as np

from labrobfail_supervisor.cameras.frames import FrameSet

STEP = 5


def grey(number):
    return np.full((32, 48, 3), 10 + STEP * (number % 48), np.uint8)


def number_of(pixels):
    return round((float(pixels[16:, 16:].mean()) - 10) / STEP)


def write_video(path, frames=8, fps=4, first=0, draw=grey):
    """With a keyframe only now and then, so that a seek lands before its target."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", fps, {"g": "7", "sc_threshold": "0", "crf": "5"})
        stream.height, stream.width = draw(0).shape[:2]
        for number in range(first, first + frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(draw(number), format="rgb24")))
        container.mux(stream.encode())
    return path


def camera_folder(folder, frames=8, fps=4, first=0):
    """Two cameras, of which `wrist` counts from 20 higher, and a joint that counts the frames."""
    write_video(folder / "fixed.mp4", frames, fps, first)
    write_video(folder / "wrist.mp4", frames, fps, first + 20)
    rows = "".join(f"{number / fps},{first + number}\n" for number in range(frames))
    (folder / "joints.csv").write_text("time_s,elbow\n" + rows)
    return folder


def shown(messages, view):
    return [number_of(each.frames[view].pixels) for each in messages if isinstance(each, FrameSet)]
