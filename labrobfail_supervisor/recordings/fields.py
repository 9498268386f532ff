"""Core values as the fields of ROS messages, and back, for rclpy and for bags alike.

A value and its message use the same names, except that `stamp_ns` is `header.stamp` and any other
`x_ns` is a time called `x`.
"""

import dataclasses
from collections.abc import Hashable, Mapping
from enum import Enum
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
from pydantic import TypeAdapter, ValidationError

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.geometry import Lens
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import (
    Correction,
    CorrectionResult,
    GateState,
    Joints,
    OperatorAction,
    Permit,
    StepEvent,
    Stop,
)
from labrobfail_supervisor.core.verdict import Remedy, Verdict
from labrobfail_supervisor.documents.schema import describe_errors

T = TypeVar("T")
Fields = dict[str, Any]

TOPICS: dict[type, tuple[str, str]] = {
    StepEvent: ("supervisor/step", "Step"),
    CorrectionResult: ("supervisor/correction_result", "CorrectionResult"),
    GateState: ("supervisor/gate_state", "GateState"),
    Verdict: ("supervisor/verdict", "Verdict"),
    Correction: ("supervisor/correction", "Correction"),
    Stop: ("supervisor/stop", "Stop"),
    Permit: ("supervisor/permit", "Permit"),
    OperatorAction: ("supervisor/operator_action", "OperatorAction"),
}
"""For each value, its topic and the name of its message in this package."""

_VECTORS = ("translation_m", "rotation_rad")
# A message cannot be null, so an absent one is told by an empty key field.
_NESTED: dict[str, tuple[type, str]] = {"remedy": (Remedy, "action"), "stop": (Stop, "stop_id")}


def time_fields(stamp_ns: int) -> Fields:
    return {"sec": stamp_ns // 10**9, "nanosec": stamp_ns % 10**9}


def time_ns(time: Any) -> int:
    return int(time.sec) * 10**9 + int(time.nanosec)


def joint_fields(joints: Joints) -> Fields:
    header = {"stamp": time_fields(joints.stamp_ns)}
    return {"header": header, "name": [*joints.positions], "position": [*joints.positions.values()]}


def read_joints(message: Any, waited_ns: int = 0) -> Joints:
    positions = dict(zip(message.name, map(float, message.position), strict=False))
    return Joints(time_ns(message.header.stamp), positions, waited_ns)


def read_picture(message: Any, decoder: Decoder) -> Pixels:
    data = memoryview(message.data)
    if hasattr(message, "format"):
        return decoder.compressed(data, message.format)
    size = message.width, message.height, message.step
    return decoder.raw(data, message.encoding, *size, bool(message.is_bigendian))


def to_fields(value: Any) -> Fields:
    fields: Fields = {}
    for name, item in vars(value).items():
        if name == "stamp_ns":
            fields["header"] = {"stamp": time_fields(item)}
        elif name.endswith("_ns"):
            fields[name.removesuffix("_ns")] = time_fields(item)
        elif name in _VECTORS:
            fields[name] = dict(zip("xyz", item, strict=True))
        elif isinstance(item, Mapping):
            fields[name] = [{"key": key, "value": text} for key, text in item.items()]
        elif item is not None:
            fields[name] = (
                [_plain(part) for part in item] if isinstance(item, tuple) else _plain(item)
            )
    return fields


def from_message(kind: type[T], message: Any, **given: Any) -> T:
    """Convert a message to a value. Raises InputError, naming the field, for a bad one."""
    try:
        value: T = _adapter(cast(Hashable, kind)).validate_python(
            {**_read(kind, message, given), **given}
        )
    except ValidationError as error:
        raise InputError(f"bad {kind.__name__} message: {describe_errors(error)}") from error
    return value


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _plain(item: Any) -> Any:
    if dataclasses.is_dataclass(item):
        return to_fields(item)
    return item.value if isinstance(item, Enum) else item


def _read(kind: Any, message: Any, given: Mapping[str, Any]) -> Fields:
    fields: Fields = {}
    for field in dataclasses.fields(kind):
        name = field.name
        if name in given or not field.init:
            continue
        if name.endswith("_ns"):
            time = message.header.stamp if name == "stamp_ns" else getattr(message, name[:-3])
            fields[name] = time_ns(time)
            continue
        item = getattr(message, name)
        if name in _NESTED:
            nested, key = _NESTED[name]
            fields[name] = _read(nested, item, {}) if getattr(item, key) else None
        elif name in _VECTORS:
            fields[name] = (item.x, item.y, item.z)
        elif name == "extra":
            fields[name] = {pair.key: pair.value for pair in item}
        elif name == "verdicts":
            fields[name] = [_read(Verdict, verdict, {}) for verdict in item]
        elif not isinstance(item, str):
            fields[name] = item if isinstance(item, int | float) else list(item)
        elif item or field.default is dataclasses.MISSING:
            fields[name] = item
    return fields


def verdict_json(verdict: Verdict) -> Fields:
    """Return a verdict as the commands print it."""
    return {
        "state": verdict.state,
        "score": round(verdict.score, 4),
        "onset_frame": verdict.onset_frame if verdict.onset_frame >= 0 else None,
        "severity": verdict.severity,
        "category": verdict.category,
        "type": verdict.failure_type,
        "correction": dataclasses.asdict(verdict.remedy) if verdict.remedy else None,
        "reason": verdict.reason,
        "detector": verdict.detector,
        "step": verdict.step_id or None,
        "region": verdict.region or None,
    }


def read_lens(camera: str, message: Any, rectified: bool) -> Lens | None:
    """Read a `CameraInfo`. That of a camera that has not been calibrated gives None."""
    matrix = np.reshape(message.p, (3, 4))[:, :3] if rectified else np.reshape(message.k, (3, 3))
    if not matrix[0, 0]:
        return None
    size, matrix = (message.width, message.height), matrix.astype(float)
    if message.roi.width and message.roi.height:
        size = message.roi.width, message.roi.height
        matrix[:2, 2] -= message.roi.x_offset, message.roi.y_offset
    distortion = () if rectified else tuple(map(float, message.d))
    fisheye = bool(distortion) and message.distortion_model == "equidistant"
    usable = np.isfinite([*matrix.flat, *distortion]).all() and matrix.diagonal()[:2].min() > 0
    lengths = (4,) if fisheye else (0, 4, 5, 8, 12, 14)
    if not (usable and 0 < min(size) <= max(size) <= 8192 and len(distortion) in lengths):
        raise InputError(f"the CameraInfo of {camera} is no calibration that can be used")
    return Lens(camera, size, tuple(matrix.ravel().tolist()), distortion, fisheye)
