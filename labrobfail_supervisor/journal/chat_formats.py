"""What Slack and Teams need beyond Apprise's usual payloads."""

from pathlib import Path
from typing import Any, NamedTuple

SLACK_SECTION_CHARACTERS = 3000
_SLACK_TEMPLATE = Path(__file__).with_name("slack_template.json")
_SLACK, _TEAMS = "NotifySlack", "NotifyWorkflows"


class Message(NamedTuple):
    """A notification. Its `title` and `lines` hold nothing that a chat service would act on."""

    title: str
    lines: list[str]
    link: str = ""

    @property
    def body(self) -> str:
        return "\n".join(filter(None, [*self.lines, self.link]))


def prepare(service: Any) -> None:
    """Give Slack a `fallback`, which is what a phone's notification shows. Apprise sends none."""
    if type(service).__name__ == _SLACK and service.mode in ("hook", "gov-hook", "bot"):
        if not service.template:
            service.template.add(str(_SLACK_TEMPLATE))
        service.use_blocks = True


def arguments_for(service: Any, message: Message) -> dict[str, str]:
    """Return the `title`, the `body` and the `body_format` to notify that service with."""
    if type(service).__name__ == _TEAMS and not service.template:
        # A card's title is cut at the end of its line, and only an empty line begins a new one.
        link = message.link and f"[Open it in the console]({message.link})"
        paragraphs = filter(None, [f"**{message.title}**", *message.lines, link])
        return {"title": "", "body": "\n\n".join(paragraphs), "body_format": "markdown"}
    if type(service).__name__ == _SLACK:
        message = _shortened(message, SLACK_SECTION_CHARACTERS)
    return {"title": message.title, "body": message.body, "body_format": "text"}


def _shortened(message: Message, most: int) -> Message:
    """Cut the longest lines, so that the instructions and the link at the end are kept."""
    longest = most
    while len(message.body) > most and (longest := longest * 3 // 4):
        lines = [line[:longest] + "…" * (len(line) > longest) for line in message.lines]
        message = message._replace(lines=lines)
    return message
