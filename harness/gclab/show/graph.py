"""The object graph. Graphviz places every object and link that ever exists, once, so that nothing
moves between steps."""

import math
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gclab.errors import Failure, UsageError
from gclab.files import Json
from gclab.show import svg
from gclab.show.story import COLOURS, Step, Story

MOST_OBJECTS, MOST_LINKS = 150, 400
_NODE_HEIGHT, _TAG_ROOM, _MARGIN, _POINTS_PER_INCH = 52, 38, 30, 72
_USUAL_SHAPE = 2.1  # width over height of the room that the graph gets

Point = tuple[float, float]


@dataclass(frozen=True)
class Layout:
    width: float
    height: float
    boxes: dict[str, tuple[float, float, float]]  # left, top and width
    curves: dict[tuple[str, str], list[Point]]
    names_threads: bool


def _links(objects: Json) -> Iterator[tuple[str, str, str]]:
    """Tail, head and label. Slots are numbered where their order matters."""
    for name, each in objects.items():
        slots = defaultdict(list)
        for slot, target in each["links"]:
            slots[target].append(str(slot))
        yield from ((name, target, ",".join(numbers[:3]) if len(each["links"]) > 1 else "")
                    for target, numbers in slots.items())
        yield from ((name, each[kind], kind) for kind in ("key", "value") if kind in each)


def lay_out(stories: Sequence[Story]) -> Layout:
    graphs = {id(step.objects): step.objects for story in stories for step in story.steps}.values()
    names = list(dict.fromkeys(name for objects in graphs for name in objects))
    links = list(dict.fromkeys(link[:2] for objects in graphs for link in _links(objects)))
    if len(names) > MOST_OBJECTS or len(links) > MOST_LINKS:
        raise UsageError(f"a picture has room for {MOST_OBJECTS} objects and {MOST_LINKS} links, "
                         f"and this has {len(names)} and {len(links)}; --text has no such limit")
    threads = {thread for objects in graphs for each in objects.values()
               for thread in each["holders"]}
    candidates = [_run_dot(names, links, settings, len(threads) > 1)
                  for settings in ("rankdir=LR; nodesep=0.6; ranksep=0.7",
                                   "rankdir=LR; nodesep=0.6; ranksep=0.7; pack=22",
                                   "rankdir=TB; nodesep=0.45; ranksep=0.7")]
    return min(candidates, key=lambda each: max(each.width, each.height * _USUAL_SHAPE))


def _run_dot(names: Sequence[str], links: Sequence[tuple[str, str]], settings: str,
             names_threads: bool) -> Layout:
    number = {name: index for index, name in enumerate(names)}
    source = [f"digraph {{ {settings}; edge [arrowhead=none]",
              f'node [shape=box, fixedsize=true, label="", height={_NODE_HEIGHT / 72}]',
              *(f"{number[name]} [width={max(76, svg.text_width(name, 22) + 22) / 72}]"
                for name in names),
              *(f"{number[tail]} -> {number[head]}" for tail, head in links), "}"]
    try:
        done = subprocess.run(["dot", "-Tplain"], input="\n".join(source), capture_output=True,
                              text=True, check=True)
    except FileNotFoundError:
        raise Failure("drawing needs Graphviz's dot (the package graphviz); "
                      "--text does not") from None
    except subprocess.CalledProcessError as error:
        raise Failure(f"Graphviz failed: {error.stderr.strip()}") from None
    lines = [line.split() for line in done.stdout.replace("\\\n", "").splitlines()]
    width, height = (float(word) * _POINTS_PER_INCH for word in lines[0][2:4])

    def point(x: str, y: str) -> Point:
        return (float(x) * _POINTS_PER_INCH + _MARGIN,
                height - float(y) * _POINTS_PER_INCH + _TAG_ROOM)

    boxes, curves = {}, {}
    for kind, *words in lines:
        if kind == "node":
            (x, y), box_width = point(*words[1:3]), float(words[3]) * _POINTS_PER_INCH
            boxes[names[int(words[0])]] = (x - box_width / 2, y - _NODE_HEIGHT / 2, box_width)
        elif kind == "edge":
            numbers = words[3:3 + 2 * int(words[2])]
            curves[names[int(words[0])], names[int(words[1])]] = list(
                map(point, numbers[::2], numbers[1::2]))
    return Layout(width + 2 * _MARGIN, height + _TAG_ROOM + 10, boxes, curves, names_threads)


def draw(layout: Layout, step: Step) -> list[str]:
    status = step.status
    objects = {name: each for name, each in step.objects.items() if name in status}
    return [*(_link(layout.curves[tail, head], label, status[tail], status[head],
                    step.edge == (tail, head))
              for tail, head, label in _links(objects) if status[tail] != "freed"),
            *(_object(layout, name, step) for name in objects)]


def _link(curve: Sequence[Point], label: str, tail: str, head: str, in_focus: bool) -> str:
    dangles = head == "lost" and tail in COLOURS
    colour = (svg.ACCENT if in_focus else svg.ALARM if dangles
              else svg.INK if tail in COLOURS else svg.RULE)
    (x, y), (before_x, before_y) = curve[-1], curve[-3]
    angle = math.degrees(math.atan2(y - before_y, x - before_x))
    points = [f"{x:.1f},{y:.1f}" for x, y in curve]
    line = svg.tag("path", d=f"M{points[0]}C{' '.join(points[1:])}", fill="none", stroke=colour,
                   stroke_width=5 if in_focus or dangles else 2.2,
                   stroke_dasharray="3 5" if label.isalpha() else "none")
    tip = svg.tag("path", d="M2,0L-13,-7L-13,7Z", fill=colour,
                  transform=f"translate({x:.1f},{y:.1f}) rotate({angle:.0f})")
    return line + tip + (_label(curve, label) if label else "")


def _label(curve: Sequence[Point], label: str) -> str:
    """On the curve's first piece, a third of the way along."""
    x, y = (sum(weight * point[axis] for weight, point in zip((8, 12, 6, 1), curve)) / 27
            for axis in (0, 1))
    width = svg.text_width(label, 13) + 6
    return (svg.rect(x - width / 2, y - 8, width, 16, svg.PAPER, rx=6)
            + svg.text(x, y + 5, label, 13, svg.FAINT, text_anchor="middle"))


def _object(layout: Layout, name: str, step: Step) -> str:
    (x, y, width), status, facts = layout.boxes[name], step.status[name], step.objects[name]
    note = "" if status == "white" and not step.phase else status
    shapes = svg.labelled_box(x, y, width, _NODE_HEIGHT, status, name, note, 12)
    if name in step.focus:
        shapes += svg.ring(x, y, width, _NODE_HEIGHT, 12)
    roots = facts["holders"] if layout.names_threads else ["root"] * len(facts["holders"])
    roots = [*roots, *["shared"] * facts["shared"], *["lock"] * ("owner" in facts)]
    if roots:
        shapes += _root_tag(x + width / 2, y, ", ".join(roots), width + 30)
    elif facts["finalizer"]:
        shapes += svg.text(x + width / 2, y - 9, "finalizer", 14, svg.FAINT, text_anchor="middle")
    return svg.tag("g", shapes, data_object=name, data_status=status)


def _root_tag(x: float, y: float, words: str, most_width: float) -> str:
    size = svg.fitted(words, 15, most_width)
    width = svg.text_width(words, size) + 14
    return (svg.rect(x - width / 2, y - 33, width, 22, svg.ROOT, rx=4)
            + svg.tag("path", d=f"M{x - 8:.1f},{y - 12:.1f}h16l-8,12z", fill=svg.ROOT)
            + svg.text(x, y - 17, words, size, svg.PAPER, text_anchor="middle"))
