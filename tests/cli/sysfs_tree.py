"""Writes sysfs trees, as hwloc-gather-topology would save them."""

import os
import struct
from pathlib import Path

SPEEDS = {1: "2.5", 2: "5.0", 3: "8.0", 4: "16.0", 5: "32.0", 6: "64.0"}
ROOT_PORT, UPSTREAM_PORT, DOWNSTREAM_PORT = 4, 5, 6


def write(directory, **files):
    directory.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        (directory / name).write_text(f"{value}\n")


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


def mask(cpus):
    digits = f"{sum(1 << cpu for cpu in cpus):x}"
    digits = digits.zfill(-(-len(digits) // 8) * 8)
    return ",".join(digits[i : i + 8] for i in range(0, len(digits), 8))


class SysfsTree:
    """`nodes` NUMA nodes, a package each, of `cores` cores with two threads."""

    def __init__(self, root, nodes=2, cores=4, model="Intel(R) Xeon(R) Platinum 8358", flags="fpu"):
        self.root, self.nodes, self.cores = Path(root), nodes, cores
        total = nodes * cores
        system = self.root / "sys/devices/system"
        write(system / "cpu", online=f"0-{2 * total - 1}", possible=f"0-{2 * total - 1}")
        write(system / "node", online=f"0-{nodes - 1}")
        (self.root / "sys/bus/pci/devices").mkdir(parents=True)
        for node in range(nodes):
            cpus = [t * total + node * cores + c for t in (0, 1) for c in range(cores)]
            memory = f"Node {node} MemTotal: 1048576 kB"
            write(system / f"node/node{node}", cpumap=mask(cpus), meminfo=memory)
            for cpu in cpus:
                core = mask([cpu % total, cpu % total + total])
                write(
                    system / f"cpu/cpu{cpu}/topology",
                    physical_package_id=node,
                    core_id=cpu % cores,
                    core_cpus=core,
                    package_cpus=mask(cpus),
                )
        entry = "processor\t: {}\nmodel name\t: " + model + "\nflags\t\t: " + flags + "\n"
        write(self.root / "proc", cpuinfo="\n".join(map(entry.format, range(2 * total))))
        write(self.root / "proc", **{"hwloc-nofile-info": "Architecture: x86_64"})

    def cpus_of(self, node):
        total = self.nodes * self.cores
        if node < 0:
            return f"0-{2 * total - 1}"
        starts = (node * self.cores, total + node * self.cores)
        return ",".join(f"{start}-{start + self.cores - 1}" for start in starts)

    def bus(self, name):
        """A root bus such as "0000:00"."""
        return self.root / f"sys/devices/pci{name}"

    def function(self, parent, address, pci_class, pci_id, node=0, limit=(4, 16), current=None):
        directory = parent / address
        vendor, device = pci_id.split(":")
        write(directory, vendor=f"0x{vendor}", device=f"0x{device}", numa_node=node)
        write(directory, local_cpulist=self.cpus_of(node), **{"class": f"0x{pci_class}00"})
        for name, mode in (("max", limit), ("current", current or limit)):
            if mode:
                speed = f"{SPEEDS[mode[0]]} GT/s PCIe"
                write(directory, **{f"{name}_link_speed": speed, f"{name}_link_width": mode[1]})
        link(self.root / "sys/bus/pci/devices" / address, directory)
        return directory

    def bridge(self, parent, address, role=None, acs=None, **options):
        """With a `role` it has a configuration space, as root would read it."""
        directory = self.function(parent, address, "0604", "1000:c010", **options)
        if role:
            config = bytearray(4096)
            struct.pack_into("<HHHH", config, 0, 0x1000, 0xC010, 0, 0x10)
            config[0x0E], config[0x34] = 1, 0x40
            struct.pack_into("<BBH", config, 0x40, 0x10, 0, role << 4 | 2)
            if acs is not None:
                struct.pack_into("<IHH", config, 0x100, 0x1000D, 0x5F, acs)
            (directory / "config").write_bytes(config)
        return directory

    def gpu(self, parent, address, pci_id="10de:20b2", pci_class="0302", **options):
        return self.function(parent, address, pci_class, pci_id, **options)

    def nic(self, parent, address, interface=None, rdma=None, ports=(), speed=-1, **options):
        """Each of `ports` is (state, rate, link layer)."""
        directory = self.function(parent, address, "0200", "15b3:101b", **options)
        if interface:
            write(directory / "net" / interface, speed=speed, operstate="up", dev_port=0)
        for number, (state, rate, layer) in enumerate(ports, 1):
            port = directory / f"infiniband/{rdma}/ports/{number}"
            write(port, state=state, rate=rate, link_layer=layer)
        return directory
