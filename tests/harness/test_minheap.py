"""The search for minimum heaps, against pretended programs and a real one."""

import json

import pytest
from hypothesis import given, settings, strategies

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
def test_only_out_of_memory_means_too_small(tmp_path, status):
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
    def search(nodes, *more):
        return json.loads(gclab("minheap", "copying", puppet, "--arg=hold", f"--arg={nodes}",
                                "--json", *more).stdout)

    found = search(4096)
    assert 8 * MIB <= found["bytes"] <= found["too_small"] * 1.02 < 12 * MIB
    for heap, status in ((found["bytes"], 0), (found["too_small"], 1)):
        gclab("exec", "copying", puppet, "--arg=hold", "--arg=4096", "--heap", heap, status=status)
    assert search(4096) == found | {"trials": 0}
    assert search(4096, "--mutators=2")["trials"] > 0
    assert search(2048)["bytes"] < found["bytes"]
    assert ": crash in a heap of" in gclab("minheap", "copying", puppet, "--arg=crash",
                                           status=1).stdout
