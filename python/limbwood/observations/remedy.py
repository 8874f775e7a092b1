"""Telling the user the option that would settle a doubt."""

import json
import shlex
from collections.abc import Mapping


def remedy(key: str, value: str | bool | list[str] | Mapping[str, str | int]) -> str:
    """The line for a run file, and the option for a command."""
    option = f"--{key.replace('_', '-')}"
    line = json.dumps(value, ensure_ascii=False)
    if isinstance(value, Mapping):
        pairs = (
            f"{k if k.isidentifier() else json.dumps(k)} = {json.dumps(v, ensure_ascii=False)}"
            for k, v in value.items()
        )
        line = f"{{ {', '.join(pairs)} }}"
        value = [f"{k}={v}" for k, v in value.items()]
    if not isinstance(value, bool):
        option += " " + shlex.quote(value if isinstance(value, str) else ",".join(value))
    return (
        f"\n    in the run file's [[data]] table:  {key} = {line}"
        f"\n    or with `limbwood inspect`:        {option}"
    )
