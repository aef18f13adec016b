"""-DGC_CHECKED raises no alarm on real programs, and changes none of their results."""
import pytest
from direct import bench, binary
from test_workloads import TINY

import each_case


@pytest.mark.parametrize("settings", TINY)
def test_workloads(settings):
    checked = bench("copying", settings, 3, options="stress=300", variant="checked")
    assert checked.checksum == bench("copying", settings).checksum


def test_conformance_suite():
    binary("copying", "describe", "checked")
    assert each_case.main(str(binary("copying", "check", "checked").parent)) == 0
