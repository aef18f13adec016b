"""The search for minimum heaps, against pretended programs and a real one."""

import json
import os
import queue
import re
import subprocess
import uuid

import pytest
from hypothesis import given, settings, strategies

from gclab.running import progress
from gclab.running.minheap import PAGE, SMALLEST_HEAP, Precision, Search, find_smallest

MIB = 1 << 20
LARGEST = 1 << 34
minima = strategies.integers(SMALLEST_HEAP + 1, LARGEST // 2)


def search_of(status_in, cache):
    return Search(lambda heap: {"status": status_in(heap), "detail": ""}, cache, LARGEST)


def needing(minimum):
    return lambda heap: "ok" if heap >= minimum else "oom"


@settings(max_examples=25, deadline=None)
@given(strategies.lists(minima, min_size=1, max_size=4))
def test_the_smallest_is_found_finely_and_the_others_coarsely(tmp_path_factory, needs):
    folder = tmp_path_factory.mktemp("cache")
    searches = [search_of(needing(need), folder / str(i)) for i, need in enumerate(needs)]
    smallest = find_smallest(searches, Precision(0.02, 0.25, 2))
    assert min(needs) <= smallest <= min(needs) * 1.02 + 2 * PAGE
    for search, need in zip(searches, needs):
        assert search.too_small < need <= search.enough <= need * 1.25 + 2 * PAGE


def test_a_heap_that_passes_only_sometimes_is_not_the_minimum(tmp_path):
    tried = set()

    def lucky_once(heap):
        is_first = heap not in tried
        tried.add(heap)
        return "ok" if heap >= 12 * MIB or (heap >= 10 * MIB and is_first) else "oom"

    search = search_of(lucky_once, tmp_path / "cache")
    search.narrow(0.02, 3)
    assert 12 * MIB <= search.enough <= 12.25 * MIB


@pytest.mark.parametrize("status", ["crash", "timeout", "wrong", "unsupported"])
def test_a_fault_does_not_mean_too_small(tmp_path, status):
    search = search_of(lambda heap: "ok" if heap > 5 * MIB else status, tmp_path / "cache")
    search.narrow(0.02, 3)
    assert search.result() == {"status": status, "detail": "in a heap of 4M: ", "bytes": 8 * MIB,
                               "too_small": 0}


def test_a_search_ends_when_nothing_or_anything_is_enough(tmp_path):
    never, always = (search_of(lambda _, status=status: status, tmp_path / status)
                     for status in ("oom", "ok"))
    never.narrow(0.02, 3)
    always.narrow(0.02, 3)
    assert (never.result()["status"], never.enough) == ("oom", None)
    assert always.enough == SMALLEST_HEAP


def test_the_command_brackets_the_minimum_and_caches_by_what_matters(gclab, puppet):
    unused = f"--arg={uuid.uuid4()}"  # the cache outlasts a run of the tests

    def search(nodes, *more):
        return json.loads(gclab("minheap", "copying", puppet, "--arg=hold", f"--arg={nodes}",
                                unused, "--json", *more).stdout)

    found = search(4096)
    assert 8 * MIB <= found["bytes"] <= found["too_small"] * 1.02 < 12 * MIB
    for heap, status in ((found["bytes"], 0), (found["too_small"], 1)):
        gclab("exec", "copying", puppet, "--arg=hold", "--arg=4096", "--heap", heap, status=status)
    assert search(4096) == found | {"trials": 0}
    assert search(4096, "--mutators=2")["trials"] > 0
    assert search(2048)["bytes"] < found["bytes"]
    assert ": crash in a heap of" in gclab("minheap", "copying", puppet, "--arg=crash",
                                           status=1).stdout


CRAMPED = """
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
        const char *heap = strstr(getenv("GCLAB_OPTIONS"), "heap=");
        while (heap && atol(heap + 5) < 10 << 20)
            if (argc > 1) pause();
    }"""


@pytest.mark.parametrize("more, status, too_small", [([], "ok", 8 * MIB),
                                                     (["--arg=hang"], "timeout", 0)])
def test_a_trial_that_thrashes_or_hangs_is_ended(gclab, tmp_path, more, status, too_small):
    source = tmp_path / "cramped.c"
    source.write_text(CRAMPED)
    found = json.loads(gclab("minheap", "copying", source, "--precision=1", "--json", "--no-cache",
                             *more, status=None, timeout=200).stdout)
    assert (found["status"], found["bytes"], found["too_small"]) == (status, 16 * MIB, too_small)
    assert ("over 20 times its time" in found["detail"]) == (status == "ok")


def test_a_run_says_what_it_is_doing_before_the_first_trial_ends(root, experiment_file, tmp_path):
    os.mkfifo(tmp_path / "gate")
    (tmp_path / "gated.c").write_text(
        "#include <stdio.h>\nint main(int argc, char **argv) { fopen(argv[1], \"r\"); }")
    path = experiment_file(f"""
        collectors = ["copying"]
        workloads = [{{ name = "gated.c", args = ["{tmp_path}/gate"] }}]
        """)
    with subprocess.Popen([root / "gclab", "run", path, "-o", tmp_path / "out"],
                          stderr=subprocess.PIPE, text=True) as running:
        said = next(line for line in running.stderr if "building" not in line)
        running.terminate()
    assert said == "gclab: profiles: 1 to do\n"


def test_a_long_stage_keeps_naming_its_trial(monkeypatch):
    lines = queue.Queue()
    monkeypatch.setattr(progress, "say", lines.put)
    monkeypatch.setattr(progress, "LOG_PERIOD_S", 0.01)
    with progress.Progress("heaps", 2) as shown, shown.doing("splay in 4M"):
        shown.advance()
        later = [lines.get(timeout=60) for _ in range(lines.qsize() + 2)][-1]
    assert re.fullmatch("heaps: 1 of 2 after .*, now splay in 4M", later)
