"""Shows a spreadsheet value as its number format does: 0.075 may be "7.5%"."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal

from hintgate.corpus.readers.outline import tidy
from hintgate.text.terms import MONTHS, WEEKDAYS

# Excel shows these two in the reader's own locale, so the file does not say which comes first.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
_LITERAL = r'"[^"]*"|\\.|[_*].|\[[^\]]*\]'
_NUMBER_PARTS = re.compile(rf"{_LITERAL}|General|[#0?.][#0?,.]*(?:[Ee][-+]0+)?|.", re.IGNORECASE)
_DATE_PARTS = re.compile(rf"{_LITERAL}|AM/PM|y+|m+|d+|h+|s+|.", re.IGNORECASE)
_DIGITS = re.compile(r"\.?[#0?]|general", re.IGNORECASE)
_HIGH_PRECISION = Context(prec=400)


def shown(value: object, code: str | None) -> str:
    code = code or "General"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if "s" in code else "")
    if isinstance(value, date | time):
        return _date_or_time(value, _LOCAL_DATES.get(code, code))
    if isinstance(value, int | float):
        return _number(value, code)
    return "" if value is None else str(value)


def _sections(parts: list[str]) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for part in parts:
        sections.append([]) if part == ";" else sections[-1].append(part)
    return sections


def _literal(part: str) -> str:
    if part.startswith("[$"):
        return part[2:-1].partition("-")[0]  # a currency, and then a locale
    if part[0] in "[_*" and len(part) > 1:
        return ""  # a colour, or padding
    return part[1:-1] if part[0] == '"' else part[-1]


def _number(value: float, code: str) -> str:
    plain = str(value) if isinstance(value, int) else f"{value:.15g}"
    sections = _sections(_NUMBER_PARTS.findall(code))
    own_sign = value < 0 and len(sections) > 1
    parts = sections[1] if own_sign else sections[0]
    figures = [part for part in parts if _DIGITS.match(part)]
    if not figures or re.search(r"\[[<>=]|\?/|[Ee][-+]0", code) or not abs(value) < 1e100:
        return plain  # conditions, fractions and exponents: the value itself is never wrong
    exact = abs(Decimal(plain)).scaleb(2 * parts.count("%"))
    if len(figures) > 1:  # such as 000-0000
        digits = iter(f"{exact:.0f}".zfill(width := sum(map(len, figures))))
        texts = ["".join(next(digits) for _ in figure) for figure in figures]
        if len(f"{exact:.0f}") > width or "." in "".join(figures):
            return plain
    else:
        texts = [_digits(exact, figures[0])]
    text = "".join(texts.pop(0) if _DIGITS.match(part) else _literal(part) for part in parts)
    # A negative that only a colour marks would read as positive.
    unsigned = value < 0 and not (own_sign and re.search(r"[-−(▲△]", text))
    return "-" * unsigned + tidy(text)


def _digits(exact: Decimal, pattern: str) -> str:
    if pattern.lower() == "general":
        return f"{exact.normalize():f}"
    whole, _, fraction = pattern.rstrip(",").partition(".")
    exact = exact.scaleb(-3 * (len(pattern) - len(pattern.rstrip(","))))
    rounded = exact.quantize(Decimal(1).scaleb(-len(fraction)), ROUND_HALF_UP, _HIGH_PRECISION)
    before, _, after = format(rounded, ",f" if "," in whole else "f").partition(".")
    after = after.rstrip("0").ljust(fraction.count("0"), "0")
    return before.zfill(whole.count("0")) + (f".{after}" if after else "")


def _date_or_time(value: date | time, code: str) -> str:
    if isinstance(value, time):
        at = datetime.combine(date.min, value)
    else:
        at = value if isinstance(value, datetime) else datetime.combine(value, time())
    parts = _sections(_DATE_PARTS.findall(code))[0]
    if not any(part[0] in "ymdhYMDH" for part in parts) or {"g", "e", "a"} & set(parts):
        return value.isoformat().removesuffix("T00:00:00").replace("T", " ")  # an era, say
    hour = (at.hour + 11) % 12 + 1 if "AM/PM" in code.upper() else at.hour
    month, weekday = MONTHS.split()[at.month - 1], WEEKDAYS.split()[at.weekday()]
    names = {"mmm": month[:3], "mmmm": month, "ddd": weekday[:3], "dddd": weekday}
    names |= {"am/pm": "AM" if at.hour < 12 else "PM"}
    numbers = {"y": at.year, "m": at.month, "d": at.day, "h": hour, "s": at.second}
    letters = "".join(part[0].lower() for part in parts if part[0].lower() in numbers)
    texts, seen = [], 0
    for part in parts:
        letter = part[0].lower()
        minutes = letter == "m" and (letters[:seen][-1:] == "h" or letters[seen + 1 :][:1] == "s")
        seen += letter in numbers
        if part.lower() in names:
            texts.append(names[part.lower()])
        elif letter in numbers:
            texts.append(str(at.minute if minutes else numbers[letter]).zfill(min(len(part), 2)))
        else:
            texts.append(_literal(part))
    return tidy("".join(texts))
