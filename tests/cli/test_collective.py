"""The `collective` command, and the script that fits its constants."""

import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[2]
BUS_FACTORS = {
    "all_reduce": 2 * 15 / 16,
    "all_gather": 15 / 16,
    "reduce_scatter": 15 / 16,
    "alltoall": 15 / 16,
    "broadcast": 1,
    "reduce": 1,
    "sendrecv": 1,
}
ONE_SWITCH = "\tGPU0\tGPU1\tCPU Affinity\nGPU0\t X \tPIX\t0-7\nGPU1\tPIX\t X \t0-7\n"


def point(gputopo, op, *args, size="16G", **options):
    return gputopo.json("collective", op, "--bytes", size, *args, **options)["points"][0]


@pytest.mark.parametrize(("op", "factor"), BUS_FACTORS.items())
def test_bandwidths_are_counted_as_nccl_tests_does(gputopo, op, factor):
    got = point(gputopo, op, "-i", "dgx-a100", "--nodes", 2, size="123456789")
    assert got["bytes"] == 123456789
    assert got["algbw"] == pytest.approx(123456789 / got["time_us"] / 1e3, rel=1e-4)
    assert got["busbw"] == pytest.approx(got["algbw"] * factor, rel=1e-4)
    assert got["time_us_low"] < got["time_us"] < got["time_us_high"]


def test_the_default_is_a_table_over_a_sweep(gputopo):
    lines = gputopo.text("collective", "all_reduce_perf", "-i", "dgx-h100").splitlines()
    rows = [line.split() for line in lines if not line.startswith("#")]
    assert [int(row[0]) for row in rows] == [2**power for power in range(3, 35)]
    assert rows[0][-2:] == ["ring", "latency"]
    assert " ".join(rows[-1][-5:]) == "nvls 18 x NVLink 4"


def test_sizes_take_units_and_ranges(gputopo):
    got = gputopo.json("collective", "reduce", "-i", "dgx-1", "--bytes", "0,3k-13K,1MiB,2G")
    assert [p["bytes"] for p in got["points"]] == [0, 3072, 6144, 12288, 1 << 20, 2 << 30]


def test_the_manual_s_examples_are_what_the_command_prints(gputopo):
    manual = (ROOT / "docs/collectives.md").read_text(encoding="utf-8")
    examples = re.findall(r"^\$ gputopo (.*)\n((?:[# ].*\n)+)", manual, re.MULTILINE)
    assert len(examples) >= 5
    for command, output in examples:
        assert gputopo.text(*command.split()) == output


def test_devices_may_be_named_in_three_ways(gputopo):
    job = ("all_reduce", "-i", "dgx-1", "--nodes", 3)
    first = point(gputopo, *job, "--node-list", "node[0,2]", "--gpus-per-node", 2)
    assert point(gputopo, *job, "--node-list", "node2,node0", "--devices", "0-1") == first
    names = "node0/GPU0,node2/GPU1,node0/GPU1,node2/GPU0"
    assert point(gputopo, *job, "--devices", names) == first


def test_a_cluster_file_gives_what_its_options_would(gputopo, tmp_path):
    snapshot = gputopo.text("export", "--as", "snapshot", "-i", "dgx-a100")
    for name in "abc":
        (tmp_path / f"{name}.json").write_text(snapshot)
    cluster = gputopo.text("cluster", "merge", *sorted(tmp_path.iterdir()))
    for nodes, args in ((3, ()), (2, ("--nodes", 2))):
        got = point(gputopo, "alltoall", "-i", "-", *args, stdin=cluster)
        assert got == point(gputopo, "alltoall", "-i", "dgx-a100", "--nodes", nodes)


def test_without_peer_access_two_gpus_share_their_switch_s_uplink(gputopo):
    job = ("all_reduce", "-i", "-", "--gpu-model", "A10", "--peer-access")
    direct, staged = (point(gputopo, *job, answer, stdin=ONE_SWITCH) for answer in ("yes", "no"))
    assert staged["busbw"] < direct["busbw"] / 2
    assert staged["bottleneck"] == "PCIe 4 x16, through host memory"


@pytest.mark.parametrize(
    ("args", "bottleneck"),
    [
        (("-i", "dgx-a100", "--nics", 1, "--nic-type", "ethernet:200"), "the CPU's TCP stack"),
        (("-i", "dgx-a100", "--nics", 1, "--nic-type", "ethernet:10"), "1 x 10 Gb/s ethernet"),
        (("-i", "dgx-h100", "--nics", 16, "--nic-type", "roce:400", "--pcie", 4), "PCIe 4 x16"),
        (("-i", "hgx-a100-4"), "the host bridge on the way to the NIC"),
        (("-i", "gh200-4"), "4 x 200 Gb/s slingshot"),
    ],
)
def test_the_narrowest_part_of_the_way_out_is_named(gputopo, args, bottleneck):
    assert point(gputopo, "all_gather", "--nodes", 4, *args)["bottleneck"] == bottleneck


def test_a_fabric_without_evidence_is_flagged(gputopo):
    got = gputopo.json("collective", "all_reduce", "-i", "atlas-800-910b", "--bytes", "1G")
    assert any("No measured collective on HCCS" in note for note in got["notes"])
    assert got["points"][0]["time_us_high"] > 1.25 * got["points"][0]["time_us"]


@pytest.mark.parametrize(("model", "is_flagged"), [("H100 SXM", True), ("H100 PCIe", False)])
def test_a_fabric_that_the_source_cannot_show_is_flagged(gputopo, model, is_flagged):
    gpus = [{"label": f"GPU{i}", "kind": "gpu", "model": model} for i in range(2)]
    snapshot = json.dumps({"schema": 1, "devices": gpus})
    notes = gputopo.json("collective", "reduce", "-i", "-", stdin=snapshot)["notes"]
    assert any("This prediction is for PCIe" in note for note in notes) == is_flagged


@pytest.mark.parametrize("sizes", ["8-16G", "1,2", "5,7", "0,1,18446744073709551615"])
def test_a_plot_stays_on_its_page(gputopo, tmp_path, sizes):
    path = tmp_path / "plot.svg"
    gputopo.text("collective", "all_reduce", "-i", "dgx-h100", "--bytes", sizes, "-o", path)
    svg = ElementTree.parse(path).getroot()
    assert "Predicted all_reduce, 8 ranks on 1 node" in list(svg.itertext())
    corners = [c for shape in svg.iter() for c in shape.get("points", "").split()]
    assert len(corners) > 100
    for x, y in (map(float, corner.split(",")) for corner in corners):
        assert 0 < x < float(svg.get("width")) and 0 < y < float(svg.get("height"))


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (("gather",), "OP is all_reduce"),
        *(
            (("reduce", "--bytes", sizes), "--bytes takes")
            for sizes in ("", "1,", "-1", "1.5G", "1GB", "8-4", "0-8", "99999999T", "9" * 20)
        ),
        (("reduce", "--bytes", ",".join(["1-1T"] * 101)), "at most 4096"),
        (("reduce", "--bytes", "1G", "--plot"), "two different sizes"),
        (("reduce", "--gpus-per-node", 9), "has 8 accelerators"),
        (("reduce", "--gpus-per-node", 1), "two or more"),
        (("reduce", "--devices", "GPU0,NIC0"), "NIC0 is not an accelerator"),
        (("reduce", "--devices", "0,1", "--gpus-per-node", 2), "not both"),
        (("reduce", "--devices", "node0/GPU0", "--node-list", "node0"), "leave out"),
        (("all_reduce", "--algorithm", "nvls"), "Hopper"),
    ],
)
def test_a_bad_request_is_refused(gputopo, args, words):
    assert words in gputopo.refusal("collective", *args, "-i", "dgx-a100")


def test_unknown_rates_are_asked_for(gputopo):
    job = ("collective", "reduce", "-i", "-", "--gpu-model", "A10", "--nodes", 2)
    assert "no NIC of a known rate" in gputopo.refusal(*job, stdin=ONE_SWITCH)


def test_the_fit_judges_each_publisher_by_the_others(gputopo, tmp_path):
    is_instrumented = re.search(rb"__(asan|tsan|ubsan|gcov)_|\.gcda", gputopo.path.read_bytes())
    if is_instrumented or not (gputopo.build / "src/libgputopo.a").exists():
        pytest.skip("the script links a plain static library")
    args = ["--gpus-per-node", "8", "--nodes", "1"]
    sweep = gputopo.json("collective", "all_gather", "-i", "dgx-a100", "--bytes", "64M-1G")
    for site, slowdown in (("a", 1.1), ("b", 1.1), ("c", 2.2)):
        points = [[p["bytes"], p["time_us"] * slowdown] for p in sweep["points"]]
        case = {"site": site, "family": "fabric", "launch": None, "op": "all_gather"}
        case.update(system="dgx-a100", args=args, points=points)
        (tmp_path / site).mkdir()
        (tmp_path / site / "case.json").write_text(json.dumps(case))
    script = [sys.executable, ROOT / "scripts/fit-collectives.py", "--build", gputopo.build]
    report = subprocess.check_output([*script, tmp_path, "--leave-out", "-v"], text=True)
    shipped, left_out = (
        {site: float(error) for error, site in re.findall(r"([\d.]+)%  (\w)$", part, re.MULTILINE)}
        for part in report.split("left out")
    )
    assert shipped == pytest.approx({"a": 9.1, "b": 9.1, "c": 54.5}, abs=0.1)
    assert left_out == pytest.approx({"a": 0, "b": 0, "c": 50}, abs=3)
