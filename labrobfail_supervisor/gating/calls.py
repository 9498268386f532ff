"""The calls by which an arm, a heater or a pump is held, stopped and released."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from labrobfail_supervisor.documents.schema import Section


class Call(Section):
    """A service to call or a topic to publish on. `config/guard.yaml` explains each key."""

    service: str = ""
    topic: str = ""
    type: str
    payload: dict[str, Any] = {}
    expect: dict[str, Any] = {}
    latched: bool = False
    optional: bool = False

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if bool(self.service) == bool(self.topic):
            raise ValueError("give either 'service' or 'topic'")
        return self

    @property
    def name(self) -> str:
        return self.service or self.topic


class HoldOrStopCall(Call):
    """A call that holds or stops a device."""

    repeat_s: float = Field(default=0.5, ge=0)


class Release(Call):
    after: Literal["hold", "stop", "either"] = "either"
    afresh: bool = False


class Device(Section):
    """A device's calls. They are added to those of the `preset`, with `names` filled in."""

    preset: str = ""
    names: dict[str, Annotated[str, Field(pattern=r"^[\w/]+$")]] = {}
    hold: tuple[HoldOrStopCall, ...] = ()
    stop: tuple[HoldOrStopCall, ...] = ()
    release: tuple[Release, ...] = ()

    @property
    def on_stop(self) -> tuple[HoldOrStopCall, ...]:
        return self.stop or self.hold
