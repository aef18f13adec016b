"""A deck as one page that needs no other file."""

from dataclasses import asdict

import jinja2

from gclab.show import deck as decks
from gclab.show import svg
from gclab.show.deck import Deck


def render(deck: Deck, quiz: bool, shown: int, start: int) -> str:
    """It opens at the moment `start`, with `shown` panels visible."""
    shapes: dict[str, int] = {}  # most recur, so each is stored once
    panels = [{
        "name": panel.name,
        "wide": asdict(decks.wide(panel)),
        "tall": asdict(decks.tall(panel, deck)),
        "slides": [{"sentence": slide.sentence,
                    "question": slide.question and asdict(slide.question),
                    "parts": {name: [shapes.setdefault(shape, len(shapes)) for shape in part]
                              for name, part in slide.parts.items()}}
                   for slide in panel.slides]} for panel in deck.panels]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True,
        lstrip_blocks=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("viewer.html.j2").render(
        deck=deck, shown=shown, quiz=quiz,
        data={"panels": panels, "shapes": list(shapes), "moments": deck.moments, "start": start,
              "font": svg.SANS})
