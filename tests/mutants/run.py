"""Apply each fault of this folder's TOML files to a copy of the tree; gclab check must catch it."""
import argparse
import re
import sys
import time
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

from tree import QUICK, ROOT, DoesNotCompile, Tree, case_flags, copied_tree

FOLDER = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Mutant:
    name: str
    collector: str
    file: str
    old: str | list[str]  # several, if the fault is in several places
    new: str | list[str]
    flags: tuple[str, ...] = ()  # for gclab check
    quick: bool = True  # or else it takes the check at its full size

    def applied_to(self, source: str) -> str:
        """Spacing is ignored, so that a mutant survives reformatting."""
        pairs = [(self.old, self.new)] if isinstance(self.old, str) else zip(self.old, self.new)
        for old, new in pairs:
            matches = list(re.finditer(r"\s+".join(map(re.escape, old.split())), source))
            if len(matches) != 1:
                raise LookupError(f"{self.name} no longer applies: its old text is in {self.file} "
                                  f"{len(matches)} times, not once")
            source = f"{source[:matches[0].start()]}{new}{source[matches[0].end():]}"
        return source


def load() -> list[Mutant]:
    mutants = []
    for path in sorted(FOLDER.glob("*.toml")):
        table = tomllib.loads(path.read_text(encoding="utf-8"))
        for name, fields in table.pop("mutant").items():
            fields = {"flags": (), **table, **fields}
            fields["flags"] = tuple(fields["flags"])
            mutants.append(Mutant(name=f"{path.stem}/{name}", **fields))
    return mutants


def stale(mutants: list[Mutant], root: Path = ROOT) -> list[str]:
    complaints = []
    for mutant in mutants:
        try:
            mutant.applied_to((root / mutant.file).read_text(encoding="utf-8"))
        except (LookupError, FileNotFoundError) as error:
            complaints.append(str(error))
    return complaints


def is_caught(tree: Tree, mutant: Mutant, times: int) -> bool:
    """Every time, and by the same case with the same message but for its numbers."""
    start = time.monotonic()
    with tree.changed(mutant.file, mutant.applied_to(tree.read(mutant.file))):
        failures = {tree.first_failure(mutant.collector, mutant.flags) for _ in range(times)}
    ways = {re.sub(r"0x\w+|\d+", "", failure or "") for failure in failures}
    outcome = "SURVIVED" if None in failures else "VARIED" if len(ways) > 1 else "caught"
    print(f"{outcome:8} {mutant.name:44}{(time.monotonic() - start) / times:3.0f} s  "
          + " | ".join(sorted({failure[:110] for failure in failures if failure})), flush=True)
    return outcome == "caught"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="only mutants whose names contain one of these")
    parser.add_argument("--times", type=int, default=1, help="how often to check each")
    parser.add_argument("--case", action="append", default=[], help="check only this case or stage")
    parser.add_argument("--tree", type=Path, help="keep the copy and its build here, for next time")
    args = parser.parse_args()
    mutants = [replace(each, flags=(*QUICK * each.quick, *each.flags, *case_flags(args.case)))
               for each in load() if any(pattern in each.name for pattern in args.patterns or [""])]
    with copied_tree(args.tree and args.tree.resolve()) as tree:
        if complaints := stale(mutants, tree.root) if mutants else ["no mutant has such a name"]:
            sys.exit("\n".join(complaints))
        for collector, flags in sorted({(each.collector, each.flags) for each in mutants}):
            tree.require_sound(collector, flags)
        try:
            caught = sum(is_caught(tree, mutant, args.times) for mutant in mutants)
        except DoesNotCompile as error:
            sys.exit(f"{error}a fault that stops the build has not been caught")
    print(f"{caught} passed, {len(mutants) - caught} failed")
    return int(caught < len(mutants))


if __name__ == "__main__":
    sys.exit(main())
