"""Shapes as SVG text. Attributes carry all the style, so a slide looks the same in any program."""

import re
from html import escape
from types import MappingProxyType

INK, FAINT, RULE, PAPER = "#14171c", "#5b6470", "#b9c0c9", "#ffffff"
ACCENT, WASH, ALARM, ROOT = "#d55e00", "#fff0d9", "#c1121f", "#005fa3"
SANS, MONO = "DejaVu Sans, Verdana, sans-serif", "DejaVu Sans Mono, Menlo, Consolas, monospace"
WIDTH = 900  # of every part of a slide
_LETTER = 0.61  # of the font's size; rather more than the average

# Fill, text, outline and dashes. Each status is also written on the object.
LOOKS = MappingProxyType({
    "white": (PAPER, INK, INK, "none"),
    "grey": ("#b4bac2", INK, INK, "none"),
    "black": (INK, PAPER, "#7a828c", "none"),
    "dead": (PAPER, ALARM, ALARM, "7 4"),
    "freed": (PAPER, "#868e98", RULE, "2 4"),
    "lost": (ALARM, PAPER, ALARM, "none"),
    "old": ("#f1f3f5", FAINT, FAINT, "7 4"),
    "free": ("#eef8f1", "#1d6b3c", "#1d6b3c", "2 4"),
    "used": ("#e9e4d8", INK, FAINT, "none"),
    "marked": (ROOT, PAPER, "#8fbfe0", "none"),
})


def tag(name: str, content: str = "", /, **attributes: object) -> str:
    """`content` is markup. In an attribute's name, _ stands for -."""
    def written(value: object) -> str:
        return f"{round(value, 3):g}" if isinstance(value, float) else escape(str(value))

    text = "".join(f' {key.strip("_").replace("_", "-")}="{written(value)}"'
                   for key, value in attributes.items())
    return f"<{name}{text}>{content}</{name}>" if content else f"<{name}{text}/>"


def text(x: float, y: float, words: str, size: float, fill: str = INK, **attributes: object) -> str:
    return tag("text", _escaped(words), x=x, y=y, font_size=size, fill=fill, **attributes)


def sentence(x: float, y: float, words: str, size: float, fill: str) -> str:
    """Names stand out, or one called "a" would be lost. They are between backquotes."""
    markup = re.sub(r"`([^`]+)`", tag("tspan", r"\1", font_weight="bold", fill=ROOT),
                    _escaped(words))
    return tag("text", markup, x=x, y=y, font_size=size, fill=fill)


def _escaped(words: str) -> str:
    return escape(re.sub(r"[\x00-\x1f]", " ", words))  # XML has no control characters


def text_width(words: str, size: float) -> float:
    return len(words) * size * _LETTER


def fitted(words: str, size: float, width: float) -> float:
    """The size, or the smaller one at which the words fit."""
    return min(size, size * width / max(1, text_width(words, size)))


def rect(x: float, y: float, width: float, height: float, fill: str, **attributes: object) -> str:
    return tag("rect", x=x, y=y, width=width, height=height, fill=fill, **attributes)


def labelled_box(x: float, y: float, width: float, height: float, look: str, label: str, note: str,
                 corner: int) -> str:
    fill, ink, outline, dashes = LOOKS[look]
    middle = x + width / 2
    decoration = "line-through" if look in ("dead", "freed", "lost") else "none"
    return (rect(x, y, width, height, fill, rx=corner, stroke=outline, stroke_width=2,
                 stroke_dasharray=dashes)
            + text(middle, y + height / 2 + (-1 if note else 7), label, 20, ink,
                   text_anchor="middle", font_weight="bold", text_decoration=decoration)
            + (text(middle, y + height / 2 + 18, note, 15, ink, text_anchor="middle")
               if note else ""))


def ring(x: float, y: float, width: float, height: float, corner: int) -> str:
    """Around what a step is about."""
    return rect(x - 4, y - 4, width + 8, height + 8, "none", rx=corner + 4, stroke=ACCENT,
                stroke_width=5, class_="focus")
