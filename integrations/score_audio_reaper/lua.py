"""Values as Lua source. Text stays text, whatever it holds."""

import re
from collections.abc import Mapping

_ESCAPED = re.compile(rb'[^ -~]|["\\]')


def literal(value: object) -> str:
    if isinstance(value, str):
        escaped = _ESCAPED.sub(lambda byte: b"\\%03d" % ord(byte[0]), value.encode(errors="surrogateescape"))
        return f'"{escaped.decode()}"'
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"[{literal(name)}] = {literal(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "{" + ", ".join(map(literal, value)) + "}"
    return str(value).lower()  # a number, true or false
