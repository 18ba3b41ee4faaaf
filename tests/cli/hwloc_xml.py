"""Writes hwloc XML for a small two-socket machine."""

import itertools

GPU_OS_TYPE = {1: 1, 2: 1, 3: 12}
RDMA_OS_TYPE = {1: 3, 2: 3, 3: 48}


class HwlocXml:
    def __init__(self, version=2):
        self.version = version
        self.indexes = itertools.count(1)
        self.gp_index = {}

    def element(self, kind, attributes, children="", key=None):
        self.gp_index[key] = index = next(self.indexes)
        return f'<object type="{kind}" gp_index="{index}" {attributes}>\n{children}</object>\n'

    def cpu_element(self, kind, index, cpus, nodes, children="", key=None):
        sets = [(f"{prefix}cpuset", cpus) for prefix in ("", "complete_")]
        sets += [(f"{prefix}nodeset", nodes) for prefix in ("", "complete_")]
        attributes = f'os_index="{index}" ' + " ".join(f'{n}="{bits:#010x}"' for n, bits in sets)
        return self.element(kind, attributes, children, key)

    def os_device(self, name, types, **infos):
        children = "".join(
            f'<info name="{key}" value="{value}"/>\n' for key, value in infos.items()
        )
        return self.element(
            "OSDev", f'name="{name}" osdev_type="{types[self.version]}"', children, name
        )

    def device(self, address, pci_type, children="", speed=15.753846):
        pci_class, pci_id = pci_type.split()
        attributes = f'pci_busid="{address}" pci_type="{pci_class} [{pci_id}] [0000:0000] 00"'
        return self.element("PCIDev", f'{attributes} pci_link_speed="{speed}"', children, address)

    def gpu(self, address, *names, pci_id="10de:1db1", speed=15.753846, **infos):
        children = "".join(self.os_device(name, GPU_OS_TYPE, **infos) for name in names)
        return self.device(address, f"0302 {pci_id}", children, speed)

    def bridge(self, address, bus, children, speed=15.753846):
        attributes = (
            f'bridge_type="1-1" depth="1" bridge_pci="0000:[{bus}-{bus}]" pci_busid="{address}" '
            f'pci_type="0604 [10b5:8747] [0000:0000] 00" pci_link_speed="{speed}"'
        )
        return self.element("Bridge", attributes, children)

    def host_bridge(self, bus, children):
        return self.element(
            "Bridge", f'bridge_type="0-1" depth="0" bridge_pci="0000:[{bus}-ff]"', children
        )

    def package(self, number, io):
        cpus, nodes = 0b0101 << number, 1 << number
        threads = "".join(
            self.cpu_element("PU", cpu, 1 << cpu, nodes) for cpu in (number, number + 2)
        )
        core = self.cpu_element("Core", number, cpus, nodes, threads)
        if self.version == 1:
            package = self.cpu_element("Package", number, cpus, nodes, core)
            return self.cpu_element("NUMANode", number, cpus, nodes, package + io)
        node = self.cpu_element("NUMANode", number, cpus, nodes)
        return self.cpu_element(
            "Package", number, cpus, nodes, node + core + io, f"package{number}"
        )

    def matrix(self, name, keys, rows):
        kinds = ["Package" if "package" in k else "PCIDev" if ":" in k else "OSDev" for k in keys]
        indexes = "".join(f"{kind}:{self.gp_index[key]} " for kind, key in zip(kinds, keys))
        values = "".join(f"{value} " for row in rows for value in row)
        return (
            f'<distances2hetero nbobjs="{len(keys)}" kind="25" name="{name}">\n'
            f'<indexes length="{len(indexes)}">{indexes}</indexes>\n'
            f'<u64values length="{len(values)}">{values}</u64values>\n</distances2hetero>\n'
        )

    def document(self, first_io, second_io="", unplaced_io="", matrix=None):
        packages = self.package(0, first_io) + self.package(1, second_io)
        machine = self.cpu_element("Machine", 0, 0b1111, 0b11, packages + unplaced_io)
        version = f' version="{self.version}.0"' if self.version > 1 else ""
        return (
            '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE topology SYSTEM "hwloc2.dtd">\n'
            f"<topology{version}>\n{machine}{self.matrix(*matrix) if matrix else ''}</topology>\n"
        )
