"""Check that includes point one way: mutators -> include; collectors -> spaces -> runtime."""
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The layers that each may include, besides itself. Each collector is a layer.
MAY_INCLUDE = {
    "include": (),
    "runtime": ("include",),
    "spaces": ("include", "runtime"),
    "collectors": ("include", "runtime", "spaces"),
    "mutators": ("include",),
}
INCLUDE_LINE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def layer_of(path: Path) -> str:
    return "/".join(path.parts[:2]) if path.parts[0] == "collectors" else path.parts[0]


def resolve(source: Path, name: str) -> Path | None:
    """The file of this tree that an include names, if any."""
    for folder in (str(source.parent), ".", "include", "mutators"):
        if (candidate := Path(os.path.normpath(Path(folder, name)))).is_file():
            return candidate
    return None


def is_allowed(source: Path, target: Path) -> bool:
    if source.parts[0] == "mutators" and target.is_relative_to("include/gclab/detail"):
        return False
    # Programs compile the fast paths, and they see nothing but the public headers.
    below = ("include",) if source.name == "gc_fast_paths.h" else MAY_INCLUDE[source.parts[0]]
    return layer_of(target) in (layer_of(source), *below)


def violations() -> Iterator[str]:
    for layer in MAY_INCLUDE:
        for source in sorted(Path(layer).rglob("*.[ch]")):
            for number, line in enumerate(source.read_text().splitlines(), start=1):
                found = INCLUDE_LINE.match(line)
                target = resolve(source, found[1]) if found else None
                if target and not is_allowed(source, target):
                    yield f"{source}:{number}: may not include {target}"


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or 0)
