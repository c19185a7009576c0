"""Lines of Markdown that a site's generator takes out: MDX imports, template tags and fences."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

_TAGS = re.compile(
    r"(?:(?:\{%(?:(?!%\}).)*+%\}|<%(?:(?!%>).)*+%>|\{\{[<%](?:(?![>%]\}\}).)*+[>%]\}\})\s*+)++"
)
_FENCE = re.compile(r":{3,}+\s*+(?:\{[^{}]*+\}|[\w-]*+)\s*+(.*)")
_TITLE = re.compile(r"\b(?:title|caption|label)=\"([^\"]*)\"")
_SCRIPT = re.compile(
    r"""import\s++(?:["'][^"']++["'];?$|(?:\w++,\s*+)?\{[\w\s,]*+$"""
    r"""|(?:\w++,\s*+)?(?:\{[^{}]*+\}|\*\sas\s\w++|\w++)\s++from\s++["'][^"']++["'];?$)"""
    r"|export\s++(?:(?:const|let|var)\s++\w++\s*+=|(?:default\s)?(?:async\s)?function\s*+\w*+\("
    r"|default\s++(?:[({]|[A-Z]\w*+;?$)|\{|\*\sfrom\s)"
)
_COMPONENT = re.compile(r"<([A-Z][a-z][\w.]*+)\s([^<>]*+)>")
_ATTRIBUTE = re.compile(r"""(?<!\S)([\w-]++)=(?:"([^"]*+)"|'([^']*+)'|\{([\d.]++)\})""")
_PRESENTATION = frozenset(
    """
    align class className color defaultValue groupId height icon id key size style type variant
    width
    """.split()  # noqa: SIM905
)


def templates_plugin(parser: MarkdownIt) -> None:
    parser.block.ruler.after("fence", "template", _template, {"alt": ["paragraph"]})


def is_template(line: str) -> bool:
    return bool(_TAGS.fullmatch(line))


def component_facts(markup: str) -> str:
    """What the attributes of a lone MDX component state. Nothing, if it is a picture."""
    if not (component := _COMPONENT.fullmatch(markup.strip())):
        return ""
    stated = {name: "".join(value) for name, *value in _ATTRIBUTE.findall(component[2])}
    facts = [f"{name}: {stated[name]}" for name in stated if name not in _PRESENTATION]
    return f"{component[1]} ({'; '.join(facts)})" if facts and "src" not in stated else ""


def _template(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Take the line, or all the lines of a script. A title that it gives is kept, being shown."""
    if state.is_code_block(first):
        return False
    line, last = _line(state, first), first + 1
    if fence := _FENCE.fullmatch(line):
        title = fence[1].removeprefix("[").removesuffix("]")
    elif is_template(line):
        title = " ".join(_TITLE.findall(line))
    elif not silent and state.level == 0 and _SCRIPT.match(line):
        title, depth = "", _opened(line)
        while last < end and _continues(state, last, depth):
            depth += _opened(_line(state, last))
            last += 1
    else:
        return False
    if not silent:
        state.line = last
        if title:
            token = state.push("template", "", 0)
            token.content, token.map = title, [first, last]
    return True


def _continues(state: StateBlock, at: int, depth: int) -> bool:
    """Whether a script goes on. Prose at the margin ends one whose brackets never close."""
    inner = state.isEmpty(at) or state.sCount[at] > 0 or _line(state, at)[0] in ")]}"
    return inner if depth > 0 else not state.isEmpty(at) and state.sCount[at] > 0


def _opened(line: str) -> int:
    return sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))


def _line(state: StateBlock, at: int) -> str:
    return state.src[state.bMarks[at] + state.tShift[at] : state.eMarks[at]].rstrip()
