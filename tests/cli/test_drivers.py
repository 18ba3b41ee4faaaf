"""The command with a stand-in for NVML on the loader's path, and with KFD in a saved tree."""

import pytest
from sysfs_tree import SysfsTree, write


@pytest.fixture
def nvml(gputopo, tmp_path):
    stand_in = gputopo.build / "tests/drivers/nvml.so"
    if not stand_in.exists():
        pytest.skip("the stand-in for NVML is not built")
    (tmp_path / "libnvidia-ml.so.1").symlink_to(stand_in)
    return {"LD_LIBRARY_PATH": str(tmp_path)}


def bridged_pair(topo):
    return [i for i, device in enumerate(topo["devices"]) if device["model"] == "RTX A6000"]


def test_the_live_machine_gains_the_drivers_gpus(gputopo, nvml):
    topo = gputopo.json("topo", env=nvml)
    a, b = bridged_pair(topo)[-2:]
    assert [topo["devices"][i]["bus_id"] for i in (a, b)] == ["0000:fa:00.0", "0000:fb:00.0"]
    assert topo["paths"][a][b] == "NV4"
    assert gputopo.json("path", "GPU-aa", "GPU-bb", env=nvml)["hops"] == 1


def test_a_snapshot_answers_without_the_driver(gputopo, nvml):
    snapshot = gputopo.text("export", "--as", "snapshot", env=nvml)
    live, saved = gputopo.json("topo", env=nvml), gputopo.json("topo", "-i", "-", stdin=snapshot)
    assert saved["paths"] == live["paths"]


def test_drivers_can_be_switched_off(gputopo, nvml):
    assert "GPU-aa" not in gputopo.text("export", "--as", "snapshot", "--no-drivers", env=nvml)


def test_a_saved_tree_reads_kfd_and_loads_no_driver(gputopo, nvml, tmp_path):
    tree = SysfsTree(tmp_path / "tree", nodes=1)
    for node, bus in enumerate((0x43, 0x03)):
        tree.gpu(tree.bus(f"0000:{bus:02x}"), f"0000:{bus:02x}:00.0", "1002:740f", "0380")
        folder = tree.root / f"sys/class/kfd/kfd/topology/nodes/{node}"
        write(folder, properties=f"simd_count 416\nvendor_id 4098\nlocation_id {bus << 8}")
        link = f"type 11\nnode_to {1 - node}\nweight 15\nmax_bandwidth 150000"
        write(folder / "io_links/0", properties=link)
    topo = gputopo.json("topo", "-i", tree.root, env=nvml)
    assert topo["paths"] == [["X", "XGMI3"], ["XGMI3", "X"]]
