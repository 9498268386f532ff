"""Strict parsing of the YAML and JSON documents that people write."""

import re
from collections.abc import Hashable, Mapping
from typing import Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from labrobfail_supervisor.core.errors import InputError, not_one_of


class Section(BaseModel):
    """A mapping with fixed keys. An unknown key is an error that lists the valid ones."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if data is None:
            return {}
        for key in data if isinstance(data, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(not_one_of("key", key, cls.model_fields))
        return data


class Document(Section):
    """A whole file, with the version of its format."""

    NEWEST_FORMAT: ClassVar[int] = 1
    format: int = 1

    @field_validator("format")
    @classmethod
    def _readable(cls, version: int) -> int:
        if not 1 <= version <= cls.NEWEST_FORMAT:
            raise ValueError(
                f"version {version} is not known; this release reads up to {cls.NEWEST_FORMAT}"
            )
        return version


SectionT = TypeVar("SectionT", bound=BaseModel)


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, which plain YAML loading resolves by dropping the first value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key '{key.value}' is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# YAML 1.1 reads `040` as octal 32, `1:30` as 90 and a step called `on` as true. Such words are
# left as text, which a numeric or boolean field then converts as a person would.
_Loader.yaml_implicit_resolvers = {
    first: [(tag, form) for tag, form in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
for _tag, _form in (
    ("bool", r"true|True|TRUE|false|False|FALSE"),
    ("int", r"[-+]?(0|[1-9][0-9]*)"),
    ("float", r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"),
):
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"^({_form})$"), None)


def parse(kind: type[SectionT], text: str, source: str) -> SectionT:
    """Read YAML or JSON `text`. `source` names it in errors."""
    try:
        # Text copied from a web page has no-break spaces, which YAML would take for letters.
        data = yaml.load(text.replace("\u00a0", " "), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{source} is not YAML: {error}") from error
    if not isinstance(data, dict):
        raise InputError(f"{source} must hold keys and values: {', '.join(kind.model_fields)}")
    return validate(kind, data, source)


def validate(kind: type[SectionT], data: Mapping[str, Any], source: str) -> SectionT:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        raise InputError(f"{source}: {describe_errors(error)}") from error


def describe_errors(error: ValidationError) -> str:
    # A list whose only item is wrong is also reported as too short, which misleads.
    details = [d for d in error.errors() if d["type"] != "too_short"] or error.errors()
    return "; ".join(map(describe_error, details))


def describe_error(detail: Mapping[str, Any]) -> str:
    where = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in detail["loc"]).lstrip(".")
    if detail["type"] == "value_error":
        problem = str(detail["ctx"]["error"])
    elif detail["type"] == "missing":
        problem = "is required"
    elif detail["input"] is None:
        problem = "has no value; give one, or leave the key out"
    else:
        problem = f"{detail['msg'][0].lower()}{detail['msg'][1:]}, not {detail['input']!r:.80}"
    return f"{where}: {problem}" if where else problem
