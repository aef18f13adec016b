"""Heap options on their way to a program, in GCLAB_OPTIONS."""

from collections.abc import Mapping
from pathlib import Path

from gclab import process
from gclab.errors import UsageError, unknown
from gclab.files import Json

REFUSED = 2
_TIMEOUT_S = 60


def environment(options: Mapping[str, str]) -> dict[str, str]:
    return {"GCLAB_OPTIONS": ",".join(f"{key}={value}" for key, value in options.items())}


def check_key(description: Json, key: str) -> None:
    valid = [option["name"] for option in description["options"]]
    if key not in valid:
        raise unknown(f"{description['name']} option", key, valid)


def refusal(describe: Path, options: Mapping[str, str]) -> str | None:
    """Why the collector of this bin/describe makes no heap with these options, if it does not."""
    for key, value in options.items():
        if "," in value:
            raise UsageError(f"the value of {key} cannot hold a comma: {value!r}")
    message = bytearray()
    ending = process.run([describe, "--try-options"], environment(options), _TIMEOUT_S,
                         stdout=message.extend, stderr=message.extend)
    return message.decode(errors="replace").strip() if ending.code == REFUSED else None
