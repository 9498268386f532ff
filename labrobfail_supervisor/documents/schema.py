"""The base classes of strict documents, and error messages that name the key and the line."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from labrobfail_supervisor.core.errors import InputError, LocatedError, Place, not_one_of
from labrobfail_supervisor.documents.spelling import Misspelt, folded, respelt
from labrobfail_supervisor.documents.yaml_tree import Tree, read_tree

LARGEST_DOCUMENT_BYTES = 8_000_000
MOST_MISTAKES_NAMED = 5
_AS_TYPED = {"as_typed": True}
"""The validation context for what a person has typed. What a program makes is not respelt."""
_SHAPES = {
    "tuple_type": "a list, in [ ] or with a - before each item",
    "dict_type": "keys and values, with a space after each colon",
    "model_type": "keys and values, with a space after each colon",
}


def _a_namespace(text: str) -> str:
    if not re.fullmatch(r"/?([A-Za-z_][A-Za-z0-9_]*(/|$))*", text):
        raise ValueError(
            f"'{text:.80}' is no ROS namespace; use letters, digits and _, as in hood_2"
        )
    return text


Namespace = Annotated[str, AfterValidator(_a_namespace)]


class Section(BaseModel):
    """A mapping with fixed keys. An unknown key is an error that lists the valid ones."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any, info: ValidationInfo) -> Any:
        if data is None:
            return {}
        if info.context is _AS_TYPED and isinstance(data, dict):
            data = respelt(data, cls)
        for key in data if isinstance(data, Mapping) else ():
            if key not in cls.model_fields and (problem := cls.refusal_of(key)):
                if data[key] is None and str(key)[:1].isdigit():
                    problem = f"'{key!s:.80}' stands alone; write a decimal point, not a comma"
                raise LocatedError(problem, str(key))
        return data

    @classmethod
    def refusal_of(cls, key: object) -> str:
        """Return what is wrong with a key that is no field, or nothing if it is allowed."""
        return not_one_of("key", key, cls.model_fields)


class Document(Section):
    """A whole file, with the version of its format."""

    NEWEST_FORMAT: ClassVar[int] = 1
    LARGEST_BYTES: ClassVar[int] = LARGEST_DOCUMENT_BYTES
    format: int = 1

    @field_validator("format")
    @classmethod
    def _readable(cls, version: int) -> int:
        if not 1 <= version <= cls.NEWEST_FORMAT:
            raise ValueError(
                f"version {version} is not known; this release reads up to {cls.NEWEST_FORMAT}"
            )
        return version


SectionT = TypeVar("SectionT", bound=Section)


def largest_bytes(kind: type[Section]) -> int:
    return kind.LARGEST_BYTES if issubclass(kind, Document) else LARGEST_DOCUMENT_BYTES


def parse(kind: type[SectionT], text: str, source: str) -> SectionT:
    """Read YAML or JSON `text`. `source` names it in errors."""
    most = largest_bytes(kind)
    if len(text[: most + 1].encode(errors="replace")) > most:
        raise InputError(f"{source} is larger than the limit of {most / 1e6:g} MB")
    tree = read_tree(text, source)
    if not isinstance(tree.data, dict):
        problem = f"it must hold keys and values: {', '.join(kind.model_fields)}"
        raise InputError(f"{source}, line {tree.line_of(())}: {problem}")
    return _validate(kind, tree.data, source, tree)


def validate(kind: type[SectionT], data: Mapping[str, Any], source: str) -> SectionT:
    return _validate(kind, dict(data), source, None)


def _validate(kind: type[SectionT], data: object, source: str, tree: Tree | None) -> SectionT:
    try:
        return kind.model_validate(data, context=_AS_TYPED)
    except ValidationError as error:
        mistakes = [(_place(detail), describe_error(detail)) for detail in _details(error)]
    named = [
        f"line {tree.line_of(place)}: {words}" if tree else words
        for place, words in mistakes[:MOST_MISTAKES_NAMED]
    ]
    if len(mistakes) > len(named):
        named.append(f"and {len(mistakes) - len(named)} more")
    raise InputError(f"{source}{',' if tree else ':'} {'; '.join(named)}")


def _place(detail: Mapping[str, Any]) -> Place:
    """A check of a whole section is placed at the key that it quotes or begins with."""
    error, section = detail.get("ctx", {}).get("error"), detail["input"]
    if isinstance(error, LocatedError):
        return (*detail["loc"], *error.place)
    words = re.findall(r"(?:^|['`])(\w+)", str(error or ""))
    given = {folded(key) for key in section} if isinstance(section, dict) else ()
    keys = [word for word in words if word in given]
    return (*detail["loc"], *keys[:1])


def _details(error: ValidationError) -> list[Any]:
    # A list whose only item is wrong is also reported as too short, which misleads.
    details = error.errors(include_url=False)
    return [detail for detail in details if detail["type"] != "too_short"] or details


def describe_errors(error: ValidationError) -> str:
    return "; ".join(map(describe_error, _details(error)))


def describe_error(detail: Mapping[str, Any]) -> str:
    if detail["type"] == "value_error":
        if isinstance(error := detail["ctx"]["error"], Misspelt):
            return _with_place(_place(detail), str(error))
        problem = str(error)
    elif detail["type"] == "missing":
        problem = "is required"
    elif detail["input"] is None:
        problem = "has no value; give one, or leave the key out"
    elif detail["type"] in _SHAPES:
        problem = f"should be {_SHAPES[detail['type']]}, not {detail['input']!r:.80}"
    else:
        problem = f"{detail['msg'][0].lower()}{detail['msg'][1:]}, not {detail['input']!r:.80}"
    return _with_place(detail["loc"], problem)


def _with_place(place: Place, problem: str) -> str:
    where = "".join(f"[{p}]" if isinstance(p, int) else f".{p:.80}" for p in place).lstrip(".")
    return f"{where}: {problem}" if where else problem
