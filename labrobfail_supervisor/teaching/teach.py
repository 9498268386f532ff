"""Making a `taught` model from good runs."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from labrobfail_supervisor.core.camera import is_covered
from labrobfail_supervisor.core.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.frames import Pixels
from labrobfail_supervisor.detectors.taught.comparison import HEIGHT, WIDTH, Album, thumbnail
from labrobfail_supervisor.detectors.taught.model import Card
from labrobfail_supervisor.recordings.footage import read_footage

MOST_PICTURES_A_RUN = 128
MARGIN = 1.25
LONE_BEYOND = 4.0
LEAST_THRESHOLD = 0.02


def teach(runs: Iterable[Path], false_alarm_rate: float) -> tuple[Card, Album]:
    if not 1e-9 <= false_alarm_rate < 1:
        raise InputError(f"the false-alarm rate must lie between 0 and 1, not {false_alarm_rate}")
    sampled = [_sample(run) for run in runs]
    album = Album(np.array([small for run in sampled for small in run]))
    run_of = np.repeat(np.arange(len(sampled)), [len(run) for run in sampled])
    rng = np.random.default_rng(0)
    drifts = [album.compare(_drifted(small, rng)).distance for small in album.thumbnails]
    drift = float(np.quantile(drifts, 0.9))
    by_run = _left_out(album, run_of, drift)
    pictures = np.arange(len(run_of))
    by_picture = _left_out(album, pictures, drift) if len(pictures) > len(sampled) else by_run

    # Good pictures taken seconds apart are more alike than tomorrow's will be, so the limit is
    # never below what ordinary drift causes, and has a margin.
    limit = max(_bound(by_run, false_alarm_rate), _bound(by_picture, false_alarm_rate), drift)
    runs_needed = math.ceil(1 / false_alarm_rate) - 1
    card = Card(
        threshold=max(MARGIN * limit, LEAST_THRESHOLD),
        false_alarm_rate=false_alarm_rate,
        calibrated=len(by_run) == len(sampled) >= runs_needed,
        runs=len(sampled),
        runs_needed=runs_needed,
        lone_runs=len(sampled) - len(by_run),
        pictures=len(pictures),
    )
    return card, album


def _sample(run: Path) -> list[Pixels]:
    """Evenly spaced thumbnails, in bounded memory however long the run is."""
    kept: list[Pixels] = []
    stride = 1
    usable = (frame.pixels for frame in read_footage(run) if not is_covered(frame.pixels))
    for index, pixels in enumerate(usable):
        if index % stride == 0:
            kept.append(thumbnail(pixels))
        if len(kept) > MOST_PICTURES_A_RUN:
            kept, stride = kept[::2], stride * 2
    if not kept:
        raise InputError(f"{run} shows nothing: the camera was covered or dark")
    return kept


def _left_out(album: Album, group_of: np.ndarray, drift: float) -> list[float]:
    """Each group's worst distance from all the others.

    The only view of a station or of a set-up has none: it would set a limit that nothing exceeds.
    """
    distances = []
    for group in np.unique(group_of) if len(set(group_of)) > 1 else ():
        members = album.thumbnails[group_of == group]
        found = [album.compare(small, group_of != group) for small in members]
        if all(difference.same_scene for difference in found):
            distances.append(max(difference.distance for difference in found))
    usual = max(float(np.quantile(distances, 0.75, method="lower")), drift) if distances else 0.0
    return [distance for distance in distances if distance <= LONE_BEYOND * usual]


def _bound(distances: Sequence[float], rate: float) -> float:
    """What a further good run exceeds at no more than `rate`; the largest if there are too few."""
    rank = math.ceil((len(distances) + 1) * (1 - rate))
    return sorted(distances)[min(rank, len(distances)) - 1] if distances else 0.0


def _drifted(small: Pixels, rng: np.random.Generator) -> Pixels:
    warp = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), rng.uniform(-1, 1), 1.0)
    warp[:, 2] = warp[:, 2] + rng.uniform(-2, 2, 2)
    moved = cv2.warpAffine(small, warp, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)
    lit = np.asarray(cv2.convertScaleAbs(moved, alpha=rng.uniform(0.8, 1.2)), np.uint8)
    return Decoder().compressed(encode_jpeg(lit))
