"""From YAML or JSON text to plain values, within limits, and back from a value to its line.

ruamel.yaml is not used: it refuses a tab between words, and takes three times as long.
"""

import json
import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import yaml
from yaml.parser import ParserError
from yaml.scanner import ScannerError

from labrobfail_supervisor.core.errors import InputError, Place
from labrobfail_supervisor.documents.spelling import Numeral, folded

DEEPEST = 32
MOST_VALUES = 250_000
MOST_REPEATED_CHARACTERS = 250_000

_TAG = "tag:yaml.org,2002:"
_ONLY_IN_JSON = re.compile(r"[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_ESCAPED_PAIR = re.compile(r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w")
_TAB_INDENT = re.compile(r"(?<![^\r\n]) *\t[ \t]*")


@dataclass(frozen=True)
class Tree:
    data: Any
    root: yaml.Node | None

    def line_of(self, place: Place) -> int:
        """Return the line of a place, or of as much of the place as the text has."""
        node = named = self.root
        for part in place:
            if isinstance(node, yaml.SequenceNode) and isinstance(part, int):
                node = named = node.value[part] if part < len(node.value) else node
            elif isinstance(node, yaml.MappingNode):
                # The last, because merged keys stand before those that override them.
                alike = [pair for pair in node.value if folded(pair[0].value) == folded(part)]
                exact = [pair for pair in alike if pair[0].value == part]
                named, node = (exact or alike or [(named, node)])[-1]
        return named.start_mark.line + 1 if named else 1


class _YamlError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")
        self.line, self.problem = line, problem


def read_tree(text: str, source: str) -> Tree:
    # Text copied from a web page has no-break spaces, which YAML would take for letters.
    text = text.replace("\u00a0", " ")
    if _ONLY_IN_JSON.search(text) and _is_json(text):
        text = _ONLY_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    if "\\ud" in text.lower() and _is_json(text):
        # JSON writes a rare character as two escapes, which YAML does not join.
        text = _ESCAPED_PAIR.sub(_joined, text)
    try:
        try:
            return _load(text)
        except _YamlError as fault:
            if not (_TAB_INDENT.search(text) and isinstance(fault.__cause__, ScannerError)):
                raise
            return _load_with_tabs(text)
    except _YamlError as fault:
        raise InputError(f"{source}, {fault}") from fault


def line_at(text: str, index: int) -> int:
    return len(re.findall(r"\r\n?|\n", text[:index])) + 1


def _joined(escapes: re.Match[str]) -> str:
    return escapes[0] if escapes[0] == "\\\\" else str(json.loads(f'"{escapes[0]}"'))


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _load_with_tabs(text: str) -> Tree:
    """YAML has no tabs. They are taken if the width of a tab makes no difference."""

    def reading(width: int) -> Tree | _YamlError:
        try:
            return _load(_TAB_INDENT.sub(lambda tabs: tabs[0].expandtabs(width), text))
        except _YamlError as fault:
            return fault

    narrow, wide = reading(2), reading(8)
    if isinstance(narrow, Tree) and isinstance(wide, Tree) and narrow.data == wide.data:
        return narrow
    if isinstance(narrow, _YamlError) and str(narrow) == str(wide):
        if isinstance(narrow.__cause__, (ScannerError, ParserError)):
            raise _YamlError(narrow.line, f"{narrow.problem}; indent with spaces, not tabs")
        raise narrow
    problem = "what belongs to what depends on the width of a tab; indent with spaces"
    raise _YamlError(line_at(text, next(_TAB_INDENT.finditer(text)).start()), problem)


def _load(text: str) -> Tree:
    if found := yaml.reader.Reader.NON_PRINTABLE.search(text):
        problem = f"the character U+{ord(found[0]):04X} is not text; save it as plain UTF-8"
        raise _YamlError(line_at(text, found.start()), problem)
    try:
        _require_few_values(text)
        loader = _Loader(text)
        root = loader.get_single_node()
        loader.unify_accents()
        return Tree(root and loader.construct_document(root), root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        problem, begun = f"{error.problem:.200}", error.context_mark
        if error.context and begun and begun.line != line:
            problem += f" ({error.context:.200} from line {begun.line + 1})"
        raise _YamlError(min(line + 1, line_at(text, len(text))), problem) from error


def _require_few_values(text: str) -> None:
    """Counted before any is built, as each takes a kilobyte."""
    if len(text) <= MOST_VALUES:
        return
    values = depth = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        values += isinstance(event, yaml.NodeEvent)
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > DEEPEST:
            return
        if values > MOST_VALUES:
            problem = f"it has more than the limit of {MOST_VALUES:,} keys and values"
            raise _error_at(problem, event.start_mark)


def _error_at(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


class _Loader(yaml.composer.Composer, yaml.CSafeLoader):
    """Counts what each alias stands for, so that nothing that is too large is ever built.

    libyaml does the parsing, which is most of the work.
    """

    def __init__(self, text: str) -> None:
        yaml.CSafeLoader.__init__(self, text)
        yaml.composer.Composer.__init__(self)
        self._depth = self._deepest = self._repeated = 0
        self._extents: dict[str, tuple[int, int]] = {}
        self._accented: list[yaml.ScalarNode] = []
        self._keys: dict[yaml.Node, list[yaml.Node]] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        event: Any = self.peek_event()
        if isinstance(event, yaml.AliasEvent):
            self._count_alias(event)
            return super().compose_node(parent, index)
        outer_deepest, repeated = self._deepest, self._repeated
        self._deepest = self._depth = self._depth + 1
        self._require_shallow(event)
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if event.anchor:
            written = node.end_mark.index - node.start_mark.index
            levels = self._deepest - self._depth
            self._extents[event.anchor] = written + self._repeated - repeated, levels
        self._deepest = max(self._deepest, outer_deepest)
        if isinstance(node, yaml.MappingNode):
            self._keys[node] = [key for key, _ in node.value]
        elif isinstance(node, yaml.ScalarNode) and not node.value.isascii():
            self._accented.append(node)
        return node

    def _count_alias(self, event: Any) -> None:
        if event.anchor in self.anchors and event.anchor not in self._extents:
            raise _error_at(f"the alias *{event.anchor} is inside what it names", event.start_mark)
        characters, levels = self._extents.get(event.anchor, (0, 0))
        self._repeated += characters
        self._deepest = max(self._deepest, self._depth + levels)
        self._require_shallow(event)
        if self._repeated > MOST_REPEATED_CHARACTERS:
            problem = (
                f"aliases repeat more than the limit of {MOST_REPEATED_CHARACTERS:,} characters"
            )
            raise _error_at(problem, event.start_mark)

    def _require_shallow(self, event: Any) -> None:
        if self._deepest > DEEPEST:
            raise _error_at(f"it is nested deeper than the limit of {DEEPEST}", event.start_mark)

    def unify_accents(self) -> None:
        """Give one spelling to a name whose accents are encoded in two ways.

        Any other stays as it is, since a file on disk, or a lab's own executor, has the same
        spelling.
        """
        spellings: dict[str, set[str]] = {}
        for node in self._accented:
            spellings.setdefault(normalize("NFC", node.value), set()).add(node.value)
        for node in self._accented:
            if len(spellings[composed := normalize("NFC", node.value)]) > 1:
                node.value = composed

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Refuses a repeated key, which plain YAML loading resolves by dropping the first value."""
        lines: dict[Hashable, int] = {}
        for key in self._keys.pop(node, ()):
            if not isinstance(key, yaml.ScalarNode):
                raise _error_at("a key must be one word or phrase", key.start_mark)
            if key.tag in (f"{_TAG}int", f"{_TAG}float"):
                key.tag = f"{_TAG}str"
            meant = key.value if key.tag == f"{_TAG}merge" else self.construct_object(key, True)
            for name in {key.value, meant if isinstance(meant, Hashable) else key.value}:
                if name in lines:
                    problem = (
                        f"the key '{key.value:.80}' is given twice, first in line {lines[name]}"
                    )
                    raise _error_at(problem, key.start_mark)
                lines[name] = key.start_mark.line + 1
        super().flatten_mapping(node)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            value = super().construct_object(node, deep)
            odd = type(value) in (int, float) and str(value) != node.value
            return Numeral(value, node.value) if odd else value
        except (ValueError, LookupError, AttributeError, TypeError, OverflowError) as error:
            problem = f"{node.value!r:.40} cannot be read as {node.tag.removeprefix(_TAG)}"
            raise _error_at(problem, node.start_mark) from error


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
    _Loader.add_implicit_resolver(f"{_TAG}{_tag}", re.compile(f"^({_form})$"), None)
