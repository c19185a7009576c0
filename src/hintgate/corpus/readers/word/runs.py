"""Writes out a Word paragraph's symbols and equations, and settles how each run is set."""

import re
from collections import Counter
from collections.abc import Callable

from mammoth.docx.dingbats import dingbats

from hintgate.corpus.readers.equations import equation_text
from hintgate.corpus.readers.word.markup import (
    Element,
    W,
    is_on,
    new,
    new_run,
    new_text,
    replace,
    text_of,
    value,
)
from hintgate.corpus.readers.word.styles import Styles, settings_of

TICKS = frozenset("✓✔✗✘☐☑☒")

_SYMBOL_FONTS = {font.lower(): font for font, _ in dingbats}
_PRIVATE_AREA = range(0xF000, 0xF100)
# The fonts' exact signs are rare characters, which few fonts draw and no model knows.
_COMMON_SIGNS = str.maketrans("🗸🗶🗴🗙🗹🗷🗵⮽⌧🞎🞏🞐❑❒□⬜", "✓✗✗✗☑☒☒☒☒☐☐☐☐☐☐☐")
_CHARACTERS = {f"{W}noBreakHyphen": "-", f"{W}ptab": " "}
_SCRIPT_CHARS = 12
_SCRIPT_SHIFT = 3  # in half points


def write_equations(root: Element) -> None:
    for name in ("oMathPara", "oMath"):
        for equation in root.findall(f".//{{*}}{name}"):
            text = equation_text(equation)
            run = new_run(f"\n{text}\n" if name == "oMathPara" else text)
            in_paragraph = next(equation.iterancestors(f"{W}p"), None) is not None
            replace(equation, [run if in_paragraph else new("p", run)])


def simplify_runs(paragraph: Element, styles: Styles, warn: Callable[[str], None]) -> None:
    """Leave each run its text, and whether it is bold, struck through, raised or lowered."""
    inherited = styles.run_settings(value(paragraph, "pPr/pStyle"))
    runs = []
    for run in paragraph.iter(f"{W}r"):
        own = styles.run_settings(value(run, "rPr/rStyle")) | settings_of(run)
        settings = inherited | own
        _write_characters(run, settings.get("rFonts"), warn)
        runs.append((run, len(text_of(run).strip()), is_on(own.get("b")), settings))
    heights: Counter[float] = Counter()
    for _, length, _, settings in runs:
        heights[_height(settings)] += length
    # Text that is all raised has nothing to be raised above.
    baseline = 0 if heights[0] else max(heights, key=heights.__getitem__, default=0)
    on_the_line = any(length and not _alignment(settings) for _, length, _, settings in runs)
    for run, length, bold, settings in runs:
        kept = [new("b")] if bold else []
        if is_on(settings.get("strike")) or is_on(settings.get("dstrike")):
            kept.append(new("strike"))
            if length:
                warn("Struck-through text was left out.")
        alignment, shift = _alignment(settings), _height(settings) - baseline
        if not alignment and abs(shift) >= _SCRIPT_SHIFT and length <= _SCRIPT_CHARS:
            alignment = "superscript" if shift > 0 else "subscript"
        if alignment and length and on_the_line:
            kept.append(new("vertAlign", val=alignment))
        for properties in run.findall(f"{W}rPr"):
            run.remove(properties)
        if kept:
            run.insert(0, new("rPr", *kept))


def in_font(text: str, fonts: Element | None) -> str:
    """The text as it looks. In Wingdings, ü is a tick."""
    name = "" if fonts is None else fonts.get(f"{W}ascii") or fonts.get(f"{W}hAnsi", "")
    if name.lower() not in _SYMBOL_FONTS:
        return text
    return "".join(_symbol(name, ord(character)) or character for character in text)


def _symbol(font: str, code: int) -> str | None:
    key = _SYMBOL_FONTS.get(font.lower()), code & 0xFF if code in _PRIVATE_AREA else code
    if key in dingbats:
        return chr(dingbats[key]).translate(_COMMON_SIGNS)
    return chr(code) if chr(code).isprintable() else None


def _write_characters(run: Element, fonts: Element | None, warn: Callable[[str], None]) -> None:
    for child in list(run):
        if child.tag == f"{W}t":
            child.text = in_font(child.text or "", fonts)
        elif child.tag == f"{W}sym":
            font, code = child.get(f"{W}font", ""), child.get(f"{W}char", "")
            sign = _symbol(font, int(code, 16)) if re.fullmatch("[0-9A-Fa-f]{1,4}", code) else None
            if sign is None:
                warn(f"Symbols in the font {font} were left out.")
            replace(child, [new_text(sign or " ")])
        elif child.tag in (f"{W}br", f"{W}cr"):
            replace(child, [new("br")])  # a page break parts two words as well
        elif child.tag in _CHARACTERS:
            replace(child, [new_text(_CHARACTERS[child.tag])])


def _alignment(settings: dict[str, Element]) -> str:
    alignment = settings["vertAlign"].get(f"{W}val") if "vertAlign" in settings else ""
    return alignment if alignment in ("superscript", "subscript") else ""


def _height(settings: dict[str, Element]) -> float:
    stated = settings["position"].get(f"{W}val", "") if "position" in settings else ""
    match = re.fullmatch(r"(-?[0-9]+(?:\.[0-9]+)?)(pt)?", stated)
    return float(match[1]) * (2 if match[2] else 1) if match else 0
