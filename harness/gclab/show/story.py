"""From a run's events to its steps: what to draw and what to say at each."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from gclab.files import Json
from gclab.show.vocabulary import EVENTS, PHASES, STATEMENTS, Meaning

COLOURS = ("white", "grey", "black")
_MOST_NAMES = 8


@dataclass(frozen=True)
class Question:
    text: str
    answer: tuple[str, ...]
    several: bool


@dataclass(frozen=True)
class Source:
    file: str
    line: int
    leads: bool


@dataclass(frozen=True)
class Step:
    line: int  # of the scenario; 0 before the first
    event: str
    sentence: str
    objects: Json  # the program's graph: roots and links, by name
    status: dict[str, str]  # a colour, or dead, freed or lost
    memory: list[list[str]]
    phase: str = ""
    focus: tuple[str, ...] = ()
    edge: tuple[str, str] | None = None
    source: Source | None = None
    question: Question | None = None  # to ask before this step is shown


@dataclass
class Story:
    collector: str
    steps: list[Step] = field(default_factory=list)
    failure: str = ""
    failed_line: int = 0
    reachable: list[str] | None = None  # at the end, by the verifier's own trace


def listed(names: Sequence[str]) -> str:
    names = [f"`{name}`" for name in names]
    if len(names) > _MOST_NAMES:
        names = [*names[:_MOST_NAMES - 1], f"{len(names) - _MOST_NAMES + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _quoted(event: Json) -> Json:
    return event | {key: f"`{event[key]}`" for key in ("a", "b", "thread", "turn") if key in event}


def tell(collector: str, events: Sequence[Json]) -> Story:
    teller = _Teller(collector, events)
    line, by_line = 0, defaultdict(list)
    for event in events:
        line = event["line"] if event["event"] == "statement" else line
        by_line[line].append(event)
    for line, group in by_line.items():
        teller.tell_line(line, group)
    return teller.story


def timeline(stories: Sequence[Story]) -> list[tuple[int, list[int]]]:
    """Each moment's line, and each story's step: at every line, the quicker wait for the rest."""
    by_line: dict[int, list[list[int]]] = defaultdict(lambda: [[] for _ in stories])
    for column, story in enumerate(stories):
        for index, step in enumerate(story.steps):
            by_line[step.line][column].append(index)
    moments, now = [], [0] * len(stories)
    for line, columns in sorted(by_line.items()):
        for turn in range(max(map(len, columns))):
            now = [steps[turn] if turn < len(steps) else was for steps, was in zip(columns, now)]
            moments.append((line, now))
    return moments


def _superseded(events: Sequence[Json]) -> set[str]:
    """The runtime's guesses that this collector's own hooks tell better."""
    kinds = {event["event"] for event in events} - {"slots", "bits"}
    hooks = [EVENTS[kind] for kind in kinds if kind in EVENTS]
    told = {"slots": any(hook.scans for hook in hooks),
            "bits": any(hook.sets_bits for hook in hooks)}
    return {guess for guess in told if told[guess]}


class _Teller:
    def __init__(self, collector: str, events: Sequence[Json]) -> None:
        self.story = Story(collector)
        self._superseded = _superseded(events)
        self._now = Step(0, "start", "The heap is empty.", {}, {}, [])
        self._status: dict[str, str] = {}
        self._addresses: dict[str, int] = {}
        self._parent = self._scanned = self._root = ""
        self._weak_phase: Source | None = None  # where the collector has the runtime find the dead
        # Of the line being told.
        self._asides: list[str] = []
        self._aside_source: Source | None = None
        self._reported: set[str] = set()

    # ---- One line of the scenario ----

    def tell_line(self, line: int, events: Sequence[Json]) -> None:
        statements = [event for event in events if event["event"] == "statement"]
        first, alive = len(self.story.steps), self._living()
        self._now = replace(self._now, line=line)
        self._asides, self._aside_source, self._reported = [], None, set()
        for kind, run in groupby(events, lambda event: str(event["event"])):
            self._tell_run(kind, list(run), statements)
        if self.story.failure:
            self._add("failed", f"The run fails here: {self.story.failure}")
        elif not statements:
            self._add("start", self._now.sentence)
        elif statements[0]["verb"] != "expect":
            died = [name for name in alive if name not in self._living()]
            self._end_line(statements, died)
            if died or statements[0]["verb"] == "collect":
                question = Question("Which objects will this find dead?", tuple(died), True)
                self.story.steps[first] = replace(self.story.steps[first], question=question)

    def _tell_run(self, kind: str, run: list[Json], statements: Sequence[Json]) -> None:
        if kind == "dead":
            return self._tell_deaths(run)
        for event in run:
            if kind == "graph":
                self._now = replace(self._now, objects=event["objects"])
                statements[0]["turn"] = event["thread"]
            elif kind == "state":
                self._settle(event)
            elif kind == "skipped":
                self._asides.append(f"Note: {event['text']}.")
            elif kind == "failed":
                self.story.failure = event["text"]
                self.story.failed_line = event.get("line", self._now.line)
            elif kind == "verified":
                self.story.reachable = event["reachable"]
            elif kind != "statement":
                self._tell_event(event)

    def _end_line(self, statements: Sequence[Json], died: Sequence[str]) -> None:
        first = statements[0]
        names = [statement["a"] for statement in statements if "a" in statement]
        several = len(names) > 1
        verb = "unlink" if first["verb"] == "link" and "b" not in first else first["verb"]
        sentence = STATEMENTS[verb].format_map(
            {**_quoted(first), "a": listed(names),
             "it": "them" if several else "it", "a_root": "roots" if several else "a root"})
        lost = [name for name in died if self._status[name] == "lost"]
        if lost:
            sentence = f"The program can still reach {listed(lost)}, which the collector has lost."
        elif died or verb == "collect":
            sentence += f" Found dead: {listed(died)}." if died else " Nothing was found dead."
        self._add(first["verb"], " ".join([sentence, *self._asides]), focus=tuple(names or lost),
                  edge=(first["a"], first["b"]) if "b" in first else None,
                  source=self._aside_source)

    def _settle(self, state: Json) -> None:
        """Between two statements the watches know where every object is, hooks or none."""
        addresses = state["addresses"]
        moved = [name for name, address in addresses.items()
                 if self._addresses.get(name, address) != address and name not in self._reported]
        if moved:
            self._asides.append(f"Moved: {listed(moved)}.")
        in_memory = {label for kind, label, _ in state["memory"] if kind == "object"}
        for name in self._now.objects:
            if name in addresses:
                self._status[name] = "white"
            elif self._status.get(name) != "lost":
                self._status[name] = self._fate(name, "dead" if name in in_memory else "freed")
        self._addresses = addresses
        self._parent = self._scanned = ""
        self._now = replace(self._now, phase="")
        self._look(state)

    # ---- The collector's steps ----

    def _kind_of(self, event: Json) -> str:
        """Some events mean something else in some circumstances."""
        variants = {"bits": (event.get("n") == 0, "bits_cleared"),
                    "flagged_live": (event.get("n") == 0, "flagged_leaf"),
                    "shaded_by_thread": (event.get("a") == self._root, "shaded_root"),
                    "decremented": (event.get("n") == 0, "zero_count"),
                    "passing_on": (event.get("n") == 0, "letting_go"),
                    "copied": ("colours" in event, "promoted")}
        applies, variant = variants.get(event["event"], (False, ""))
        return variant if applies else str(event["event"])

    def _tell_event(self, event: Json) -> None:
        kind = self._kind_of(event)
        meaning = EVENTS.get(kind, Meaning(kind.replace("_", " ") + (": {a}." if "a" in event
                                                                     else ".")))
        if event["event"] in self._superseded:
            return
        if "{b}" in meaning.sentence and "b" not in event:
            return
        if meaning.of_white and self._status.get(event.get("a", "")) != "white":
            return
        source = Source(event["file"], event["line"], meaning.leads)
        if meaning.of_program:
            self._asides.append(self._fill(meaning, event))
            self._aside_source = source
        elif kind == "root":
            self._root = event["a"]
        elif kind == "phase":
            self._enter_phase(event, source)
        elif kind == "collected":
            self._parent = self._scanned = ""
            self._status |= dict.fromkeys(self._living(), "white")
        else:
            self._take_step(kind, meaning, event, source)

    def _enter_phase(self, event: Json, source: Source) -> None:
        name = event["name"]
        self._weak_phase = source if name == "weak" else None
        self._look(event)
        self._now = replace(self._now, phase=name or self._now.phase)
        if sentence := PHASES.get(name, f"The phase “{name}” begins."):
            self._add("phase", self._finish_scan() + sentence, source=source)

    def _take_step(self, kind: str, meaning: Meaning, event: Json, source: Source) -> None:
        name = event.get("a", "")
        sentence = self._fill(meaning, event)
        edge = (self._parent, name) if self._is_child(name) and not meaning.scans else None
        if meaning.scans or "freed" in event or meaning.status in ("white", "freed"):
            sentence = self._finish_scan() + sentence
        if meaning.scans or kind in ("remembered_root", "logged_slot"):
            self._parent, self._scanned = name, name if meaning.scans else ""
        if meaning.status and name in self._status:
            self._status[name] = self._fate(name, meaning.status)
        for freed in event.get("freed", []):
            self._status[freed] = self._fate(freed, "freed")
        if kind in ("copied", "moved", "evacuated", "promoted"):
            self._reported.add(name)
        self._root = ""
        self._look(event)
        question = Question(f"Which object is {meaning.asks} next?", (name,), False)
        self._add(kind, sentence, focus=(name,) if name else (), edge=edge, source=source,
                  question=question if meaning.asks and name else None)

    def _tell_deaths(self, events: Sequence[Json]) -> None:
        names = [event["a"] for event in events]
        done = self._finish_scan()
        for name in names:
            self._status[name] = self._fate(name, "dead")
        self._look(events[-1])
        meaning = EVENTS["uncounted" if self._now.phase == "decrement" else "dead"]
        sentence = done + meaning.sentence.format(a=listed(names))
        if lost := [name for name in names if self._status[name] == "lost"]:
            sentence = f"Tracing is over and never reached {listed(lost)}, though the program can."
        self._add("dead", sentence, focus=tuple(names),
                  source=self._weak_phase or Source(events[-1]["file"], events[-1]["line"], False))

    # ---- Helpers ----

    def _living(self) -> list[str]:
        return [name for name, status in self._status.items() if status in COLOURS]

    def _fate(self, name: str, status: str) -> str:
        is_gone = status not in COLOURS
        return "lost" if is_gone and self._now.objects[name]["reachable"] else status

    def _is_child(self, name: str) -> bool:
        links = self._now.objects.get(self._parent, {}).get("links", [])
        return name != self._root and any(target == name for _, target in links)

    def _finish_scan(self) -> str:
        name, self._scanned, self._parent = self._scanned, "", ""
        if self._status.get(name) not in ("white", "grey"):
            return ""
        self._status[name] = "black"
        return f"`{name}` is done, so it is black. "

    def _fill(self, meaning: Meaning, event: Json) -> str:
        name = event.get("a", "")
        is_shared = self._now.objects.get(name, {}).get("shared")
        why = (f"A root names `{name}`" if name == self._root
               else f"`{self._parent}` names `{name}`" if self._is_child(name)
               else f"A persistent root names `{name}`" if is_shared
               else f"The trace reaches `{name}`")
        freed = f" That frees {listed(sorted(event['freed']))}." if event.get("freed") else ""
        fields = {**_quoted(event), "why": why, "freed": freed}
        return meaning.sentence.format_map(defaultdict(lambda: "?", fields))

    def _look(self, event: Json) -> None:
        """What the collector says of itself wins over what its events imply."""
        for name, colour in event.get("colours", {}).items():
            # In mid-step, an object may be grey only in a local variable.
            if self._status.get(name) in COLOURS and (colour or self._status[name] != "grey"):
                self._status[name] = COLOURS[colour]
        phase = event.get("phase", "idle")
        self._now = replace(self._now, memory=event["memory"],
                            phase=self._now.phase if phase == "idle" else phase)

    def _add(self, event: str, sentence: str, focus: Iterable[str] = (),
             edge: tuple[str, str] | None = None, source: Source | None = None,
             question: Question | None = None) -> None:
        self.story.steps.append(replace(
            self._now, event=event, sentence=sentence, status=dict(self._status),
            focus=tuple(focus), edge=edge, source=source, question=question))
