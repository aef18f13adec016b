"""Every mechanical change to the C sources: no person chooses where."""
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

FOLDERS = ("collectors", "tracing", "spaces", "runtime")
# These are not in a collector as it is released: the viewer's hooks, and the checker of programs.
LEFT_OUT = re.compile(r"/show/|/show\.h$|/checked/|views?\.[ch]$")

NOT_CODE = re.compile(r'''/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|^[ ]*\#(?:\\\n|[^\n])*''',
                      re.DOTALL | re.MULTILINE)
HEADER = re.compile(r"\s*(?:(?:if|for|while|switch|GC_EACH_\w+) ?(?P<open>\()"
                    r"|else\b|do\b|case [^:]+:|default:)")
DECLARATION = re.compile(r"(?!return\b)\w+[ *]+[\w(*]|\(void\)|_Static_assert|GC_SHOW|GC_VECTOR\(")
SHIFTED = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}

# Each reads and writes in two steps, either of which is still atomic.
SPLIT = """#define SPLIT_LOAD(at) __atomic_load_n(SPLIT_PLAIN(at), __ATOMIC_SEQ_CST)
#define SPLIT_PLAIN(at) ((__typeof__(((void)0, *(at))) *)(at))
#define SPLIT_STORE(at, value) __atomic_store_n(SPLIT_PLAIN(at), value, __ATOMIC_SEQ_CST)
#define SPLIT(op, at, value, ...) __extension__({ __auto_type p_ = (at); \\
    __auto_type old_ = SPLIT_LOAD(p_); SPLIT_STORE(p_, op (value)); old_; })
#define SPLIT_SWAP(at, expected, value, ...) __extension__({ __auto_type p_ = (at); \\
    __auto_type e_ = (expected); __auto_type old_ = SPLIT_LOAD(p_); int same_ = old_ == *e_; \\
    if (same_) SPLIT_STORE(p_, value); else *e_ = old_; same_; })
#define SPLIT_ASSIGN(place, value) __extension__({ _Static_assert(_Generic(&(place), \\
    __typeof__(((void)0, place)) *: 0, default: 1), "it is not atomic"); place = value; })
#line 1
"""
UPDATES = {"fetch_add": "old_ +", "fetch_sub": "old_ -", "fetch_or": "old_ |",
           "fetch_and": "old_ &", "fetch_xor": "old_ ^", "exchange": ""}


@dataclass(frozen=True)
class Change:
    file: str
    line: int
    function: str
    operator: str  # drop, flip, shift or split
    start: int
    old: str
    new: str

    def applied_to(self, source: str) -> str:
        changed = source[:self.start] + self.new + source[self.start + len(self.old):]
        return SPLIT + changed if "SPLIT" in self.new else changed

    def __str__(self) -> str:
        return f"{self.file}:{self.line} {self.operator} `{' '.join(self.old.split())[:90]}`"


Edit = tuple[str, int, int, str]  # the operator, the start and end of the old text, the new text


def every_change(root: Path) -> list[Change]:
    paths = [path for folder in FOLDERS for path in sorted((root / folder).rglob("*.[ch]"))]
    sources = {str(path.relative_to(root)): path.read_text(encoding="utf-8") for path in paths}
    atomics = {name for source in sources.values()
               for names in re.findall(r"_Atomic \w+ ([\w, ]+);", source)
               for name in names.split(", ")}
    return [change for file, source in sources.items() if not LEFT_OUT.search(file)
            for change in changes_in(file, source, atomics)]


def changes_in(file: str, source: str, atomics: set[str]) -> list[Change]:
    """`atomics` names the fields that are _Atomic, on which ++ and += are atomic updates. The split
    of a plain variable that has the same name does not compile."""
    code = NOT_CODE.sub(lambda found: re.sub(r".", " ", found[0]), source)
    edits = [(function, *edit) for function, start, end in _functions(code)
             for edit in _edits(source, code, start, end, atomics)]
    # The new text keeps the old one's line ends, so that the other lines keep their numbers.
    return [Change(file, source.count("\n", 0, start) + 1, function, operator, start,
                   source[start:end],
                   new + "\n" * (source.count("\n", start, end) - new.count("\n")))
            for function, operator, start, end, new in sorted(edits, key=lambda edit: edit[2])]


def _closing(code: str, opening: int) -> int:
    depth = 0
    for bracket in re.compile(r"[(){}]").finditer(code, opening):
        depth += 1 if bracket[0] in "({" else -1
        if not depth:
            return bracket.start()
    raise ValueError(f"a bracket is never closed: {code[opening:opening + 60]!r}")


def _functions(code: str) -> Iterator[tuple[str, int, int]]:
    """The name of each, and the start and end of its body."""
    at = 0
    while (opening := code.find("{", at)) >= 0:
        heading, at = code[at:opening].rpartition(";")[2], _closing(code, opening)
        if heading.endswith(") "):
            yield re.findall(r"\b([a-z]\w*)\(|$", heading)[0], opening + 1, at


def _statements(code: str, at: int, end: int) -> Iterator[tuple[int, int]]:
    """The simple ones, without the `if (...)` or loop that governs them."""
    while found := re.compile(r"[^\s{};]").search(code, at, end):
        at = found.start()
        if header := HEADER.match(code, at):
            at = _closing(code, header.start("open")) + 1 if header["open"] else header.end()
            continue
        start = at
        while at < end and code[at] != ";":
            at = _closing(code, at) + 1 if code[at] in "({" else at + 1
        yield start, at


def _edits(source: str, code: str, start: int, end: int, atomics: set[str]) -> Iterator[Edit]:
    def each(pattern: str) -> Iterator[re.Match[str]]:
        return re.compile(pattern).finditer(code, start, end)

    for first, last in _statements(code, start, end):
        text = source[first:last]
        if not DECLARATION.match(text) and not text.startswith(("return ", "continue")):
            yield "drop", first, last, "(void)0"
        update = re.fullmatch(r"(\S*?(\w+))(?:(\+|-)\3| ([-+|&])= (.+))", text, re.DOTALL)
        if update and update[2] in atomics:
            place, operator, amount = update[1], update[3] or update[4], update[5] or "1"
            yield "split", first, last, f"SPLIT_ASSIGN({place}, {place} {operator} ({amount}))"
    for found in each(r"\bif \("):
        last = _closing(code, found.end() - 1)
        yield "flip", found.end(), last, f"!({source[found.end():last]})"
    for found in each(r"(?<=\s)[<>]=?(?=\s)"):
        yield "shift", found.start(), found.end(), SHIFTED[found[0]]
    for found in each(rf"\b(?:__)?atomic_({'|'.join(UPDATES)})(?:_n|_explicit)?\("):
        yield "split", found.start(), found.end(), f"SPLIT({UPDATES[found[1]]}, "
    for found in each(r"\b(?:__)?atomic_compare_exchange\w*\("):
        yield "split", found.start(), found.end(), "SPLIT_SWAP("
