#!/usr/bin/env python3
"""Fit data/collectives.json to published nccl-tests runs, and measure the model's error.

CORPUS has a folder for each run, with a case.json (site, family, launch, op, system, args and
points of [bytes, microseconds]) and, where `system` is null, the machine's topo.txt. A publisher is
the first word of a site. The model is the library's own: this links BUILD's static library against
a writable copy of the tables.
"""

from __future__ import annotations

import argparse
import ctypes as c
import json
import math
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "data/collectives.json"
LARGE = 64 << 20
TYPICAL_MISS = {True: 0.04, False: 0.15}  # of large and of small sizes; far worse counts little
PULL = 0.04  # how strongly a constant is drawn to its peers, against one site's runs
SWEEPS = 36

# Where every fit starts, and how far (as a logarithm) classes are expected to differ.
STARTS = {
    "collective_links": {
        "efficiency": (0.8, 0.1),
        "mesh_share": (0.95, 0.05),
        "exchange_share": (0.9, 0.05),
        "launch_us": (7, 0.3),
        "hop_us": (1, 0.3),
        "fill_us": (10, 0.4),
        "nvls_efficiency": (0.6, 0.1),
        "nvls_us": (25, 0.3),
        "nvls_fill_us": (20, 0.5),
    },
    "collective_networks": {
        "efficiency": (0.95, 0.05),
        "exchange_share": (0.9, 0.05),
        "hop_us": (10, 1),
        "ramp": (3, 0.5),
        "bulk_hop_us": (200, 0.5),
        "stack_gb_per_s": (4, 0.5),
    },
    "collective_factors": {
        "pair_share": (1, 0.1),
        "ring_across_share": (1, 0.05),
        "bulk_step_share": (0.1, 0.5),
        "peer_us": (2, 0.4),
        "peer_hops": (1, 0.5),
        "send_least_share": (0.25, 0.3),
        "send_full_mib": (256, 0.3),
        "direct_duplex": (0.2, 0.7),
        "staged_duplex": (0.5, 0.5),
        "tree_inside_share": (0.9, 0.1),
        "tree_across_share": (0.9, 0.1),
        "tree_pair_share": (0.9, 0.1),
        "nvls_across_share": (0.9, 0.1),
        "host_share": (0.6, 0.2),
        "host_exchange_share": (0.8, 0.3),
    },
}

SWEEP_IN_C = """
#include <gputopo/collective.h>
int sweep(gputopo_cluster *cluster, uint32_t *devices, uint32_t ranks, int op, int algorithm,
          uint32_t flags, uint64_t *sizes, int count, double *times, double *highs)
{
    gputopo_communicator *job;
    gputopo_prediction point = {.size = sizeof point};
    int status = gputopo_communicator_open_cluster(cluster, devices, ranks, 0, &job);
    for (int i = 0; !status && i < count; i++) {
        status = gputopo_collective_predict(job, op, sizes[i], algorithm, flags, &point);
        times[i] = point.time * 1e6;
        highs[i] = point.time_high * 1e6;
    }
    gputopo_communicator_close(job);
    return status;
}
gputopo_cluster *open_cluster(char *system, char *path, char *gpu, char *cpu, uint32_t pcie,
                              int peer_access, uint32_t nodes, uint32_t nics, int network,
                              double gbits, uint32_t domain_nodes, uint32_t *accelerators)
{
    gputopo_options options = {.size = sizeof options, .gpu_model = gpu, .cpu_model = cpu,
                               .pcie_generation = pcie, .peer_access = peer_access};
    gputopo_cluster_options wiring = {.size = sizeof wiring, .nic_count = nics, .network = network,
                                      .nic_rate = gbits * 1e9 / 8, .domain_nodes = domain_nodes};
    gputopo_topology *machine;
    gputopo_cluster *cluster = NULL;
    if (!(system ? gputopo_open_system(system, &options, &machine)
                 : gputopo_open_file(path, &options, &machine)))
        gputopo_cluster_replicate(machine, nodes, &wiring, &cluster);
    *accelerators = gputopo_accelerator_count(machine);
    return cluster;
}
"""


@dataclass(frozen=True)
class Constant:
    table: str
    row: int
    key: str

    def start(self) -> float:
        return STARTS[self.table][self.key][0]


def link_model(build: Path, constants: list[Constant]) -> c.CDLL:
    """The library, with `constants` pointing at each value that the fit may change."""
    pointers = ", ".join(f"&gt_{k.table[:-1]}_rows[{k.row}].{k.key}" for k in constants)
    packages = ["hwloc", "libcjson", "expat", "libpci"]
    libraries = [
        word
        for package in packages
        for word in subprocess.run(
            ["pkg-config", "--libs", package], capture_output=True, text=True, check=False
        ).stdout.split()
    ]
    with tempfile.TemporaryDirectory() as scratch:
        source, library = Path(scratch, "model.c"), Path(scratch, "model.so")
        embed = [
            sys.executable,
            f"{ROOT}/scripts/embed-data.py",
            "tables",
            "collective/constants.h",
        ]
        subprocess.run([*embed, source, DATA], check=True)
        source.write_text(f"{source.read_text()}double *constants[] = {{{pointers}}};{SWEEP_IN_C}")
        flags = ["-shared", "-fPIC", "-w", "-Dconst=", f"-I{ROOT}/include", f"-I{ROOT}/src"]
        archive = ["-Wl,--whole-archive", f"{build}/src/libgputopo.a", "-Wl,--no-whole-archive"]
        inputs = ["-Wl,--allow-multiple-definition", str(source), *archive, *libraries, "-lm"]
        subprocess.run(["cc", *flags, *inputs, "-o", library], check=True)
        model = c.CDLL(str(library))
    model.open_cluster.restype = c.c_void_p
    model.gputopo_last_error.restype = c.c_char_p
    return model


def number_of(model: c.CDLL, kind: str, name: str) -> int:
    name_of = getattr(model, f"gputopo_{kind}_name")
    name_of.restype = c.c_char_p
    return next(n for n in range(64) if name_of(n).decode() == name)


class Run:
    """One published run, and the library's predictions for it."""

    def __init__(self, model: c.CDLL, path: Path) -> None:
        case = json.loads(path.read_text(encoding="utf-8"))
        args = dict(zip(case["args"][::2], case["args"][1::2]))
        self.model, self.name = model, path.parent.name
        self.site, self.family = case["site"], case["family"]
        self.publisher = self.site.split()[0]
        # One thread that drives every GPU adds a launch cost that is no property of the machine.
        is_one_thread = case["launch"] == "one-thread-many-gpus"
        self.has_all_sizes = not is_one_thread and case["points"][0][0] < 1 << 20
        self.points = [p for p in case["points"] if not is_one_thread or p[0] >= LARGE // 4]
        self.weights = [0.0] * len(self.points)
        self.times, self.highs = ((c.c_double * len(self.points))() for _ in range(2))
        self.arguments = (
            *self.open(case["system"], path.with_name("topo.txt"), args),
            number_of(model, "collective", case["op"]),
            number_of(model, "algorithm", args.get("--algorithm", "auto")),
            int(args.get("--nvls") == "off"),
            (c.c_uint64 * len(self.points))(*(size for size, _ in self.points)),
            len(self.points),
        )

    def open(self, system: str | None, path: Path, args: dict[str, str]) -> tuple[Any, Any, int]:
        kind, gbits = args.get("--nic-type", "unknown:0").split(":")
        texts = (system, str(path), args.get("--gpu-model"), args.get("--cpu-model"))
        nodes, per_node = int(args["--nodes"]), c.c_uint32()
        cluster = self.model.open_cluster(
            *(text and text.encode() for text in texts),
            int(args.get("--pcie", 0)),
            [None, "yes", "no"].index(args.get("--peer-access")),
            nodes,
            int(args.get("--nics", 0)),
            number_of(self.model, "network", kind),
            c.c_double(float(gbits)),
            int(args.get("--domain-nodes", 0)),
            c.byref(per_node),
        )
        self.check(bool(cluster))
        taken = range(int(args["--gpus-per-node"]))
        devices = [node * per_node.value + i for node in range(nodes) for i in taken]
        return c.c_void_p(cluster), (c.c_uint32 * len(devices))(*devices), len(devices)

    def check(self, is_good: bool) -> None:
        if not is_good:
            sys.exit(f"{self.name}: {self.model.gputopo_last_error().decode()}")

    def predict(self) -> list[float]:
        self.check(self.model.sweep(*self.arguments, self.times, self.highs) == 0)
        return self.times[:]

    def loss(self, leniency: float) -> float:
        scales = {is_large: miss * leniency for is_large, miss in TYPICAL_MISS.items()}
        return leniency * sum(
            weight * math.log1p((math.log(time / measured) / scales[size >= LARGE]) ** 2)
            for time, (size, measured), weight in zip(self.predict(), self.points, self.weights)
        )


def weigh(runs: list[Run]) -> None:
    """A site's large sizes count 1 together, as do its small ones; less if it has only a few."""
    counts: dict[tuple[str, bool], int] = defaultdict(int)
    for run in runs:
        for size, _ in run.points:
            counts[run.site, size >= LARGE] += 1
    for run in runs:
        run.weights = [1 / (counts[run.site, size >= LARGE] + 3) for size, _ in run.points]


class Fit:
    def __init__(self, model: c.CDLL, constants: list[Constant]) -> None:
        pointers = (c.POINTER(c.c_double) * len(constants)).in_dll(model, "constants")
        self.cells = {k: pointer.contents for k, pointer in zip(constants, pointers)}

    def moved_by(self, constant: Constant, runs: list[Run]) -> list[Run]:
        if constant.table == "collective_links":  # or they would absorb the networks' errors
            runs = [run for run in runs if run.family != "network"]
        cell = self.cells[constant]
        value, before = cell.value, [run.predict() for run in runs]
        cell.value = value / 2
        moved = [run for run, times in zip(runs, before) if run.predict() != times]
        cell.value = value
        return moved

    def improve(self, constant: Constant, runs: list[Run], centre: float, sweep: int) -> None:
        cell, width = self.cells[constant], STARTS[constant.table][constant.key][1]
        # Early sweeps take long steps and dismiss few outliers, to keep out of local minima.
        step, leniency = 0.6 * 0.91**sweep, max(1, 4 * 0.91**sweep)
        most = 1 if constant.key.endswith(("share", "efficiency")) else math.inf

        def cost(value: float) -> float:
            cell.value = value
            return (
                sum(r.loss(leniency) for r in runs)
                + PULL * ((math.log(value) - centre) / width) ** 2
            )

        now, factor = cell.value, math.exp(step * width)
        cell.value = min([now, now / factor, min(now * factor, most)], key=cost)

    def run(self, runs: list[Run]) -> None:
        """Coordinate descent. A constant that no run bears on ends at the mean of its column."""
        for constant, cell in self.cells.items():
            cell.value = constant.start()
        for sweep in range(SWEEPS):
            if sweep % 6 == 0:
                moved = {constant: self.moved_by(constant, runs) for constant in self.cells}
            for constant, cell in self.cells.items():
                peers = [
                    other.value
                    for k, other in self.cells.items()
                    if (k.table, k.key) == (constant.table, constant.key) and k != constant
                    if moved[k]
                ]
                centre = statistics.fmean(map(math.log, [constant.start(), *peers]))
                if moved[constant]:
                    self.improve(constant, moved[constant], centre, sweep)
                else:
                    cell.value = math.exp(centre)
        for cell in self.cells.values():
            cell.value = float(f"{cell.value:.3g}")


class Errors:
    """Each site counts once, by the median error of its points."""

    def __init__(self) -> None:
        self.points: dict[str, dict[str, list[tuple[float, bool]]]] = defaultdict(dict)

    def add(self, runs: Iterable[Run]) -> Errors:
        for run in runs:
            for (size, measured), time, high in zip(run.points, run.predict(), run.highs):
                is_likely = time * time / high <= measured <= high
                for family in [run.family] * (size >= LARGE) + ["all sizes"] * run.has_all_sizes:
                    sites = self.points[family].setdefault(run.site, [])
                    sites.append((100 * abs(time / measured - 1), is_likely))
        return self

    def show(self, title: str, is_verbose: bool) -> None:
        print(f"{title}:")
        for family, sites in sorted(self.points.items()):
            errors = sorted((statistics.median(e for e, _ in sites[s]), s) for s in sites)
            inside = statistics.fmean(statistics.fmean(i for _, i in p) for p in sites.values())
            print(
                f"  {family:10} {len(errors):2} sites,"
                f" median error {statistics.median(e for e, _ in errors):4.1f}%,"
                f" 80th percentile {errors[math.ceil(0.8 * len(errors)) - 1][0]:4.1f}%,"
                f" {inside:.0%} in the likely range"
            )
            for error, site in errors if is_verbose else []:
                print(f"    {error:6.1f}%  {site}")


def write(data: dict[str, Any], fit: Fit) -> None:
    for constant, cell in fit.cells.items():
        value = int(cell.value) if cell.value.is_integer() else cell.value
        data[constant.table][constant.row][constant.key] = value
    tables = [
        f'  "{table}": [\n' + ",\n".join(f"    {json.dumps(row)}" for row in data[table]) + "\n  ]"
        for table in STARTS
    ]
    text = ",\n".join([f'  "schema": {data["schema"]}', *tables])
    DATA.write_text(f"{{\n{text}\n}}\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--write", action="store_true", help="fit, and rewrite the data file")
    parser.add_argument("--leave-out", action="store_true", help="fit without each publisher")
    parser.add_argument("-v", "--verbose", action="store_true", help="list each site's error")
    options = parser.parse_args()

    data = json.loads(DATA.read_text(encoding="utf-8"))
    constants = [
        Constant(table, index, key)
        for table, keys in STARTS.items()
        for index, row in enumerate(data[table])
        for key in keys
        if key in row
    ]
    model = link_model(options.build, constants)
    runs = [Run(model, path) for path in sorted(options.corpus.glob("*/case.json"))]
    if not runs:
        parser.error(f"{options.corpus} has no */case.json")
    weigh(runs)
    fit = Fit(model, constants)
    if options.write:
        fit.run(runs)
        write(data, fit)
    Errors().add(runs).show(f"{DATA.name} on {len(runs)} runs", options.verbose)
    if options.leave_out:
        errors, publishers = Errors(), sorted({run.publisher for run in runs})
        for publisher in publishers:
            fit.run([run for run in runs if run.publisher != publisher])
            errors.add(run for run in runs if run.publisher == publisher)
        errors.show(f"each of {len(publishers)} publishers left out", options.verbose)


if __name__ == "__main__":
    main()
