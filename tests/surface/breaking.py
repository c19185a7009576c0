"""Finds what would break a program that was written against an earlier surface.

Fields, values, options and routes may be added. Nothing may be taken away, newly required or
narrowed, and no reply may hold a type that it could not hold before.
"""

import math
import re

_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems")


def breaks(old, new):
    found = list(_routes(old["openapi"], new["openapi"]))
    for name, before in old["commands"].items():
        found += Schemas(old, new, taken=True).compare(name, before, new["commands"].get(name))
    settings = old["settings"], new["settings"]
    return [*found, *Schemas(*settings, taken=True).compare("settings", *settings)]


def unannounced(found, changelog):
    """Those whose route, command, field or setting is not under "Removed" in the newest section."""
    newest = re.split(r"^## ", changelog, flags=re.MULTILINE)[1]
    removed = re.search(r"^### Removed$(.*?)(?:^### |\Z)", newest, re.MULTILINE | re.DOTALL)
    named = re.findall(r"`([^`]+)`", removed[1]) if removed else []

    def name(problem):
        last = re.split(r" (?:is|has|lost|may) ", problem.rpartition(": ")[2])[0].removesuffix("[]")
        if problem.startswith("settings: "):
            return f"HINTGATE_{last.upper()}"
        return last.removeprefix("query ").removeprefix("header ")

    return [problem for problem in found if name(problem) not in named]


def _routes(old, new):
    taken, given = Schemas(old, new, taken=True), Schemas(old, new, taken=False)
    for path, methods in old["paths"].items():
        for method, before in methods.items():
            route = f"{method.upper()} {path}"
            if (after := new["paths"].get(path, {}).get(method)) is None:
                yield f"{route} is gone"
                continue
            for key in ("operationId", "security"):
                if before.get(key) != after.get(key):
                    yield f"{route} has another {key}"
            yield from taken.compare(route, _request(before), _request(after))
            yield from given.compare(route, _replies(before), _replies(after))


def _request(operation):
    parts = {
        f"{parameter['in']} {parameter['name']}": parameter
        for parameter in operation.get("parameters", [])
    }
    body = operation.get("requestBody", {})
    for media, content in body.get("content", {}).items():
        parts[media] = {"required": body.get("required"), **content}
    return {
        "properties": {name: part.get("schema", {}) for name, part in parts.items()},
        "required": [name for name, part in parts.items() if part.get("required")],
    }


def _replies(operation):
    replies = {
        f"{status} {media}".strip(): content.get("schema", {})
        for status, reply in operation["responses"].items()
        for media, content in reply.get("content", {"": {}}).items()
    }
    return {"properties": replies}


class Schemas:
    def __init__(self, old, new, taken):
        """`taken` is for what a caller sends, as against what it gets."""
        self._roots, self._taken = (old, new), taken

    def compare(self, where, old, new):
        if new is None:
            return [f"{where} is gone"]
        if self._taken and "default" in old and old["default"] != new.get("default"):
            defaults = old["default"], new.get("default")
            if not (all(isinstance(default, dict) for default in defaults) and _within(*defaults)):
                return [f"{where} has another default"]
        olds, news = (
            list(_forms(schema, root)) for schema, root in zip((old, new), self._roots, strict=True)
        )
        # Each form that may be sent must fit one that can be read.
        tries = [[self._one(where, old_form, new_form) for new_form in news] for old_form in olds]
        if not self._taken:
            tries = zip(*tries, strict=True)
        return [problem for found in tries for problem in min(found, key=_distance)]

    def _one(self, where, old, new):
        sender, reader = (old, new) if self._taken else (new, old)
        if reader.get("type") not in (None, sender.get("type")):
            return [f"{where} has another type"]
        found = []
        if _values(new) and (
            not _values(old) <= _values(new) or (self._taken and not _values(old))
        ):
            found.append(f"{where} lost a value")
        if self._taken and _narrowed(old, new):
            found.append(f"{where} is narrower")
        change = "is now required" if self._taken else "may now be absent"
        missing = set(reader.get("required", [])) - set(sender.get("required", []))
        found += [f"{where}: {name} {change}" for name in sorted(missing)]
        for name, before in old.get("properties", {}).items():
            found += self.compare(f"{where}: {name}", before, new.get("properties", {}).get(name))
        for key in ("items", "additionalProperties"):
            if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
                found += self.compare(f"{where}[]", old[key], new[key])
        return found


def _forms(schema, root):
    if reference := schema.get("$ref"):
        schema = root
        for key in reference.split("/")[1:]:
            schema = schema[key]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        for choice in choices:
            yield from _forms(choice, root)
    else:
        yield schema


def _values(schema):
    return set(schema.get("enum", [schema["const"]] if "const" in schema else []))


def _within(old, new):
    return all(new.get(key) == value for key, value in old.items())


def _narrowed(old, new):
    return (
        any(new.get(keyword, math.inf) < old.get(keyword, math.inf) for keyword in _UPPER)
        or any(new.get(keyword, -math.inf) > old.get(keyword, -math.inf) for keyword in _LOWER)
        or any(
            new.get(keyword) not in (None, old.get(keyword)) for keyword in ("pattern", "format")
        )
        or (new.get("additionalProperties") is False and old.get("additionalProperties", True))
    )


def _distance(problems):
    """A form of the same type and tag is the one that was meant."""
    return sum(problem.endswith(("another type", "lost a value")) for problem in problems), len(
        problems
    )
