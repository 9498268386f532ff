"""Reads which option a reply chooses."""

import re
from collections.abc import Mapping

from labrobfail_supervisor.exam.reading.blanks import normalised
from labrobfail_supervisor.exam.reading.text import answer_text, declared, plain

_NAMED = r"(?:(?i:option|choice|letter)\s+)?"
_HEDGE = r"(?:(?i:most likely|likely|probably|clearly|therefore|either),?\s+)?"
_OPEN, _CLOSE = r"[(\[\"']*", r"[)\]\"']*"
_LEADING = re.compile(
    rf"{_HEDGE}{_NAMED}{_OPEN}([A-Z](?![\w-]|'\w)|[a-z](?=[).\]\"]|\s*$)){_CLOSE}"
)
_RIVAL = re.compile(
    rf"\s*(?:(?:, ?)?(?:or|and)(?: maybe)?\s|[,/&]|(?=[A-Z](?:\s+[A-Z])*\.?$))\s*{_NAMED}{_OPEN}"
)
_CHOOSING = re.compile(r"\b(?:choose|pick|select|go with|say)\s+", re.I)
_ENDORSED = re.compile(r"\b([A-Z])\)? is (?:the )?(?:correct|right|best|answer)\b")
# Not the article or the pronoun, a unit, or the genus in "E. coli".
_LETTER = re.compile(
    r"(?<![\w°-])(?<!\w')(?<!\d )(?![A-Z]\. coli)"
    r"(?!I(?:'|,? (?!(?:is|or|and|because|since|as)\b)(?:[a-z]|[A-Z]{2})))"
    r"(?!A (?!(?:is|or|and|because|since|as|seems|looks|fits|matches)\b)\w)([A-Z])(?![\w-]|'\w)"
)
_DENIED = re.compile(
    rf"(?:\b[Nn]ot|n't|\b[Nn]either|\bnor|rather than)(?: be)? {_NAMED}\(?[A-Z]\b"
    r"(?: n?or [A-Z]\b)*"
    r"|\b[A-Z]\)? is(?:n't| not| wrong| incorrect)\b"
)


def read_choice(reply: str, options: Mapping[str, str]) -> str | None:
    """Return the letter chosen, by the first of these signs; None if that names two options.

    The last declaration; a reply that is an option's text; a letter alone on the first line; one
    in bold or at the head of a line; any that is not denied; an option's text among other words.
    """
    marked = answer_text(reply)
    text = plain(marked)
    chosen = [text[match.end() :] for match in _CHOOSING.finditer(text)][::-1]
    doubtful = [rest for rest in declared(text) if _may_be_the_article(rest, options)]
    for rest in (rest for rest in declared(text) if rest not in doubtful):
        if named := _leading(rest, options) or _worded(rest.partition("\n")[0], options):
            return _only(named)
    if len(text) < 6 and (named := _leading(text, options)):
        return _only(named)
    unquoted = _DENIED.sub(" ", _without_texts(text, options))
    alone = r"(?m)^\(?([A-Z])[.)]?[ \t\r]*$"
    lower = re.findall(r"\b[Oo]ption \(?([b-z]\b|a(?! \w)\b)|(?<!\w)\(([a-z])\)", unquoted)
    for named in (
        _worded(text, options),
        set(re.findall(alone, text)) if re.match(alone, text) else set(),
        next(filter(None, (_leading(rest, options) for rest in chosen[:9])), set()),
        set(_ENDORSED.findall(text)),
        set(re.findall(r"\*\*(?:Option )?\(?([A-Z])(?:[.):][^*\n]*)?\*\*", marked)),
        {
            letter.upper()
            for letter in re.findall(r"^\(?([A-Za-z])(?:[.):]\s|\.?$)", unquoted, re.M)
        },
        {*_LETTER.findall(unquoted), *re.findall(r"\b[Oo]ption ([A-Z])\b", unquoted)},
        {"".join(groups).upper() for groups in lower},
        _mentioned(re.sub(r"\b[0-9]+ (?:frames|pictures|images)\b", "|", text), options),
        {"A"} if doubtful else set(),
    ):
        if named := named & options.keys():
            return _only(named)
    return None


def _may_be_the_article(text: str, options: Mapping[str, str]) -> bool:
    line = text.partition("\n")[0]
    return bool(re.match("A [a-z]", line)) and not (
        _LETTER.match(line) or _mentioned(line, options)
    )


def _only(letters: set[str]) -> str | None:
    return next(iter(letters)) if len(letters) == 1 else None


def _leading(text: str, options: Mapping[str, str]) -> set[str]:
    """The letter that it begins with, and one that "or" joins to that."""
    first = _LEADING.match(text)
    if not first or first[1].upper() not in options:
        return set()
    as_word = first[1].isupper() and not _LETTER.match(text[first.start(1) :])
    # After a declaration "A" is hardly the article, unless another option's words follow it.
    if as_word and (first[1] != "A" or _mentioned(text.partition("\n")[0], options) - {"A"}):
        return set()
    joined = _RIVAL.match(text, first.end())
    rival = joined and _LETTER.match(_DENIED.sub("_", text[joined.end() :]))
    return {first[1].upper(), *([rival[1]] if rival else [])} & options.keys()


def _worded(text: str, options: Mapping[str, str]) -> set[str]:
    said = normalised(text)
    return {letter for letter, words in options.items() if said and normalised(words) == said}


def _mentioned(text: str, options: Mapping[str, str]) -> set[str]:
    """Longer texts are looked for first, so that "test tube rack" is not also "test tube"."""
    said, found = f" {normalised(text)} ", set()
    for letter, words in sorted(options.items(), key=lambda option: -len(option[1])):
        if (phrase := f" {normalised(words)} ").strip() and phrase in said:
            if not re.search(rf" (?:not|no|t)(?: an?| the)?{re.escape(phrase)}", said):
                found.add(letter)
            said = said.replace(phrase, " | ")
    return found


def _without_texts(text: str, options: Mapping[str, str]) -> str:
    """The "B" of an option that reads "buffer B" is no choice."""
    for words in options.values():
        if len(words) > 3:
            text = re.sub(re.escape(words), "_", text, flags=re.I)
    return text
