"""Reads the labelled lines that prompts ask for. Every chat model can write those."""

import re
from collections import defaultdict


def fields(text: str, *labels: str, last: str = "") -> defaultdict[str, list[str]]:
    """Each label's values. That of `last` runs on over lines; "" has the lines with no label."""
    labelled = re.compile(
        rf"[\s>*_#-]*(?:\d[.)] )?({'|'.join(labels)})(?: \d)?[*_]*\s*[:：](?:[*_]{{2}}(?!\w))?(.*)",
        re.IGNORECASE,
    )
    values: defaultdict[str, list[str]] = defaultdict(list)
    lines = text.split("\n")
    for at, line in enumerate(lines):
        match = labelled.fullmatch(line)
        if match is None:
            values[""].append(line)
        elif match[1].lower() == last:
            rest = [match[2], *lines[at + 1 :]]
            if len(rest) > 1 and (late := labelled.fullmatch(rest[-1])) and late[1].lower() != last:
                values[late[1].lower()].append(late[2].strip())
                rest.pop()
            values[last].append("\n".join(rest).strip())
            break
        elif value := match[2].strip():
            values[match[1].lower()].append(value)
    return values
