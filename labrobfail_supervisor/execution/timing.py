"""Computes how long a motion takes. It is apart so that `reflex` need not import splines."""

import numpy as np

from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.pose import Array

INSTANT_S = 0.01
ACCELERATION_M_S2 = 2.0
"""At full speed. Without a limit, a short move would slosh what it carries."""
_PEAK_OVER_MEAN_SPEED = 1.875


def least_duration_s(distance: float, peak_speed: float) -> float:
    return _PEAK_OVER_MEAN_SPEED * distance / peak_speed


def gentlest_duration_s(distance: float, peak_acceleration: float) -> float:
    return float(np.sqrt(10 / np.sqrt(3) * distance / peak_acceleration))


def reach_duration_s(
    distance_m: float, joint_travel_rad: float, speed: float, config: ExecutorConfig
) -> float:
    return max(
        least_duration_s(distance_m, speed * config.speed_m_s),
        least_duration_s(joint_travel_rad, speed * config.joint_speed_rad_s),
        gentlest_duration_s(distance_m, speed * ACCELERATION_M_S2),
        INSTANT_S,
    )


def minimum_jerk(share: Array) -> Array:
    """Return how much of the way is done at each share of the time."""
    return share**3 * (10 - 15 * share + 6 * share**2)
