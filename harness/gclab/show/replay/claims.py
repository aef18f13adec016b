"""What the words of a sentence claim of the picture, and of the lit line."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gclab.show.replay.frame import Frame

_ONE, _SOME = r"`([^`]+)`", r"(`[^`]+`(?:(?:, | and )(?:`[^`]+`|\d+ more))*)"
_GONE = ("dead", "freed", "lost")

# The kinds of line.
_MARKS = r"(set_bits|mark\w*|paint|set_live|atomic_(store|exchange|fetch_x?or)\w*)\("
_FREES = r"(free|give|release|need|refund|drop_buffer|sweep|store_word)\w*\("
_LOOPS, _POPS = r"^(for|while|GC_EACH\w+) ?\(", r"(pop|next_grey)\w*\("
_PUSHES, _FORWARDS = r"(push|PUSH|grey_add)\w*\(|count\+\+\]", r"forward\w*\(|atomic_store"
_COUNTS, _PHASES = r"(set_bits|set_count|bury)\(", r"enter_phase\("


class Claim(NamedTuple):
    words: str
    holds: Callable[..., object]  # of the frames before and after, and the words' groups
    line: str = ""


def _some(words: str) -> list[str]:
    return re.findall(_ONE, words)


def _anything(*_: object) -> bool:
    """For words that explain, and claim nothing that a picture shows."""
    return True


def _turns(was: str, status: str) -> Callable[..., bool]:
    return lambda before, after, *_: (before.are([after.subject], *was.split())
                                      and after.are([after.subject], status))


def _names(_: Frame, after: Frame, parent: str, child: str) -> bool:
    return (child in after.children(parent) and child == after.subject
            and list(after.step["edge"] or ()) == [parent, child])


def _comes_off(before: Frame, after: Frame, name: str) -> bool:
    waiting = [each for each in before.names("work list") if before.status[each] != "black"]
    return after.scanned == name and (waiting[-1:] == [name] or not before.has_row("work list"))


def _is_copied(before: Frame, after: Frame, name: str) -> bool:
    return before.are([name], "white") and name in after.names(kind="old") and name in after.names()


def _slides(before: Frame, after: Frame, name: str) -> bool:
    survivors = [[each for each in frame.names() if each in after.living()]
                 for frame in (before, after)]
    return (survivors[0] == survivors[1] and after.names().index(name) <= before.names().index(name)
            and before.cells() != after.cells())


def _count_changes(by: int) -> Callable[..., bool]:
    def holds(before: Frame, after: Frame, *groups: str) -> bool:
        counts = [frame.objects[after.subject]["refcount"] for frame in (before, after)]
        return counts in ([int(groups[-1]) - by, int(groups[-1])], [None, None])
    return holds


def _count_is(count: int) -> Callable[..., bool]:
    return lambda _, after, names: all(after.objects[name]["refcount"] in (count, None)
                                       for name in _some(names))


def _found_dead(before: Frame, after: Frame, names: str) -> bool:
    return after.are(_some(names), "dead", "freed") and after.reachable().isdisjoint(_some(names))


def _is_traced(_: Frame, after: Frame) -> bool:
    old = [name for name in after.reachable() if after.objects[name]["age"] != "young"]
    return "grey" not in after.status.values() and not after.scanned and after.are(
        old, "black", "lost")


def _counts_are_right(_: Frame, after: Frame) -> bool:
    for name in after.living():
        each = after.objects[name]
        references = len(each["holders"]) + each["shared"] + sum(
            after.children(parent).count(name) for parent in after.living())
        if each["refcount"] not in (references, -1, None) and not each["locked"]:
            return False
    return True


def _stays_garbage(_: Frame, after: Frame, names: str) -> bool:
    return set(_some(names)) <= set(after.living()) - after.reachable()


def _hangs_from_a_cycle(_: Frame, after: Frame) -> bool:
    garbage = set(after.living()) - after.reachable()
    return all(any(name in after.children(other) for other in garbage) for name in garbage)


def _holds(wanted: bool) -> Callable[..., bool]:
    return lambda _, after, thread, names: all(
        (thread in after.objects[name]["holders"]) == wanted for name in _some(names))


def _is_shared(wanted: bool) -> Callable[..., bool]:
    return lambda _, after, names: all(after.objects[name]["shared"] == wanted
                                       for name in _some(names))


def _is_logged(_: Frame, after: Frame, slot: str, name: str, *old: str) -> bool:
    return any(label == f"{name}.{slot}" and (not old or note == f"was {old[0]}")
               for _, label, note in after.cells("log"))


def _is_remembered(frame: Frame, name: str) -> bool:
    return any(label.partition(".")[0] == name for _, label, _ in frame.cells("remembered"))


def _table_entry(frame: Frame, name: str) -> str:
    return {label: note for _, label, note in frame.cells("forwarding table")}[name]


def _slots_in_memory(frame: Frame, name: str) -> list[str]:
    """A stale one ends in a star."""
    return [word for kind, label, note in frame.cells() if (kind, label) == ("object", name)
            for word in note.split()[1:]]


def _is_evacuated(_: Frame, after: Frame, name: str) -> bool:
    region = _table_entry(after, name).removeprefix("to ")
    return any(row["title"].partition(",")[0] == region
               and ["object", name] in [cell[:2] for cell in row["cells"]]
               for row in after.step["rows"])


def _is_healed(before: Frame, after: Frame, parent: str, child: str) -> bool:
    was, now = (_slots_in_memory(frame, parent).count(f"{child}*") for frame in (before, after))
    knows = [*after.children(parent), after.objects[parent]["key"], after.objects[parent]["value"]]
    return child in knows and now in (was - 1, was if not was else None)


CLAIMS = (
    # How the collector came to an object
    Claim(rf"^{_ONE} names {_ONE},", _names),
    Claim(rf"^A root names {_ONE}", lambda _, after, name: after.is_root(name)),
    Claim(rf"^The key of {_ONE} is alive, and its value is {_ONE}", lambda _, after, holder, name: (
        after.objects[holder]["value"] == name and after.objects[holder]["key"] in after.living())),
    Claim(rf"^The ephemeron {_ONE} knows of {_ONE}", lambda _, after, holder, name: name in (
        after.objects[holder]["key"], after.objects[holder]["value"])),
    Claim(rf"^{_ONE} can be reached from {_ONE}",
          lambda _, after, name, parent: name in after.children(parent)),
    Claim(rf"^Tracing has not reached {_ONE}, the key of {_ONE}", lambda before, after, key, name: (
        before.objects[name]["key"] == key and after.are([key], "white")
        and not after.objects[name]["key"]), r"clear\("),
    Claim(rf"^The finalizer of {_ONE} has run", lambda before, after, name: (
        before.objects[name]["finalizer"] and not after.objects[name]["finalizer"])),
    Claim(rf"^A finalizer has yet to run on {_ONE}",
          lambda _, after, name: after.objects[name]["finalizer"]),

    # Marking and sweeping
    Claim(r"which is white", lambda before, after: before.are([after.subject], "white")),
    Claim(r"which is grey already", _turns("grey", "grey")),
    Claim(r"(turns|shades it) grey|greys it", _turns("white", "grey")),
    Claim(r"it is marked|live is set|bits in its header become", _anything, _MARKS),
    Claim(r"(shades|greys) it\b|so it goes on the work list|joins the shaded", _anything, _PUSHES),
    Claim(r"is scanned at once", lambda _, after: after.scanned == after.subject, r"visit\("),
    Claim(r"it is black at once", _turns("white", "black")),
    Claim(r"setting live", _anything, _MARKS),
    Claim(r"goes (back )?on the work list", lambda _, after, __: (
        after.subject in after.in_role("stack", "waiting") or not after.has_row("work list"))),
    Claim(rf"^{_ONE} goes on the work list", _anything, _PUSHES),
    Claim(rf"^{_ONE} comes off the work list", _comes_off, _POPS + r"|grey_large"),
    Claim(rf"^The marker takes {_ONE}, makes it black",
          lambda _, after, name: after.are([name], "black"), _MARKS),
    Claim(rf"^The collector visits the slots of {_ONE}",
          lambda _, after, name: after.scanned == name, r"visit_slots\("),
    Claim(rf"^{_SOME} (?:is|are) done, and black", lambda before, after, names: (
        before.are(_some(names), "grey", "white") and after.are(_some(names), "black"))),
    Claim(rf"^{_SOME} (?:is|are) (grey|black) now",
          lambda _, after, names, colour: after.are(_some(names), colour)),
    Claim(r"^No grey object is left, so tracing is over", _is_traced, _LOOPS + r"|process_weak"),
    Claim(rf"^(?:Never reached|At 0), and so garbage: {_SOME}", _found_dead),
    Claim(r"^It has found no garbage", lambda before, after: before.living() == after.living()),
    Claim(rf"^(?:It has lost|The program can still reach) {_SOME}", lambda _, after, names: (
        after.are(_some(names), "lost") and after.reachable().issuperset(_some(names)))),
    Claim(r"[Ii]ts mark is cleared", _turns("black", "white"), _MARKS),
    Claim(r"header of `[^`]+` are cleared", _turns("white grey black", "white"), _MARKS),
    Claim(rf"^The sweep finds {_ONE} marked", lambda before, _, name: before.are([name], "black")),
    Claim(rf"^Nothing keeps {_ONE} alive, so its memory is freed", lambda _, after, name: (
        after.are([name], "freed") and name not in after.reachable()), _FREES),
    Claim(rf"^That frees {_SOME}", lambda before, after, names: (
        before.are(_some(names), "dead", "lost") and after.are(_some(names), "freed", "lost"))),
    Claim(r"^No survivor is left in that space, so it is freed", _anything, _FREES),
    Claim(r"^One (block|word of flags) (is swept|is judged|sweeps)", _anything,
          _FREES + r"|free_lines ="),
    Claim(rf"^{_SOME} stays?(, white again)?\.", lambda _, after, names, white: after.are(
        _some(names), *["white"] if white else ["white", "black"])),

    # Moving
    Claim(rf"so {_ONE} is copied", _is_copied, _FORWARDS),
    Claim(r"so it is copied out", lambda before, after: _is_copied(before, after, after.subject),
          _FORWARDS),
    Claim(r"which does not move", lambda _, after: after.subject not in after.names(kind="old")),
    Claim(r"^Its old header now holds", lambda _, after: after.subject in after.names(kind="old")),
    Claim(r"which has been copied already",
          lambda before, after: after.subject in before.names(kind="old"), r"forwardee\("),
    Claim(r"^The halves swap roles", lambda before, after: (
        before.names("to-space") == after.names("from-space")), r"scan = .*free ="),
    Claim(r"^To-space is empty", lambda _, after: not after.names("to-space")),
    Claim(rf"^Scan has not caught up with free: it points at {_ONE}", lambda _, after, name: (
        after.at_pointer("scan") == after.scanned == name), r"scan"),
    Claim(rf"^{_ONE} lies below the first gap", lambda _, after, name: after.are(
        after.names()[:after.names().index(name)], "white")),
    Claim(rf"^{_ONE} is given its new place", lambda _, after, name: after.are([name], "black"),
          r"address_next_survivor\("),
    Claim(rf"^Slot (\d+) of {_ONE} names {_ONE}, which is going to move",
          lambda _, after, slot, parent, name: after.slots(parent)[int(slot)] == name
          and after.has_row(f"{name} → {parent}.{slot}"), r"word = .*slot"),
    Claim(rf"^Slot (\d+) of {_ONE} comes off the list of {_ONE}",
          lambda _, after, slot, parent, name: after.slots(parent)[int(slot)] == name, r"\*slot ="),
    Claim(rf"^{_ONE} slides down", _slides, r"memmove\("),
    Claim(r"loses its mark", _turns("black", "white")),
    Claim(rf"^Moved: {_SOME}", lambda _, after, names: set(_some(names)) <= set(after.living())),

    # Counting
    Claim(r"its count rises to (\d+)", _count_changes(1), _COUNTS),
    Claim(r"falls to (\d+)", _count_changes(-1), _COUNTS),
    Claim(r"so it is dead|^It is dead", _turns("white grey black dead", "dead")),
    Claim(r"^Its count has left 0",
          lambda _, after: after.objects[after.subject]["refcount"] != 0),
    Claim(rf"^The count of {_SOME} goes back to 0", _count_is(0), _COUNTS),
    Claim(rf"^At 0, and so garbage: {_SOME}", _count_is(0)),
    Claim(rf"knows of {_SOME}, so its count sticks", _count_is(-1), _COUNTS),
    Claim(r"^The counts are up to date", _counts_are_right, _LOOPS),
    Claim(r"^The barrier logs the slot", lambda _, after: any(
        label.startswith(f"{after.subject}.") for _, label, _ in after.cells("log")), r"entr|log"),
    Claim(r"^No count changes", lambda before, after: all(
        each["refcount"] == after.objects[name]["refcount"]
        for name, each in before.objects.items())),
    Claim(rf"^Slot (\d+) of {_ONE} is in the log", _is_logged, r"add_reference\("),
    Claim(rf"^The log says that slot (\d+) of {_ONE} used to name {_ONE}", _is_logged,
          r"drop_reference\("),
    Claim(rf"^{_ONE} was counted for a root", _anything, r"drop_reference\("),
    Claim(r"a dead cycle keeps its own counts", _hangs_from_a_cycle),
    Claim(r"which is young, so it gets its first count", lambda before, after: (
        [frame.objects[after.subject][fact] for frame in (before, after)
         for fact in ("age", "refcount")] == ["young", None, "old", 1])),
    Claim(r"leaves (?:its|that) block", lambda _, after: (
        after.subject in after.names(kind="old") and after.subject in after.names())),
    Claim(r"with its count", lambda before, after: (
        before.objects[after.subject]["refcount"] == after.objects[after.subject]["refcount"])),
    Claim(rf"^{_ONE} has just become old", lambda _, after, name: (
        after.scanned == name and after.objects[name]["age"] == "old"), _POPS),
    Claim(r"no higher count can be kept",
          lambda _, after: after.objects[after.subject]["refcount"] == -1, _COUNTS),
    Claim(r"^Each object that it names is to be decremented", lambda _, after: (
        set(after.children(after.subject)) <= set(after.names("decrements")))),
    Claim(r"^The remembered set has every slot", _anything),

    # Generations
    Claim(rf"^The old count as black: {_SOME}", lambda before, after, names: (
        after.are(_some(names), "black")
        and all(before.objects[name]["age"] != "young" for name in _some(names)))),
    Claim(rf"^{_ONE} has survived, and is old now", lambda _, after, name: (
        after.scanned == name and after.objects[name]["age"] != "young"), r"cheney_next\("),
    Claim(rf"will not trace {_ONE}, so the barrier remembers",
          lambda _, after, name: _is_remembered(after, name), r"PUSH|push|log|remember"),
    Claim(rf"the remembered set has a slot of {_ONE}",
          lambda before, _, name: _is_remembered(before, name), r"visit|slot|items"),
    Claim(rf"^It holds {_SOME}", lambda _, after, names: all(
        after.objects[name]["age"] == "young" for name in _some(names))),
    Claim(r"^The (?:nursery's collection is|increments are) over",
          lambda _, after: not after.scanned, _LOOPS),

    # Cycles that the program runs through
    Claim(r"^A full trace follows", lambda _, after: after.are(after.living(), "white"), _PHASES),
    Claim(r"^A cycle starts: every object is white",
          lambda _, after: after.are(after.living(), "white"), r"phase"),
    Claim(rf"^A cycle is under way, so {_SOME} starts? out black",
          lambda _, after, names: after.step["phase"] and after.are(_some(names), "black")),
    Claim(rf"{_ONE}.* answers the handshake", lambda _, after, thread: any(
        label.startswith(f"{thread}: ") for _, label, _ in after.cells("handshake")), r"answer\("),
    Claim(r"^(First|Second|Third) handshake", lambda _, after, which: after.step["phase"] == {
        "First": "sync1", "Second": "sync2", "Third": "async"}[which], _PHASES),
    Claim(r"^(A (first|second) walk|Increments come|Now the decrements|The backup trace|The phase)",
          _anything, _PHASES),
    Claim(r"threads are stopped,", _anything, r"collect\("),

    # Moving while the program runs
    Claim(r"^The colour changes, so every slot is stale", lambda _, after: all(
        word.endswith("*") for name in after.living() for word in _slots_in_memory(after, name)),
        _PHASES),
    Claim(rf"^A stale slot names {_ONE}, which has yet to move",
          lambda before, _, name: _table_entry(before, name) == "no address yet"),
    Claim(rf"evacuates {_ONE}, and enters its new address", _is_evacuated, r"move_claimed\("),
    Claim(rf"^The thread has no room for a copy of {_ONE}",
          lambda _, after, name: _table_entry(after, name) == "stays", r"move_claimed\("),
    Claim(rf"^The load barrier heals a slot of {_ONE}: it has the address where {_ONE}", _is_healed,
          r"heal_slot\("),
    Claim(rf"a stale slot of {_ONE} at its word, and gets the old address of {_ONE}",
          lambda _, after, parent, name: f"{name}*" in _slots_in_memory(after, parent), "return"),

    # The program
    Claim(rf"^{_ONE} (?:allocates|loads) {_SOME}", _holds(True), r"(?i)new|hold|weak|ephemeron"),
    Claim(rf"^{_ONE} lets go of {_SOME}", _holds(False), r"(?i)drop"),
    Claim(rf"stores {_ONE} in slot (\d+) of {_ONE}",
          lambda _, after, name, slot, parent: after.slots(parent).get(int(slot)) == name),
    Claim(rf"overwrites slot (\d+) of {_ONE}",
          lambda _, after, slot, parent: int(slot) not in after.slots(parent)),
    Claim(rf"^A persistent root.* now holds {_SOME}", _is_shared(True)),
    Claim(rf"^No persistent root holds {_SOME}", _is_shared(False)),
    Claim(rf"registers a finalizer for {_ONE}",
          lambda _, after, name: after.objects[name]["finalizer"]),
    Claim(rf"` locks {_ONE}", lambda _, after, name: after.objects[name]["locked"]),
    Claim(rf"^{_ONE} ends", lambda _, after, thread: not any(
        thread in each["holders"] for each in after.objects.values())),
    Claim(rf"^Found dead: {_SOME}", lambda _, after, names: after.are(_some(names), *_GONE)),
    Claim(rf"^{_SOME} (?:is|are) garbage, but", _stays_garbage),
    Claim(r"^It takes record (#\d+)", lambda _, after, number: any(
        label == number and after.subject in note for _, label, note in after.cells("pool"))),
    Claim(r"makes a pool of (\d+)", lambda _, after, size: after.has_row(f"pool of {size} lock")),
    Claim(r"the record just counts to (\d+)",
          lambda _, after, depth: after.has_row(f"depth {depth}"), r"recursion"),
    Claim(r"it sets QUEUED", lambda _, after: after.has_row("QUEUED"), r"queue"),
    Claim(r"^The header lets go of record (#\d+)", lambda _, after, number: (
        ("free", number, "") in after.cells("pool"))),
    Claim(r"^(The (collection|cycle) is over|The collector pauses|Nothing was found|Note: "
          r"|Thread .* has the turn|Only what it holds|Only a trace|The object itself"
          r"|Its slots are scanned for|One thread's nursery|From then on|Its pool of"
          r"|The threads are stopped only|QUEUED was set|Every object that needs)|so it adopts"
          r"|` (unlocks|takes the identity|reads the key|has allocated \d+ bytes)", _anything),
)
_COMPILED = [(re.compile(claim.words), claim) for claim in CLAIMS]


def _is_true(claim: Claim, before: Frame, after: Frame, found: re.Match[str]) -> bool:
    try:
        return bool(claim.holds(before, after, *found.groups()))
    except (KeyError, ValueError):
        return False  # it speaks of something that is not in the picture


def _unexplained(before: Frame, after: Frame) -> Iterator[str]:
    """No object darkens or dies, and no arrow changes, unless the sentence names it."""
    sentence = after.step["sentence"]
    for name, was in before.status.items():
        if f"`{name}`" in sentence or re.search(r"\d more", sentence):
            continue
        now = after.status[name]
        if now not in (was, "white") and (was, now) != ("dead", "freed"):
            yield f"{name} turns from {was} to {now}, and the sentence does not say so"
        if any(before.objects[name][kind] != after.objects[name][kind]
               for kind in ("links", "key", "value")):
            yield f"the arrows of {name} change, and the sentence does not say so"


def check(before: Frame, after: Frame) -> Iterator[tuple[str, str]]:
    code = after.step["code"]
    lit = code["lines"][code["lit"]].strip()
    for words in re.split(r"(?<=\.) (?=[A-Z`])", after.step["sentence"]):
        claims = [(found, claim) for pattern, claim in _COMPILED
                  if (found := pattern.search(words))]
        if not claims:
            yield "line", f"the model does not know what “{words}” claims"
        for found, claim in claims:
            if not _is_true(claim, before, after, found):
                yield "claim", f"“{found[0]}” is not true of the picture"
            is_of_program = claim.line.startswith("(?i)")
            if is_of_program == (".scenario" in code["place"]) and not re.search(claim.line, lit):
                yield "line", f"“{found[0]}” lights {code['place']}: {lit}"
    yield from (("picture", text) for text in _unexplained(before, after))
