"""Slides: the one drawing of a step that both the page and an exported SVG use.

A slide has five parts, each a list of shapes. An arrangement gives each part its place: wide for a
collector on its own, and tall for several side by side.
"""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from gclab.show import graph, memory, source, story, svg
from gclab.show.story import Question, Step, Story

Size = tuple[float, float]
_GAP, _HEAD, _CAPTION, _CODE, _TALL_PICTURES = 24, 46, 104, 112, 690
_WIDE_PICTURES, _WIDE_TEXT, _MOST_MAGNIFIED = (1500, 540), 1.3, 1.6


@dataclass(frozen=True)
class Slide:
    parts: dict[str, list[str]]  # head, caption, picture, memory and code
    sentence: str
    question: Question | None = None


@dataclass(frozen=True)
class Panel:
    name: str
    slides: list[Slide]
    picture: Size  # the most room that any slide needs for these two
    memory: Size


@dataclass(frozen=True)
class Deck:
    title: str
    panels: list[Panel]
    moments: list[tuple[int, list[int]]]  # a line of the listing, and each panel's slide
    listing: Sequence[str] = ()


@dataclass(frozen=True)
class Arrangement:
    width: float
    height: float
    transforms: dict[str, str]


# ---- Parts ----

def head(name: str, badge: str) -> list[str]:
    size = svg.fitted(name, 28, 500)
    shapes = [svg.text(6, 31, name, size, font_weight="bold")]
    if badge:
        width = svg.text_width(badge, 20) + 22
        left = svg.text_width(name, size) * 1.15 + 30
        shapes += [svg.rect(left, 5, width, 34, svg.WASH, rx=17, stroke=svg.ACCENT),
                   svg.text(left + width / 2, 29, badge, 20, text_anchor="middle")]
    return shapes


def caption(sentence: str, colour: str = svg.INK) -> list[str]:
    for size in range(27, 11, -1):
        lines = textwrap.wrap(sentence, int((svg.WIDTH - 30) / (0.55 * size)))
        if len(lines) * size * 1.25 <= _CAPTION:
            break
    return [svg.rect(0, 4, 6, _CAPTION - 10, svg.ACCENT),
            *(svg.sentence(18, (row + 1) * size * 1.25 - 4, line, size, colour)
              for row, line in enumerate(lines[:int(_CAPTION / size / 1.25)]))]


def _code(excerpt: source.Excerpt) -> list[str]:
    size = max(13, min(svg.fitted(line, 19, svg.WIDTH - 44) for line in excerpt.lines))
    shapes = [svg.rect(0, 0, svg.WIDTH, _CODE - 4, "#f3f5f7", rx=6),
              svg.text(10, 22, excerpt.place, 16, svg.FAINT),
              svg.rect(0, 30 + 25 * excerpt.chosen, svg.WIDTH, 25, "#ffe0b0"),
              svg.text(7, 48 + 25 * excerpt.chosen, "▶", 15, svg.ACCENT)]
    return shapes + [svg.text(30, 48 + 25 * row, line[:108].replace(" ", "\N{NO-BREAK SPACE}"),
                              size, svg.INK if row == excerpt.chosen else svg.FAINT,
                              font_family=svg.MONO)
                     for row, line in enumerate(excerpt.lines)]


def _excerpt(step: Step, title: str, listing: Sequence[str]) -> source.Excerpt | None:
    if step.source:
        return source.excerpt(step.source)
    # The lines to come stay hidden, for the quiz's sake.
    lines = tuple(listing[max(0, step.line - 3):step.line])
    return source.Excerpt(f"{title}:{step.line}", lines, len(lines) - 1) if lines else None


def of_stories(title: str, listing: Sequence[str], stories: Sequence[Story]) -> Deck:
    layout = graph.lay_out(stories)
    panels = []
    for each in stories:
        slides, room = [], (1.0, 1.0)
        for step in each.steps:
            cells, width, height = memory.draw(step)
            room = (max(room[0], width), max(room[1], height))
            excerpt = _excerpt(step, title, listing)
            is_bad = step.event == "failed" or "lost" in map(step.status.get, step.focus)
            slides.append(Slide({
                "head": head(each.collector, step.phase and f"phase: {step.phase}"),
                "caption": caption(step.sentence, svg.ALARM if is_bad else svg.INK),
                "picture": graph.draw(layout, step), "memory": cells,
                "code": _code(excerpt) if excerpt else []}, step.sentence, step.question))
        panels.append(Panel(each.collector, slides, (layout.width, layout.height), room))
    return Deck(title, panels, story.timeline(stories), listing)


# ---- Arrangements ----

def _fit(size: Size, x: float, y: float, room: Size, centring: Size = (0.5, 0.5)) -> str:
    scale = min(room[0] / size[0], room[1] / size[1], _MOST_MAGNIFIED)
    x, y = (start + share * (most - scale * used)
            for start, share, most, used in zip((x, y), centring, room, size))
    return f"translate({x:.1f},{y:.1f}) scale({scale:.3f})"


def wide(panel: Panel) -> Arrangement:
    """The two pictures share the width in proportion to their own."""
    width, pictures = _WIDE_PICTURES
    top = _HEAD + _CAPTION * _WIDE_TEXT
    split = width * min(0.6, max(0.38, panel.picture[0] / (panel.picture[0] + panel.memory[0])))
    return Arrangement(width, top + pictures + _GAP / 2 + _CODE * _WIDE_TEXT, {
        "head": "translate(0,0)", "caption": f"translate(0,{_HEAD}) scale({_WIDE_TEXT})",
        "picture": _fit(panel.picture, 0, top, (split - _GAP, pictures)),
        "memory": _fit(panel.memory, split, top, (width - split, pictures), (0, 0.5)),
        "code": f"translate(0,{top + pictures + _GAP / 2}) scale({_WIDE_TEXT})"})


def tall(panel: Panel, deck: Deck) -> Arrangement:
    """Panels that fit on one screen share out their height alike, so that their graphs line up."""
    peers = deck.panels if len(deck.panels) <= 3 else [panel]
    wanted = max(each.memory[1] for each in peers)
    for_memory = _TALL_PICTURES * min(0.62, max(0.3, wanted / (wanted + panel.picture[1])))
    top, foot = _HEAD + _CAPTION, _HEAD + _CAPTION + _TALL_PICTURES
    return Arrangement(svg.WIDTH, foot + _CODE, {
        "head": "translate(0,0)", "caption": f"translate(0,{_HEAD})",
        "picture": _fit(panel.picture, 0, top, (svg.WIDTH, _TALL_PICTURES - for_memory - 12)),
        "memory": _fit(panel.memory, 0, foot - for_memory, (svg.WIDTH, for_memory - 6), (0, 0)),
        "code": f"translate(0,{foot})"})


def to_svg(deck: Deck, moment: int) -> str:
    groups, x, height = [], float(_GAP), 0.0
    for panel, index in zip(deck.panels, deck.moments[moment][1]):
        places = wide(panel) if len(deck.panels) == 1 else tall(panel, deck)
        parts = "".join(svg.tag("g", "".join(shapes), transform=places.transforms[name])
                        for name, shapes in panel.slides[index].parts.items())
        groups.append(svg.tag("g", parts, transform=f"translate({x},{_GAP})"))
        x, height = x + places.width + _GAP, places.height + 2 * _GAP
    return svg.tag("svg", svg.rect(0, 0, x, height, svg.PAPER) + "".join(groups),
                   xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {x:g} {height:g}",
                   font_family=svg.SANS) + "\n"
