"""A fresh exercise: a random graph that is sure to have something to teach."""

import random
import string
from collections.abc import Iterator, Sequence

from gclab.show.deck import Deck
from gclab.show.story import Story

LEAST_OBJECTS, MOST_OBJECTS = 6, len(string.ascii_lowercase)
_SLOTS = 3


def scenario(seed: int, count: int) -> str:
    """It always has a shared object, a dead cycle, and garbage that names a survivor."""
    rng = random.Random(seed)
    names = list(string.ascii_lowercase[:count])
    shuffled = rng.sample(names, count)
    dead_count = rng.randint(2, max(2, count // 3 + 1))
    dead, alive = shuffled[:dead_count], shuffled[dead_count:]
    roots = alive[:rng.randint(1, 2)]
    links: dict[str, list[str]] = {name: [] for name in names}

    def link(parents: Sequence[str], child: str) -> None:
        with_room = [parent for parent in parents if parent != child
                     and len(links[parent]) < _SLOTS and child not in links[parent]]
        if with_room:
            links[rng.choice(with_room)].append(child)

    for group, first in ((alive, len(roots)), (dead, 1)):
        for index in range(first, len(group)):
            link(group[:index], group[index])
    link(dead[1:], dead[0])
    link(dead, rng.choice(alive))
    for child in rng.sample(alive[len(roots):], max(1, len(alive) // 4)):
        link(alive, child)

    return "\n".join([
        "version 1",
        f"# gclab show --random --seed {seed} --objects {count}",
        f"new {' '.join(names)} slots={_SLOTS}",
        *(f"link {parent} {child}" for parent in names for child in links[parent]),
        f"drop {' '.join(name for name in names if name not in roots)}",
        "say Which objects will die, and in what order will the collector reach the others?",
        "collect",
        "",
        "# The answer",
        f"expect dead {' '.join(sorted(dead))}",
        f"expect alive {' '.join(sorted(alive))}", ""])


def posed_at(deck: Deck) -> int:
    """The moment at which the graph is whole and the question is put."""
    return max((moment for moment, (line, _) in enumerate(deck.moments)
                if 0 < line <= deck.listing.index("collect")), default=0)


def orders(stories: Sequence[Story]) -> Iterator[str]:
    """The rest of the answer, from what each collector really did."""
    for story in stories:
        reached = dict.fromkeys(name for step in story.steps for name in step.focus
                                if step.source and step.status.get(name) in ("grey", "black"))
        if reached:
            yield f"# {story.collector} reaches them in the order {' '.join(reached)}"
