"""A drawn arm that carries a block to a tray, filmed by a fixed camera."""

from contextlib import closing

import cv2
import numpy as np

from labrobfail_supervisor.recordings.footage import VideoWriter

RATE_HZ, FRAMES = 5, 50
GRASP, RELEASE = 0.3, 0.75


def hand_at(share, block_x):
    shares = (0, 0.15, GRASP, 0.45, 0.6, RELEASE, 0.9, 1)
    xs = (40, block_x, block_x, block_x, 240, 240, 240, 285)
    ys = (30, 60, 165, 70, 70, 165, 70, 30)
    return round(np.interp(share, shares, xs)), round(np.interp(share, shares, ys))


def scene(share, seed, carries=True):
    """The bench at that share of the task. The seed moves the block and changes the light."""
    rng = np.random.default_rng(seed)
    block_x, light = int(rng.integers(85, 105)), rng.uniform(0.9, 1.1)
    image = cv2.resize(np.random.default_rng(0).uniform(120, 190, (6, 8, 3)), (320, 240))
    for x in range(10, 320, 30):
        for y in range(10, 240, 30):
            cv2.circle(image, (x, y), 3, (50, 50, 50), -1)
    cv2.rectangle(image, (205, 200), (275, 215), (235, 235, 235), -1)
    x, y = hand_at(share, block_x)
    left, top = hand_at(np.clip(share, GRASP, RELEASE) if carries else GRASP, block_x)
    cv2.rectangle(image, (left - 18, top), (left + 18, top + 36), (210, 40, 40), -1)
    cv2.rectangle(image, (x - 9, 0), (x + 9, y - 12), (235, 150, 30), -1)
    gap = 20 if GRASP <= share <= RELEASE else 32
    hand = np.array([(-gap, 20), (-gap, -10), (gap, -10), (gap, 20)]) + np.array((x, y))
    cv2.polylines(image, [hand], False, (20, 20, 20), 7)
    noise = np.random.default_rng([seed, round(share * 1e4)]).normal(0, 2, image.shape)
    return (image * light + noise).clip(0, 255).astype("u1")


def shares_of(seed):
    """A good run, at a speed of its own, with a second of rest at either end."""
    count = round(FRAMES * np.random.default_rng([seed, 1]).uniform(0.85, 1.15))
    return [0.0] * RATE_HZ + np.linspace(0, 1, count).tolist() + [1.0] * RATE_HZ


def with_person(pixels, left=120):
    covered = cv2.ellipse(pixels.copy(), (left + 45, 170), (45, 80), 0, 0, 360, (40, 70, 170), -1)
    return cv2.circle(covered, (left + 45, 70), 28, (225, 175, 150), -1)


def film(path, pictures):
    with closing(VideoWriter(path, RATE_HZ)) as video:
        for pixels in pictures:
            video.add(pixels)
    return path


def film_run(folder, seed):
    """As a folder with the camera's video and the joint states."""
    shares = shares_of(seed)
    film(folder / "front.mp4", (scene(share, seed) for share in shares))
    rows = (",".join(map(str, joints_at(share).values())) for share in shares)
    (folder / "joints.csv").write_text("\n".join([",".join(joints_at(0)), *rows]))
    return folder


def joints_at(share):
    x, y = hand_at(share, 95)
    return {"slide": x / 100, "lift": y / 100, "gripper": 0.6 * (GRASP <= share <= RELEASE)}


def spill(pixels):
    return cv2.circle(pixels.copy(), (168, 216), 5, (150, 40, 170), -1)


# One good run that no model is taught from.
SEED = 50
SHARES = shares_of(SEED)
HALF = len(SHARES) // 2


def played(shares, **options):
    return [scene(share, SEED, **options) for share in shares]
