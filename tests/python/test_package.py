import copy
import dataclasses
import gc
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import gputopo


@pytest.fixture
def topo():
    with gputopo.open("dgx-a100") as opened:
        yield opened


def test_paths_and_devices(topo):
    path = topo.path("GPU0", "GPU1")
    assert (str(path), path.type, path.hops, path.link_count) == (
        "NV12",
        gputopo.PathType.FABRIC,
        2,
        12,
    )
    assert 200e9 < path.bandwidth < path.slowest_edge.rate == 300e9
    assert (path.pcie_type, path.peer_access, path.fabric) == (gputopo.PathType.PXB, True, "NVLink")
    assert path == topo.path(0, topo.device("0000:0f:00.0"))
    gpu = topo.devices[0]
    assert (gpu.numa_node, gpu.cpus, gpu.uuid) == (3, {*range(48, 64), *range(176, 192)}, None)
    assert [nic.name for nic in topo.nearest_nics(gpu)] == ["mlx5_0", "mlx5_1"]
    assert (len(topo.accelerators), topo.nics[0].network) == (8, gputopo.Network.INFINIBAND)
    assert (topo.counts.sockets, topo.machine.core_count, topo.machine.is_live) == (2, 128, False)
    assert topo.vertices[topo.edges[0].b].kind == gputopo.VertexKind.PCIE_SWITCH
    assert gputopo.compare_paths(path.type, path.pcie_type) < 0
    with pytest.raises(dataclasses.FrozenInstanceError):
        gpu.numa_node = 0


def test_what_is_unknown_is_none():
    with gputopo.parse("\tGPU0\tGPU1\nGPU0\t X \tPHB\nGPU1\tPHB\t X \n") as topo:
        assert (topo.devices[0].numa_node, topo.devices[0].cpus, topo.devices[0].model) == (
            None,
            None,
            None,
        )
        assert str(topo.path(0, 1)) == "PHB"
        assert topo.notes


def test_files_and_options(topo, tmp_path):
    path = tmp_path / "node.json"
    path.write_text(topo.snapshot())
    assert gputopo.open(path).devices == gputopo.open(str(path)).devices == topo.devices
    assert gputopo.parse(path).devices == topo.devices
    assert str(gputopo.open(path, gpu_model="H100").path(0, 1)) == "NV18"
    assert gputopo.open(path, peer_access=False).copy(0, 1).staging_node is not None
    assert gputopo.open(drivers=False).machine.allowed_cpus == os.sched_getaffinity(0)


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        (lambda topo: topo.path("GPU0", "GPU9"), LookupError, "GPU9"),
        (lambda topo: topo.path(0, 99), ValueError, "index 99"),
        (lambda topo: topo.path(0, -1), ValueError, "out of range"),
        (lambda topo: topo.path(0, 2**32 + 1), ValueError, "out of range"),
        (lambda topo: topo.device("GPU0\0junk"), ValueError, "NUL"),
        (lambda topo: topo.select(9), gputopo.ImpossibleError, "9"),
        (lambda topo: topo.select(1, free=[]), gputopo.ImpossibleError, "free"),
        (lambda topo: topo.plan(0), ValueError, "one rank"),
        (
            lambda topo: topo.path(gputopo.open("dgx-1").devices[0], 1),
            ValueError,
            "another machine",
        ),
        (lambda topo: topo.check(against="good.json"), TypeError, "Topology"),
        (lambda topo: gputopo.open("dgx-1", peer_access="no"), TypeError, "peer_access"),
        (lambda topo: topo.draw("png"), ValueError, "png"),
        (lambda topo: topo.plan(set_cuda=True), TypeError, "set_cuda"),
        (lambda topo: copy.copy(topo), TypeError, "cannot be copied"),
        (lambda topo: gputopo.open("dgx-9"), gputopo.NotFoundError, "dgx-a100"),
        (lambda topo: gputopo.open("missing.xml"), OSError, "missing.xml"),
        (lambda topo: gputopo.open(gpu="a100"), TypeError, "gpu"),
        (lambda topo: gputopo.parse(""), gputopo.InputError, "empty"),
    ],
)
def test_mistakes_raise_with_the_cause(topo, mistake, kind, words):
    with pytest.raises(kind, match=words):
        mistake(topo)


def test_use_after_close_raises(topo):
    device, plan, cluster = topo.devices[0], topo.plan(), gputopo.replicate(topo, 2)
    machine = cluster.types[0].machine
    topo.close()
    topo.close()
    for use in (lambda: topo.path(0, 1), lambda: topo.devices, lambda: topo.select(1), topo.draw):
        with pytest.raises(gputopo.ClosedError):
            use()
    assert repr(topo) == "<Topology, closed>"
    assert plan.ranks[0].devices == (device,)
    plan.close()
    cluster.close()
    gc.collect()
    assert str(machine.path(0, 1)) == "NV12"


def test_closing_while_another_thread_is_in_a_call(topo):
    started, outcome = threading.Event(), []

    def draw_until_closed():
        try:
            while topo.draw("svg"):
                started.set()
        except gputopo.ClosedError as error:
            outcome.append(error)

    thread = threading.Thread(target=draw_until_closed, daemon=True)
    thread.start()
    assert started.wait(30)
    topo.close()
    thread.join(30)
    assert outcome


def test_copies_and_flows():
    topo = gputopo.open("pcie-8")
    alone = topo.copy(topo.host_vertex("GPU0"), "GPU0")
    assert alone.bandwidth_low < alone.bandwidth < alone.bandwidth_high
    assert len(alone.route) == 3
    assert topo.copy_time("numa:0", 0, 1e10) == pytest.approx(10**10 / alone.bandwidth, rel=0.01)
    assert topo.copy("numa:0", 0, both_ways=True).bandwidth > alone.bandwidth
    assert topo.copy(0, 1, staged=True).staging_node == topo.vertex("numa:0").index
    shared = topo.flows([("numa:0", "GPU0"), ("numa:0", "GPU1")])
    assert [flow.bandwidth for flow in shared] == pytest.approx([alone.bandwidth / 2] * 2, rel=0.05)


def test_select():
    topo = gputopo.open("dgx-1")
    chosen = topo.select(4, free=[0, 1, 2, "GPU4", topo.devices[5]], nics=True)
    assert isinstance(chosen, list)
    assert [device.index for device in chosen] == [0, 1, 4, 5]
    assert chosen.is_proved
    assert set(chosen.ring) == set(chosen)
    assert all(nic.kind == gputopo.DeviceKind.NIC for nic in chosen.nics)
    assert 7 in [device.index for device in topo.select(2, require=[7])]
    assert topo.select(4, free="0-2,GPU4,5") == chosen
    assert topo.select(1).nics == (None,)


def test_plans(topo):
    plan = topo.plan(2, cpus=range(64), devices=[0, "GPU2"], set_openmp=True)
    assert [(rank.devices[0].index, rank.numa_node) for rank in plan.ranks] == [(0, 3), (2, 1)]
    assert plan.rank(0).cpus <= set(range(48, 64))
    assert "OMP_NUM_THREADS" in plan.rank(0).environment
    assert plan.rankfile(["a", "b"]).count("=b ") == 2
    assert "mask_cpu" in plan.srun_options()
    assert "GPUTOPO_DEVICES" in plan.shell(1)
    visible = {"CUDA_VISIBLE_DEVICES": "3,1", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    assert [device.index for device in topo.visible_devices(visible)] == [3, 1]
    assert gputopo.local_rank({"LOCAL_RANK": "1", "LOCAL_WORLD_SIZE": "2"}) == (1, 2)
    assert gputopo.local_rank({}) is None
    with pytest.raises(gputopo.ImpossibleError):
        plan.apply(0)


def test_the_training_example_binds_its_rank(tmp_path):
    machine = json.loads(gputopo.open(drivers=False).snapshot())
    machine["devices"] = [{"kind": "gpu", "model": "L4"}] * 2
    machine.pop("fabric_links", None)
    (tmp_path / "node.json").write_text(json.dumps(machine))
    example = Path(__file__).parents[2] / "examples/train_startup.py"
    launcher = {**os.environ, "LOCAL_RANK": "1", "LOCAL_WORLD_SIZE": "2"}
    output = subprocess.check_output(
        [sys.executable, example, tmp_path / "node.json"], env=launcher, text=True
    )
    planned = gputopo.open(tmp_path / "node.json").plan(2, cpus=os.sched_getaffinity(0)).rank(1)
    assert f"rank 1: CPUs {sorted(planned.cpus)}" in output
    assert "GPU1 is ordinal 1" in output


def test_clusters_and_collectives(topo, tmp_path):
    with gputopo.replicate(topo, 8, leaf_nodes=4, network="roce", nic_rate=12.5e9) as cluster:
        assert (cluster.info.accelerator_count, len(cluster.switches)) == (64, 3)
        assert cluster.types[0].injection_bandwidth == 100e9
        path = cluster.path("node0/GPU0", cluster.device("node7/GPU0"))
        assert (path.type, len(path.switches)) == (gputopo.PathType.NET, 3)
        assert cluster.host_list(cluster.select(3, free="node[2-6]")) == "node[4-6]"
        whole = cluster.communicator().predict("all_reduce", 1 << 30)
        pair = cluster.communicator(cluster.accelerators(cluster.nodes[:2]))
        assert (pair.rank_count, pair.node_count) == (16, 2)
        assert pair.plot("alltoall").lstrip().startswith("<")
        (tmp_path / "site.json").write_text(cluster.export())
        assert gputopo.parse_cluster(cluster.export()).nodes == cluster.nodes
    assert (
        gputopo.open_cluster(tmp_path / "site.json", gpu_model="H100")
        .types[0]
        .machine.devices[0]
        .model.startswith("H100")
    )
    inside = topo.communicator().predict(gputopo.Collective.ALL_REDUCE, 1 << 30, algorithm="ring")
    assert (inside.algorithm, inside.bound) == (gputopo.Algorithm.RING, gputopo.Bound.FABRIC)
    assert inside.time < whole.time
    (tmp_path / "node.json").write_text(topo.snapshot())
    merged = gputopo.merge({"a1": tmp_path / "node.json", "a2": tmp_path / "node.json"})
    assert ([str(node) for node in merged.nodes], len(merged.types)) == (["a1", "a2"], 1)


def test_check_and_calibrate(topo):
    assert topo.check(against=topo).severity < gputopo.Severity.FAULT
    broken = json.loads(topo.snapshot())
    broken["fabric_links"][2]["count"] = 10
    report = gputopo.parse(json.dumps(broken)).check(against=topo)
    assert report.severity == gputopo.Severity.FAULT
    assert 2 in [device.index for device in report.findings[0].devices]

    rows = [f"{a} " + " ".join("1500" if a == b else "200" for b in range(8)) for a in range(8)]
    measured = (
        "Unidirectional P2P=Enabled Bandwidth (P2P Writes) Matrix (GB/s)\nD\\D 0 1 2 3 4 5 6 7\n"
        + "\n".join(rows)
        + "\n"
    )
    comparison = next(c for c in topo.check(measured=measured).comparisons if c.source != c.target)
    assert (comparison.measured, comparison.source, comparison.target) == (200e9, *topo.devices[:2])
    too_fast = measured.replace("200", "380")
    assert "measured-above-model" in [
        finding.id for finding in topo.check(measured=too_fast).findings
    ]
    assert "more than 12 x NVLink 3" in gputopo.parse(topo.calibrate(too_fast)).notes[0]
    assert (
        gputopo.parse(topo.snapshot(), pcie_generation=3).check(against=topo).severity
        < gputopo.Severity.FAULT
    )
    assert gputopo.parse(topo.calibrate(measured)).copy(0, 1).bandwidth == pytest.approx(200e9)


def test_text_forms(topo):
    assert "<svg" in topo._repr_svg_()
    assert "<svg" in topo.heatmap()
    assert "NVSwitch" in topo.draw()
    assert "NV12" in topo.explain()
    assert "NV12" not in topo.matrix(pcie=True)
    assert 'busid="0000:07:00.0"' in topo.nccl_xml()
    assert "NodeName=n1 " in topo.gres_conf("n1")


def test_the_catalog(tmp_path):
    catalog = gputopo.Catalog()
    assert (catalog.device("a100").match_count, catalog.device("K80").memory_bandwidth) == (
        5,
        240e9,
    )
    assert catalog.link("PCIe 4 x8").lanes == 8
    assert "dgx-h100" in gputopo.systems()
    (tmp_path / "own.json").write_text('{"schema": 1, "devices": [{"name": "Z1"}]}')
    with gputopo.Catalog(tmp_path / "own.json") as own:
        assert (own.devices[:-1], own.devices[-1].clock_hz, own.links) == (
            catalog.devices,
            None,
            catalog.links,
        )


def test_a_value_from_a_later_library_is_kept():
    assert gputopo.PathType(99) == 99
    assert f"{gputopo.PathType.PIX:>4}" == " PIX"
