"""The mechanical mutants: which changes are made, and that a split update still does its job."""

import subprocess

import operators

SOURCE = """\
#define LIMIT(n) ((n) < 3)
static const int table[] = {1, 2};

/* if (a < b) comment(); */
static int work(team *t, size_t n) {
    size_t declared = n;
    for (int i = 0; i < 4; i++) visit(t, "a < b; c");
    if (n >= 2)
        t->hungry++;
    else
        *t->slot = (pair){1,
                          2};
    (void)declared;
    return atomic_fetch_add(&t->count, 1);
}
"""


def test_each_operator_changes_only_code():
    changes = operators.changes_in("a.c", SOURCE, {"hungry"})
    assert [(each.line, each.operator, " ".join(each.old.split()), each.new.strip())
            for each in changes] == [
        (7, "shift", "<", "<="),
        (7, "drop", 'visit(t, "a < b; c")', "(void)0"),
        (8, "flip", "n >= 2", "!(n >= 2)"),
        (8, "shift", ">=", ">"),
        (9, "drop", "t->hungry++", "(void)0"),
        (9, "split", "t->hungry++", "SPLIT_ASSIGN(t->hungry, t->hungry + (1))"),
        (11, "drop", "*t->slot = (pair){1, 2}", "(void)0"),
        (14, "split", "atomic_fetch_add(", "SPLIT(old_ +,")]
    assert {each.function for each in changes} == {"work"}
    assert changes[-2].applied_to(SOURCE).count("\n") == SOURCE.count("\n")


ATOMICS = """\
#include <stdatomic.h>
#include <stdio.h>
int main(void) {
    _Atomic unsigned word = 12;
    unsigned plain = 5, expected = 1;
    printf("%u ", atomic_fetch_sub_explicit(&word, 2, memory_order_relaxed));
    printf("%u ", __atomic_fetch_or(&plain, 2, __ATOMIC_SEQ_CST));
    printf("%u ", atomic_exchange(&word, plain));
    for (int i = 0; i != 2; i++) printf("%d ", atomic_compare_exchange_strong(&word, &expected, 9));
    printf("%u %u", expected, word);
}
"""


def test_a_split_update_is_right_on_one_thread(tmp_path):
    splits = [each for each in operators.changes_in("a.c", ATOMICS, set())
              if each.operator == "split"]
    assert len(splits) == 4
    for change in splits:
        subprocess.run(["cc", "-xc", "-", "-o", tmp_path / "a"], input=change.applied_to(ATOMICS),
                       text=True, check=True)
        assert subprocess.check_output([tmp_path / "a"]) == b"12 5 10 0 1 7 9"


def test_only_an_atomic_variable_is_split():
    source = "int f(void) { _Atomic int a = 0; int b = 0; a++; b++; return a + b; }"
    compiles = [not subprocess.run(["cc", "-xc", "-fsyntax-only", "-"], capture_output=True,
                                   input=change.applied_to(source), text=True).returncode
                for change in operators.changes_in("a.c", source, {"a", "b"})
                if change.operator == "split"]
    assert compiles == [True, False]


def test_every_folder_has_mutants_of_every_kind(root):
    kinds = {(each.file.partition("/")[0], each.operator) for each in operators.every_change(root)}
    assert len(kinds) == 4 * len(operators.FOLDERS)
