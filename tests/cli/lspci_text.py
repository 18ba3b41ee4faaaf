"""Writes what lspci prints for a made-up machine."""

import struct
from dataclasses import dataclass

SPEEDS = {1: "2.5", 2: "5", 3: "8", 4: "16", 5: "32"}
ACS_BITS = [
    "SrcValid",
    "TransBlk",
    "ReqRedir",
    "CmpltRedir",
    "UpstreamFwd",
    "EgressCtrl",
    "DirectTrans",
]
ROLES = {"Endpoint": 0, "Root Port": 4, "Upstream Port": 5, "Downstream Port": 6}

HOST = ("Host bridge", 0x0600, "Intel Corporation Device", 0x8086, 0x09A2)
ROOT = ("PCI bridge", 0x0604, "Intel Corporation Device", 0x8086, 0x352A)
SWITCH = ("PCI bridge", 0x0604, "Broadcom / LSI PEX890xx PCIe Gen 5 Switch", 0x1000, 0xC030)
H100 = ("3D controller", 0x0302, "NVIDIA Corporation GH100 [H100 PCIe]", 0x10DE, 0x2331)
NIC = ("Infiniband controller", 0x0207, "Mellanox Technologies MT2910 [ConnectX-7]", 0x15B3, 0x1021)


@dataclass
class Function:
    address: str
    identity: tuple
    role: str = "Endpoint"
    node: int | None = 0
    buses: tuple | None = None
    limit: tuple = (5, 16)
    current: tuple = (5, 16)
    acs: int = 0
    extra: str = ""

    def heading(self, names, numbers, domain):
        class_name, class_id, name, vendor, device = self.identity
        address = f"0000:{self.address}" if domain else self.address
        if not names:
            return f"{address} {class_id:04x}: {vendor:04x}:{device:04x} (rev a1)\n"
        if numbers:
            ids = f"[{vendor:04x}:{device:04x}]"
            return f"{address} {class_name} [{class_id:04x}]: {name} {ids} (rev a1)\n"
        unnamed = f" {device:04x}" if name.endswith("Device") else ""
        return f"{address} {class_name}: {name}{unnamed} (rev a1)\n"

    def details(self, root):
        text = "\tControl: I/O+ Mem+ BusMaster+\n\tStatus: Cap+ 66MHz- UDF-\n"
        if self.node is not None:
            text += f"\tNUMA node: {self.node}\n"
        if self.buses:
            text += f"\tBus: primary={self.address[:2]}, secondary={self.buses[0]:02x}, "
            text += f"subordinate={self.buses[1]:02x}, sec-latency=0\n"
        if not root:
            return text + "\tCapabilities: <access denied>\n"
        acs = " ".join(bit + "-+"[self.acs >> i & 1] for i, bit in enumerate(ACS_BITS))
        return text + (
            f"\tCapabilities: [40] Express (v2) {self.role}, MSI 00\n"
            f"\t\tLnkCap:\tPort #0, Speed {SPEEDS[self.limit[0]]}GT/s, Width x{self.limit[1]}\n"
            f"\t\tLnkSta:\tSpeed {SPEEDS[self.current[0]]}GT/s (ok), Width x{self.current[1]}\n"
            "\t\t\tTrErr- Train- SlotClk+ DLActive+ BWMgmt- ABWMgmt-\n"
            "\tCapabilities: [100 v1] Access Control Services\n"
            f"\t\tACSCtl:\t{acs}\n{self.extra}"
        )

    def dump(self):
        space = bytearray(4096)
        struct.pack_into("<HHHH", space, 0, *self.identity[3:], 0, 0x10)
        struct.pack_into("<H", space, 0x0A, self.identity[1])
        if self.buses:
            space[0x0E], space[0x19], space[0x1A] = 1, *self.buses
        space[0x34] = 0x40
        struct.pack_into("<BBH", space, 0x40, 0x10, 0, ROLES[self.role] << 4 | 2)
        struct.pack_into("<I", space, 0x4C, self.limit[0] | self.limit[1] << 4)
        struct.pack_into("<H", space, 0x52, self.current[0] | self.current[1] << 4)
        struct.pack_into("<IHH", space, 0x100, 0x1000D, 0x7F, self.acs)
        return "".join(f"{at:02x}: {space[at : at + 16].hex(' ')}\n" for at in range(0, 4096, 16))


def server():
    """By address: GPU0, GPU1 and a NIC on a switch; GPU2 beside it; GPU3 on the other node."""
    functions = [
        Function("00:00.0", HOST),
        Function("10:01.0", ROOT, "Root Port", buses=(0x11, 0x15)),
        Function("10:02.0", ROOT, "Root Port", buses=(0x16, 0x16)),
        Function("11:00.0", SWITCH, "Upstream Port", buses=(0x12, 0x15)),
        *(
            Function(f"12:0{n}.0", SWITCH, "Downstream Port", buses=(0x13 + n, 0x13 + n))
            for n in range(3)
        ),
        Function("13:00.0", H100),
        Function("14:00.0", H100),
        Function("15:00.0", NIC),
        Function("16:00.0", H100),
        Function("80:01.0", ROOT, "Root Port", node=1, buses=(0x81, 0x81)),
        Function("81:00.0", H100, node=1),
    ]
    return {function.address: function for function in functions}


def lspci(functions, names=True, numbers=False, domain=False, root=True, dump=False):
    return "".join(
        f.heading(names, numbers, domain) + (f.dump() if dump else f.details(root)) + "\n"
        for _, f in sorted(functions.items())
    )
