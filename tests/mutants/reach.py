"""Which collectors execute each line in the quick check and the unit tests, by gcov."""
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from tree import ROOT, Tree, case_flags

# For each file and each line's text, how often each collector that links the line has executed it.
# Lines go by their text, so that the measurement outlasts most edits.
Reach = dict[str, dict[str, Counter[str]]]
SIMULATED_STAGES = ("schedules", "faults", "costs", "pauses")  # which would need another build
FOLDER = ROOT / "build/mutants/reach"


def line_names(source: str) -> list[str]:
    """Each line's text, and how many of the same come before it."""
    seen: Counter[str] = Counter()
    names = []
    for text in map(str.strip, source.split("\n")):
        names.append(f"{seen[text]} {text}")
        seen[text] += 1
    return names


def measure(collector: str) -> Iterator[tuple[str, str, int]]:
    tree = Tree.at(FOLDER / "tree", CFLAGS="-O0 --coverage")
    listing = tree.run("./gclab", "check", collector, "--list").stdout
    stages = re.findall(r"^(\w+):", listing, re.MULTILINE)
    flags = case_flags([name for name in stages if name not in SIMULATED_STAGES])
    for counts in (tree.root / "build").rglob("*.gcda"):
        counts.unlink()
    done = tree.run("./gclab", "check", collector, "--quick", "--effort", "1", "--keep-going",
                    "--no-shrink", *flags)
    if done.returncode:
        print(f"some cases fail in this build, so their lines may be missed:\n{done.stdout}")
    unit_tests = f"build/release/{collector}/test/unit"
    tree.make(unit_tests)
    tree.run(unit_tests)
    reports = tree.run("gcov", "--json-format", "--stdout", *(
        path for path in (tree.root / "build").rglob("*.gcda")
        if not {"mutators", "tests"} & set(path.parts)))
    for report in reports.stdout.splitlines():
        for file in json.loads(report)["files"]:
            path = file["file"].removeprefix("./")
            names = line_names(tree.read(path))
            for line in file["lines"]:
                yield path, names[line["line_number"] - 1], line["count"]


def load(collectors: list[str]) -> Reach:
    """Each collector is measured once, until FOLDER is removed."""
    reach: Reach = defaultdict(lambda: defaultdict(Counter))
    for name in collectors:
        cache = FOLDER / f"{name}.json"
        if not cache.exists():
            print(f"measuring which lines {name} executes", flush=True)
            cache.write_text(json.dumps(list(measure(name))), encoding="utf-8")
        for file, text, count in json.loads(cache.read_text(encoding="utf-8")):
            reach[file][text][name] += count
    return reach


def users_of(reach: Reach, file: str, name: str) -> Counter[str]:
    """For a line that is new, or that gcov does not count, the whole file stands in."""
    lines = reach.get(file, {})
    if name in lines:
        return lines[name]
    total: Counter[str] = Counter()
    for users in lines.values():
        total.update(users)
    return total
