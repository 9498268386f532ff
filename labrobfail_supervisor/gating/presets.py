"""The calls of known drivers, kept as files in `config/presets`."""

from collections.abc import Mapping
from pathlib import Path
from string import Template

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.documents.schema import parse
from labrobfail_supervisor.files import read_text, share_directory
from labrobfail_supervisor.gating.calls import Device


def preset_files() -> dict[str, Path]:
    folder = share_directory() / "config" / "presets"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def with_presets(devices: Mapping[str, Device]) -> dict[str, Device]:
    """Return the devices with their presets' calls and names filled in."""
    return {name: _expand_preset(f"devices.{name}", device) for name, device in devices.items()}


def _expand_preset(where: str, device: Device) -> Device:
    preset, files = Device(), preset_files()
    if wanted := device.preset.strip().lower():
        if wanted not in files:
            raise InputError(f"{where}: {not_one_of('preset', device.preset, files)}")
        text = read_text(files[wanted])
        defaults = parse(Device, text, wanted).names
        preset = parse(Device, Template(text).safe_substitute(defaults | device.names), wanted)
    for name in device.names.keys() - preset.names.keys():
        raise InputError(f"{where}.names: {not_one_of('name', name, preset.names)}")
    whole = Device(
        preset=wanted,
        names=preset.names | device.names,
        hold=preset.hold + device.hold,
        stop=(preset.on_stop + device.on_stop) if preset.stop or device.stop else (),
        release=preset.release + device.release,
    )
    if not (wanted or whole.on_stop):
        raise InputError(f"{where}: give a preset, or calls under 'hold' or 'stop'")
    return whole
