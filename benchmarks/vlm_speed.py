"""The time to a decision of the VLM's client, beside that of a plain one, on one real server.

labrobfail serve out/vlm -- --limit-mm-per-prompt '{"image": 96}'
.venv/bin/python benchmarks/vlm_speed.py data/test [EPISODES] [URL]

Each episode is played a keyframe at a time, and the two clients take turns at going first. The
plain one has the same words and the server's caches. It sends each view of each keyframe so far as
a picture. Its schema allows only the shortest reply, so that no long answer counts against it.
"""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx2
import numpy as np
from tables import table

from labrobfail_supervisor.cameras.buffer import Keyframe
from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.clock import START_NS
from labrobfail_supervisor.core.verdict import State
from labrobfail_supervisor.datagen.index import IndexEntry
from labrobfail_supervisor.datagen.store import read_data_set
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm.client import chat_request
from labrobfail_supervisor.detectors.vlm.detector import VlmConfig, local_url
from labrobfail_supervisor.detectors.vlm.prompt import describe_task
from labrobfail_supervisor.detectors.vlm.prompt_format import PromptFormat, format_among
from labrobfail_supervisor.detectors.vlm.prompt_images import Part, PromptImages
from labrobfail_supervisor.recordings.bag import camera_topic
from labrobfail_supervisor.recordings.bag_run import BagRun

SHORTEST_REPLY = {"const": {"failure": False}}
Decide = Callable[[Observation], float]
"""Gives the time on `perf_counter` at which it knew what to do."""


def fast_client(url: str) -> Decide:
    detector = VlmConfig(url=url, deadline_s=120).build()
    detector.connect()

    def decide(seen: Observation) -> float:
        known_s: list[float] = []
        verdict = detector.judge_streaming(seen, lambda stop: known_s.append(time.perf_counter()))
        if verdict.state is State.UNKNOWN:
            raise SystemExit(verdict.reason)
        return min([*known_s, time.perf_counter()])

    return decide


def plain_client(url: str) -> Decide:
    client = httpx2.Client(base_url=url, timeout=None)
    listing = client.get("models").json()["data"]
    names = [name for model in listing for name in (model["id"], *model.get("aliases", ()))]
    dialect, shown = format_among(names) or PromptFormat(), list[Part]()

    def decide(seen: Observation) -> float:
        shown.append(f"\n{seen.frames.index}")
        shown.extend(encode_jpeg(frame.pixels) for frame in seen.frames.frames.values())
        task = describe_task(PromptImages((), ()), seen.protocol, dialect)
        request = chat_request([task, *shown], "verdict", SHORTEST_REPLY)
        request |= {"model": names[0], "max_tokens": 320}
        client.post("chat/completions", json=request).raise_for_status()
        return time.perf_counter()

    return decide


def observations(folder: Path, entry: IndexEntry) -> Iterator[Observation]:
    run = BagRun(folder / entry.bag, {name: camera_topic(name) for name in CAMERAS})
    moments = {(m.stamp_ns - START_NS) / 1e9: m.frames for m in run if isinstance(m, FrameSet)}
    keyframes: list[Keyframe] = []
    for index, key in enumerate(entry.keyframes):
        frames = {
            view: Frame(picture.pixels, picture.stamp_ns, key.time_s)
            for view, picture in moments[min(moments, key=lambda s: abs(s - key.time_s))].items()
        }
        keyframes.append(Keyframe(FrameSet(index, frames)))
        yield Observation(keyframes[-1].frames, tuple(keyframes), protocol=entry.protocol)


def main(folder: str, episodes: str = "12", url: str = local_url()) -> None:
    times_s: dict[str, list[float]] = {"fast": [], "plain": []}
    # Twins begin with the same pictures, which the server would have cached.
    entries = [e for e in read_data_set(Path(folder))[1] if e.id < (e.twin or "~")]
    for entry in entries[: int(episodes)]:
        clients = [("fast", fast_client(url)), ("plain", plain_client(url))]
        for seen in observations(Path(folder), entry):
            clients.reverse()
            for name, decide in clients:
                began_s = time.perf_counter()
                times_s[name].append(decide(seen) - began_s)
    rows = (
        [name, len(each), *(f"{time_s:.2f} s" for time_s in np.percentile(each, [50, 90]))]
        for name, each in zip(("ours", "plain"), times_s.values(), strict=True)
    )
    table(["Client", "Keyframes", "Median", "90th percentile"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
