"""The counters of collectors and programs, from their updates to the report."""

import json
import re
import shutil

import pytest

from eventlogs import MS, LogWriter
from folders import make_folder
from gclab.analysis.summary import summarise
from gclab.paths import ROOT
from reports import Page, plotted, table

PROGRAM = ROOT / "tests/harness/programs/counting.c"
# Nine threads each give the values 1 to 100,000.
UPDATES, SUM = 9 * 100_000, 9 * 100_000 * 100_001 // 2


def run(gclab, collector, workload, *arguments):
    return json.loads(gclab("exec", collector, workload, "--json", *arguments).stdout)


@pytest.mark.parametrize("ending", ["destroy", "exit", "measured"])
def test_no_update_is_lost_or_counted_twice(gclab, tmp_path, ending):
    record = run(gclab, "copying", PROGRAM, f"--arg={ending}", "--log", tmp_path / "log")
    own = record["events"]["own_counters"]
    for name in ("total", "greatest", "each"):
        assert [own[name][key] for key in ("updates", "sum", "max")] == [UPDATES, SUM, 100_000]
    assert [own["logged"][key] for key in ("updates", "sum", "max", "last")] == [3, 42, 30, 7]
    assert (tmp_path / "log").stat().st_size < UPDATES, "a series is thinned in the log"
    phases = sum(cpu for _, cpu in record["events"]["phases"].values())
    assert own["time-in-collection"]["sum"] / 1e9 == pytest.approx(phases, rel=0.01)


def test_a_collector_counts_in_its_barrier_and_in_destroy(gclab, tmp_path):
    folder = shutil.copytree(ROOT / "collectors/copying", tmp_path / "counting")
    with (folder / "gc_fast_paths.h").open("a") as header:
        header.write("#define GC_WRITE_BARRIER(m, obj, slot, value) gc_update_counter(m, 0, 1)\n")
    source = (folder / "copying.c").read_text().replace(".create =", """
        .counters = (const gc_counter_type[]){{"stores", GC_COUNTER_SUM, GC_UNIT_COUNT}, {0}},
        .create =""").replace("void destroy(gc_heap *heap) {", """void destroy(gc_heap *heap) {
        gc_update_heap_counter(heap, 0, 20);
        gc_log(heap, GC_EVENT_COUNTER, 0, "parting", 3, 0);""")
    (folder / "copying.c").write_text(source)
    said = gclab("exec", folder, PROGRAM, "--arg=measured").stderr
    assert {"stores 1020", "parting 3", "logged 42", f"total {SUM}", "greatest 97.7K",
            "each 50 us"} <= set(said.strip().split(", "))


def test_a_series_is_kept_as_the_mean_of_each_slice_of_the_run(tmp_path):
    log = LogWriter().attach(0, 1)
    for time, value in ((0, 10), (MS // 2, 20), (3 * MS, 7), (16 * MS, 9)):
        log.counter(time, "queue", value)
    summary = summarise(log.end(16 * MS).save(tmp_path / "log"))["events"]
    assert summary["own_counters"]["queue"]["slices"] == [15, None, None, 7, *[None] * 11, 9]


def test_counters_reach_the_terminal_the_spreadsheet_the_page_and_the_plots(gclab, tmp_path):
    def change(run):
        def counter(kind, unit, total, **rest):
            return {"kind": kind, "unit": unit, "updates": 4, "sum": total, "max": 7, **rest}

        own = {"time-in-collection": counter("sum", "share of CPU", run["cpu_s"] * 0.25e9)}
        if run["collector"] == "mine":
            own |= {"hits": counter("sum", "count", 100 * 2**run["round"]),
                    "pauses": counter("maximum", "nanoseconds", 9),
                    "size": counter("series", "bytes", 20, slices=[3, *[None] * 14, 6])}
            if run["round"] == 0:
                own["rare"] = counter("logged", "count", 6, last=1)
        run["events"] = run["events"] | {"own_counters": own}

    folder = make_folder(tmp_path / "r", {"mine": 1, "other": 1}, rounds=3, change=change)
    printed = gclab("report", folder).stdout
    mine, other = table(folder)
    assert [float(mine[key]) for key in ("time-in-collection", "hits", "counter.pauses", "size",
                                         "size_max", "rare")] == [0.25, 200, 7e-9, 5, 7, 2]
    # The logarithms of 100, 200 and 400 have a standard deviation of ln 2, and t(2) is 4.303.
    assert float(mine["hits_high"]) == pytest.approx(200 * 2**(4.3027 / 3**0.5), rel=1e-4)
    assert (other["hits"], other["rare"], other["time-in-collection"]) == ("", "", "0.25")
    assert re.search(r"^mine +200 \[35.7, 1,119\]", printed, re.MULTILINE) and "25.0%" in printed
    assert Page(folder).says("200 [35.7, 1,119]")
    assert plotted(folder, "counter-hits", "trees: mine") == {200: 0}
    assert plotted(folder, "counter-size-timeline", "trees: mine") == {1 / 32: 3, 31 / 32: 6}


def test_a_counter_of_release_1_is_called_a_last_value(gclab, tmp_path):
    folder = make_folder(tmp_path / "r", {"a": 1}, change=lambda run: run.update(
        events=run["events"] | {"counters": {"hits": 5}}))
    assert "hits, last value" in gclab("report", folder).stdout
    assert table(folder)[0]["hits_last"] == "5"


@pytest.mark.parametrize("collector", ["generational", "onthefly"])
def test_a_nursery_says_how_much_went_past_it(gclab, tmp_path, collector):
    (tmp_path / "list.c").write_text("""
        #include <gclab/gc.h>
        int main(int argc, char **argv) {
            gc_mutator *m = gc_attach(gc_heap_create("", NULL, 0));
            gc_ref list = NULL;
            gc_frame frame;
            gc_frame_push(m, &frame, &list, 1);
            for (int i = 0; i < 1 << 20; i++) {
                gc_ref node = gc_alloc(m, 0, 1, 16);
                gc_init(m, node, 0, list);
                if (argc > 1) list = node;
            }
        }""")

    def usage(*arguments):
        """As shares of the 32 MiB that it allocates, and of the nursery that was asked for."""
        own = run(gclab, collector, tmp_path / "list.c", "--heap=256M", "--gc=nursery=128K",
                  *arguments)["events"]["own_counters"]
        sizes = own["effective-nursery"]
        assert sizes["updates"] == pytest.approx(1024, rel=0.02), "one for each 32 KiB"
        return own["pretenured"]["sum"] / 2**25, sizes["sum"] / sizes["updates"] / 2**17

    assert usage() == pytest.approx((0, 1), abs=0.02)
    assert usage("--arg=all survive") == pytest.approx((1, 0), abs=0.05)
