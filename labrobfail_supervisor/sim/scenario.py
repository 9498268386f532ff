"""A scenario is a protocol file: a built-in one by name, or anyone's by path."""

from pathlib import Path

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.protocol.steps import Protocol

BUILT_IN = {
    path.stem: path for path in sorted(Path(__file__).with_name("scenarios").glob("*.yaml"))
}


def scenario_path(name: str) -> Path:
    path = BUILT_IN.get(name, Path(name).expanduser())
    if not path.is_file():
        complaint, _, _ = not_one_of("scenario", name, BUILT_IN).partition("; valid choices")
        raise InputError(f"{complaint}; give one from `labrobfail scenarios`, or a file's path")
    return path.resolve()


def load_scenario(name: str) -> Protocol:
    protocol = read_document(Protocol, scenario_path(name))
    for labware, item in protocol.labware.items():
        if item.position_m is None and not item.at:
            raise InputError(f"{name}: labware '{labware}' needs a position_m to be simulated")
    return protocol
