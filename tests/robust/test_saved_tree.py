"""The allocation test on a saved sysfs tree, as this machine may have no device."""

import os
import subprocess
from pathlib import Path

from sysfs_tree import DOWNSTREAM_PORT, ROOT_PORT, UPSTREAM_PORT, SysfsTree

BUILD = Path(os.environ.get("GPUTOPO_BUILD", Path(__file__).parents[2] / "build"))


def test_each_allocation_may_fail_on_a_saved_tree(tmp_path):
    tree = SysfsTree(tmp_path)
    root_port = tree.bridge(tree.bus("0000:00"), "0000:00:01.0", ROOT_PORT)
    switch = tree.bridge(root_port, "0000:01:00.0", UPSTREAM_PORT)
    ports = [tree.bridge(switch, f"0000:02:0{n}.0", DOWNSTREAM_PORT, acs=0x1D) for n in range(3)]
    tree.gpu(ports[0], "0000:03:00.0")
    tree.gpu(ports[1], "0000:04:00.0", pci_id="10de:0fff")
    active = ("4: ACTIVE", "200 Gb/sec (4X HDR)", "InfiniBand")
    tree.nic(ports[2], "0000:05:00.0", "ib0", "mlx5_0", [active, active])
    done = subprocess.run(
        [BUILD / "tests/robust/test_allocations", "this_machine"],
        env={**os.environ, "HWLOC_FSROOT": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "4 devices" in done.stdout
