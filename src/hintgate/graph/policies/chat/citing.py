"""Turns the keys in a model's prose into numbered references, sentence by sentence."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from hintgate.reward.grounding.source import claims
from hintgate.reward.scorer import Passage, Prose, Statement

_FENCED = re.compile(r"^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_CODE = re.compile(r"`[^`\n]+`")
_BRACKETS = re.compile(r"[ \t]*[\[【［(]\s*([\w:=#^ -]{1,24}(?:[,;、][\w:=#^ -]{1,24})*)[\]】］)]")
_KEY = re.compile(r"\bk\d+\b", re.IGNORECASE)
_ITEM = re.compile(r"[ \t]*(?:[-*•・|]|\d{1,2}[.)]\s|Step \d)")
_LINK = re.compile(r"(?:\b[a-z][a-z+]*://|\bwww\.|(?<=\]\())[^\s<>\"'`)\]。、]+", re.IGNORECASE)
_ENDS = re.compile(r"[.!?。！？]\W*$")
_EMBEDS = re.compile(r"!\[|<(?:img|iframe|script|svg|a)\b", re.IGNORECASE)


@dataclass
class _Sentence:
    start: int
    end: int
    fenced: bool = False
    keys: list[str] = field(default_factory=list)


def cite(written: str, passages: Mapping[str, Passage]) -> tuple[str, Prose]:
    """The text with [1] for the first passage cited, and so on; and what each sentence cites."""
    text, marks = _unmarked(written, passages)
    sentences = list(_sentences(text))
    for at, keys in marks:
        _owner(text, sentences, at).keys += keys
    all_keys = dict.fromkeys(key for sentence in sentences for key in sentence.keys)
    used = [key for key in all_keys if key in passages]
    answer, statements, done = "", [], 0
    for sentence, own in zip(sentences, _with_inherited(text, sentences), strict=True):
        body, keys = text[sentence.start : sentence.end], own or used  # as a bare "Yes." needs
        answer += text[done : sentence.start]
        start, end, flaw = len(answer), len(answer) + len(body), _flaw(body, keys, passages)
        cites = sorted({used.index(key) for key in keys if key in passages})
        statements.append(Statement(text=body, start=start, end=end, cites=cites, flaw=flaw))
        numbers = (used.index(key) + 1 if key in used else "?" for key in sentence.keys)
        references = "".join(f"[{number}]" for number in dict.fromkeys(numbers))
        gap = "\n" if sentence.fenced else " "
        answer += body + (gap + references if references else "")
        done = sentence.end
    prose = Prose(statements=statements, sources=[passages[key] for key in used])
    return (answer + text[done:]).rstrip(), prose


def unmarked(written: str, passages: Mapping[str, Passage]) -> str:
    return _unmarked(written, passages)[0]


def cites_anything(written: str, passages: Mapping[str, Passage]) -> bool:
    return bool(_unmarked(written, passages)[1])


def _unmarked(
    written: str, passages: Mapping[str, Passage]
) -> tuple[str, list[tuple[int, list[str]]]]:
    """The text without its marks, and where each stood. An invented key is a mark too."""
    code = [block.span() for pattern in (_FENCED, _CODE) for block in pattern.finditer(written)]
    text, marks, done = "", [], 0
    for match in _BRACKETS.finditer(written):
        keys = [key.lower() for key in _KEY.findall(match[1])]
        if not any(key in passages for key in keys):
            # argv[1] and (see above) are text, but the model's own [1] would pass for a citation.
            led = written[max(0, match.start() - 3) : match.end()]
            like_reference = re.fullmatch(r"\s+\[\d{1,2}\]", match[0])
            copied = not like_reference and any(led in source.text for source in passages.values())
            copied = copied or written.startswith("(", match.end())  # the text of a link
            in_code = any(start <= match.start(1) < end for start, end in code)
            if copied or in_code or match[0][-1] == ")" or not re.search(r"\d", match[1]):
                continue
            keys = [match[1]]
        elif re.search(r"\d", _KEY.sub("", match[1])):
            keys.append(match[1])
        text += written[done : match.start()]
        marks.append((len(text), keys))
        done = match.end()
    return text + written[done:], marks


def _sentences(text: str) -> Iterator[_Sentence]:
    """Splits the text into sentences. A block of code counts as one."""
    done = 0
    for fence in [*_FENCED.finditer(text), None]:
        prose = text[done : fence.start() if fence else None]
        if any(char.isalnum() for char in prose) or not (done or fence):
            yield from (_Sentence(done + start, done + end) for start, end in _spans(prose))
        if fence:
            yield _Sentence(fence.start(), done := fence.end(), fenced=True)


def _spans(prose: str) -> list[tuple[int, int]]:
    """Sentence offsets. Long ones stay whole, and keep a leading number that counts no list."""
    spans: list[tuple[int, int]] = []
    counted = {0}
    for claim in claims(prose):
        start, line = claim.start, prose.rfind("\n", 0, claim.start) + 1
        if number := re.fullmatch(r"\s*(?:Step )?(\d+)[.):]\s+", prose[line:start]):
            if int(number[1]) - 1 in counted:
                counted.add(int(number[1]))
            else:
                start = line + number.start(1)
        if spans and spans[-1][1] > line and not _ENDS.search(prose[slice(*spans[-1])]):
            start = spans.pop()[0]
        spans.append((start, claim.end))
    return spans


def _owner(text: str, sentences: list[_Sentence], at: int) -> _Sentence:
    """The sentence that a mark belongs to: the one before, unless the mark opens a line."""
    earlier = [sentence for sentence in sentences if sentence.start < at]
    following = next((sentence for sentence in sentences if sentence.start >= at), None)
    opens = not earlier or "\n" in text[earlier[-1].end : at]
    if following and opens and (not earlier or "\n" not in text[at : following.start]):
        return following
    return earlier[-1]


def _with_inherited(text: str, sentences: list[_Sentence]) -> list[list[str]]:
    """Each sentence's keys. A list, table or code block shares keys with its introducing line."""
    groups: list[list[_Sentence]] = []
    open_group = False
    for sentence in sentences:
        line = text[text.rfind("\n", 0, sentence.start) + 1 : sentence.end]
        member = sentence.fenced or bool(_ITEM.match(line))
        introduces = line.rstrip("*_ ").endswith((":", "：")) or line.startswith("#")
        after_heading = bool(groups) and text[groups[-1][-1].start] == "#"
        if not ((open_group and member) or after_heading):
            groups.append([])
        groups[-1].append(sentence)
        open_group = member or introduces
    shared = [[key for sentence in group for key in sentence.keys] for group in groups]
    return [sentence.keys or shared[at] for at, group in enumerate(groups) for sentence in group]


def _flaw(sentence: str, keys: list[str], passages: Mapping[str, Passage]) -> str | None:
    if not keys or any(key not in passages for key in keys):
        return "It cites a passage that does not exist."
    cited = "\n".join(passages[key].text for key in keys)
    # A chat window fetches an image by itself, with whatever was put in its address.
    foreign = [*_LINK.findall(sentence), *_EMBEDS.findall(sentence)]
    if any(part.rstrip(".,;:") not in cited for part in foreign):
        return "It has a link or an image that its passages do not."
    return None
