"""The baselines run whole workloads, and their collections reach the event log."""

import subprocess

import pytest
from direct import bench, binary

from gclab.analysis.summary import summarise


@pytest.mark.parametrize("collector, collects", [("libgc", True), ("malloc", False),
                                                 ("nogc", False)])
def test_the_log_has_each_collection(collector, collects, tmp_path):
    log = tmp_path / "events"
    result = bench(collector, "binarytrees depth=13", 2, options=f"events={log}")
    summary = summarise(log)
    assert summary["collections"] == result.collections
    assert (result.collections > 0) == (summary["max_pause_s"] > 0) == collects


def test_libgc_clears_ephemerons_and_runs_finalizers():
    settings = "weak operations=60000 keys=1000 finalized=0.5"
    result = bench("libgc", settings, options="heap=4M")
    assert result.allocated_bytes > 8 * (4 << 20)
    assert result.live_objects == pytest.approx(bench("copying", settings).live_objects, rel=0.05)


FAKE_PAGE_SIZE = """
    #include <dlfcn.h>
    #include <stdlib.h>
    #include <unistd.h>
    int getpagesize(void) { return atoi(getenv("PAGE")); }
    long sysconf(int name) {
        long (*real)(int) = dlsym(RTLD_NEXT, "sysconf");
        return name == _SC_PAGESIZE ? getpagesize() : real(name);
    }"""


@pytest.mark.parametrize("page_kib", [4, 16, 64])
def test_libgc_takes_any_heap_size_on_any_page_size(page_kib, tmp_path):
    fake = tmp_path / "page.so"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-xc", "-", "-o", fake],
                   input=FAKE_PAGE_SIZE, text=True, check=True)
    for size in (64, 72, 100, 139, 200, 1000, 5004, 20_012):
        environment = {"LD_PRELOAD": str(fake), "PAGE": str(page_kib << 10),
                       "GCLAB_OPTIONS": f"heap={size}K"}
        subprocess.run([binary("libgc", "describe"), "--try-options"], env=environment, check=True)


@pytest.mark.parametrize("size_kib", [100, 200, 1000])
def test_libgc_fills_a_small_heap_and_no_more(size_kib, tmp_path):
    log = tmp_path / "events"
    depth = 8 if size_kib < 1000 else 10
    bench("libgc", f"binarytrees depth={depth}", options=f"heap={size_kib}K,events={log}")
    assert size_kib - 12 <= summarise(log)["events"]["heap"]["peak"] / 1024 <= size_kib
