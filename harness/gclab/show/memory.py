"""Memory as a collector's view.c describes it: rows of cells, and lines of text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gclab.show import svg
from gclab.show.story import Step

_CELL_HEIGHT, _LEAST_CELL_WIDTH, _TITLE_HEIGHT, _POINTER_HEIGHT, _INSET = 48, 72, 30, 24, 7
_LINE_WIDTH = 820


@dataclass
class Row:
    title: str
    is_text: bool = False
    items: list[Sequence[str]] = field(default_factory=list)


def rows(step: Step) -> list[Row]:
    found: list[Row] = []
    for item in step.memory:
        if item[0] in ("row", "text"):
            found.append(Row(item[1], item[0] == "text"))
            continue
        if not found or found[-1].is_text:
            found.append(Row(""))
        found[-1].items.append(item)
    return found


def draw(step: Step) -> tuple[list[str], float, float]:
    """The shapes, and their width and height."""
    shapes, width, y = [], 0.0, 0.0
    for row in rows(step):
        size = svg.fitted(row.title, 18, _LINE_WIDTH)
        colour = svg.INK if row.is_text else svg.ROOT
        shapes.append(svg.text(_INSET, y + 21, row.title, size, colour))
        width = max(width, svg.text_width(row.title, size))
        y += _TITLE_HEIGHT - 3 * row.is_text
        for line in () if row.is_text else _wrapped(row.items):
            shapes += _line(step, line, y)
            width = max(width, sum(map(_width, line)) + _LEAST_CELL_WIDTH * any(
                item[0] == "pointer" for item in line[-1:]))
            y += _CELL_HEIGHT + 5 + _POINTER_HEIGHT * any(item[0] == "pointer" for item in line)
    return shapes, width + 2 * _INSET, y


def _note(kind: str, note: str) -> str:
    return "→ copy" if kind == "old" else note


def _width(item: Sequence[str]) -> float:
    kind, label, note = item
    return 0 if kind == "pointer" else max(_LEAST_CELL_WIDTH, svg.text_width(label, 22) + 16,
                                           svg.text_width(_note(kind, note), 15) + 10)


def _wrapped(items: Sequence[Sequence[str]]) -> Iterator[list[Sequence[str]]]:
    """A pointer goes to the next line with its cell."""
    line: list[Sequence[str]] = []
    for item in items:
        if line and sum(map(_width, [*line, item])) > _LINE_WIDTH:
            pointers: list[Sequence[str]] = []
            while line and line[-1][0] == "pointer":
                pointers.insert(0, line.pop())
            yield line
            line = pointers
        line.append(item)
    yield line


def _line(step: Step, items: Sequence[Sequence[str]], y: float) -> list[str]:
    shapes, rings, x = [], [], float(_INSET)
    pointers: dict[float, list[str]] = {}
    for item in items:
        kind, label, note = item
        if kind == "pointer":
            pointers.setdefault(x, []).append(label)
            continue
        look = step.status.get(label, "white") if kind == "object" else kind
        shapes.append(svg.labelled_box(x, y, _width(item), _CELL_HEIGHT, look, label,
                                       _note(kind, note), 0))
        if kind == "object" and label in step.focus:
            rings.append(svg.ring(x + 2, y + 2, _width(item) - 4, _CELL_HEIGHT - 4, 0))
        x += _width(item)
    if not shapes:
        shapes.append(svg.text(x + 10, y + 31, "empty", 18, svg.FAINT, font_style="italic"))
    return [*shapes, *rings, *(_pointer(x, y, " = ".join(names)) for x, names in pointers.items())]


def _pointer(x: float, top: float, name: str) -> str:
    bottom = top + _CELL_HEIGHT
    return (svg.tag("path", d=f"M{x:.1f},{top}V{bottom}l-6,21h12l-6,-21", fill=svg.ACCENT,
                    stroke=svg.ACCENT, stroke_width=2)
            + svg.text(x + 10, bottom + 21, name, 18, "#a34500", font_weight="bold"))


def describe(step: Step) -> Iterator[str]:
    """The same, as lines for a terminal."""
    def cell(kind: str, label: str, note: str) -> str:
        words = " ".join(filter(None, [label, _note(kind, note)]))
        return {"pointer": f"^{label}", "free": f"({words})"}.get(kind, f"[{words}]")

    for row in rows(step):
        cells = " ".join(cell(*item) for item in row.items)
        yield row.title if row.is_text else f"{row.title} | {cells}".rstrip()
