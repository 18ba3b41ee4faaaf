"""Many machines and the network between them. docs/clusters.md describes the model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Union

from ._library import (
    Closeable,
    Content,
    FilePath,
    Handle,
    as_bytes,
    ask,
    ask_if_known,
    ask_indexes,
    ask_text,
    call,
    indexes,
    strings,
)
from .collective import Communicator
from .enums import Drawing, Network, Origin, PathType
from .options import ClusterOptions, NetworkOptions, cluster_structs, network_struct
from .topology import Topology

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class ClusterInfo:
    name: str | None
    bisection_bandwidth: float | None
    node_count: int
    type_count: int
    accelerator_count: int
    device_count: int
    switch_count: int
    domain_count: int
    rail_count: int
    note_count: int


@dataclass(frozen=True)
class NodeType:
    index: int
    name: str
    machine: Topology
    node_count: int
    usual_type: int
    difference: str | None
    network: Network
    nic_count: int
    nic_rate: float | None
    injection_bandwidth: float | None


@dataclass(frozen=True)
class Node:
    index: int
    name: str
    type: int
    domain: int
    domain_name: str | None
    leaf_switch: int | None
    first_accelerator: int

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Switch:
    index: int
    name: str
    parent: int | None
    tier: int
    node_count: int
    uplink_bandwidth: float | None
    oversubscription: float | None
    origin: Origin


@dataclass(frozen=True)
class ClusterDevice:
    """`device`, `fabric_edge` and `nic` are indexes in the node's machine."""

    index: int
    uuid: str | None
    node: int
    device: int
    fabric_edge: int | None
    nic: int | None
    nic_count: int
    nic_bandwidth: float | None
    rail: int | None


@dataclass(frozen=True)
class ClusterPath:
    label: str
    type: PathType
    hops: int | None
    bandwidth: float | None
    switches: tuple[Switch, ...]

    def __str__(self) -> str:
        return self.label


ClusterDeviceName = Union[ClusterDevice, int, str]
"""A device, its index in the cluster, its UUID, or a name such as "node3/GPU0"."""

Nodes = Union[str, Iterable[Union[Node, int, str]]]
"""A host list such as "gpu[01-16]", or nodes, their indexes or their names."""


class Cluster(Closeable):
    """From `open_cluster`, `parse_cluster`, `merge` or `replicate`. Threads may share it."""

    def _repr_svg_(self) -> str | None:
        return None if self.closed else self.draw(Drawing.SVG)

    @property
    def info(self) -> ClusterInfo:
        return ClusterInfo(**ask("cluster_get", self._handle))

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(ask("cluster_note_get", self._handle, i) for i in range(self.info.note_count))

    @property
    def types(self) -> tuple[NodeType, ...]:
        return tuple(map(self._type, range(self.info.type_count)))

    @property
    def nodes(self) -> tuple[Node, ...]:
        return tuple(map(self._node, range(self.info.node_count)))

    @property
    def switches(self) -> tuple[Switch, ...]:
        return tuple(map(self._switch, range(self.info.switch_count)))

    def _type(self, index: int) -> NodeType:
        handle = self._handle
        info = ask("cluster_type_get", handle, index)
        return NodeType(
            index=index, machine=Topology(Handle(info.pop("machine"), None, handle)), **info
        )

    def _node(self, index: int) -> Node:
        return Node(index=index, **ask("cluster_node_get", self._handle, index))

    def _switch(self, index: int) -> Switch:
        return Switch(index=index, **ask("cluster_switch_get", self._handle, index))

    def _index(self, name: ClusterDeviceName) -> int:
        if isinstance(name, str):
            return int(ask("cluster_find_device", self._handle, name))
        return name.index if isinstance(name, ClusterDevice) else name

    def _node_indexes(self, nodes: Nodes) -> Any:  # noqa: ANN401
        found = []
        for node in [nodes] if isinstance(nodes, str) else nodes:
            if isinstance(node, str):
                found += ask_indexes("cluster_find_nodes", self._handle, node)
            else:
                found.append(node.index if isinstance(node, Node) else node)
        return indexes(found)

    def device(self, name: ClusterDeviceName) -> ClusterDevice:
        index = self._index(name)
        return ClusterDevice(index=index, **ask("cluster_device_get", self._handle, index))

    def find_nodes(self, nodes: Nodes) -> list[Node]:
        return list(map(self._node, self._node_indexes(nodes)))

    def host_list(self, nodes: Nodes) -> str:
        listed = self._node_indexes(nodes)
        return ask_text("cluster_host_list", self._handle, listed, len(listed))

    def path(self, a: ClusterDeviceName, b: ClusterDeviceName) -> ClusterPath:
        pair = self._handle, self._index(a), self._index(b)
        return ClusterPath(
            label=ask("cluster_path_label", *pair),
            type=PathType(ask_if_known("cluster_path_type", *pair) or 0),
            hops=ask_if_known("cluster_hop_count", *pair),
            bandwidth=ask_if_known("cluster_bandwidth", *pair, 0),
            switches=tuple(map(self._switch, ask_indexes("cluster_route", *pair))),
        )

    def select(self, count: int, *, free: Nodes | None = None) -> list[Node]:
        """The best `count` of the free nodes for one job."""
        candidates = self._node_indexes(range(self.info.node_count) if free is None else free)
        chosen = indexes([0] * min(count, len(candidates)))
        call("cluster_select", self._handle, candidates, len(candidates), count, 0, chosen)
        return list(map(self._node, chosen))

    def accelerators(self, nodes: Nodes) -> list[int]:
        """The indexes in the cluster of every accelerator of these nodes."""
        counts = [len(kind.machine.accelerators) for kind in self.types]
        return [
            node.first_accelerator + i
            for node in self.find_nodes(nodes)
            for i in range(counts[node.type])
        ]

    def communicator(self, devices: Iterable[ClusterDeviceName] | None = None) -> Communicator:
        """For predicting collectives among these accelerators, or all of them."""
        ranks = indexes(
            range(self.info.accelerator_count) if devices is None else map(self._index, devices)
        )
        return Communicator(ask("communicator_open_cluster", self._handle, ranks, len(ranks), 0))

    def draw(self, drawing: Drawing | str = Drawing.TREE) -> str:
        return ask_text("cluster_draw", self._handle, Drawing.of(drawing), 0)

    def export(self) -> str:
        """The cluster file."""
        return ask_text("cluster_export", self._handle, 0)


def open_cluster(path: FilePath, **options: Unpack[ClusterOptions]) -> Cluster:
    return Cluster(
        Handle(ask("cluster_open_file", path, *cluster_structs(options)), "cluster_close")
    )


def parse_cluster(content: Content, **options: Unpack[ClusterOptions]) -> Cluster:
    data = as_bytes(content)
    return Cluster(
        Handle(
            ask("cluster_open_buffer", data, len(data), *cluster_structs(options)), "cluster_close"
        )
    )


def merge(
    files: Iterable[FilePath] | Mapping[str, FilePath], **options: Unpack[ClusterOptions]
) -> Cluster:
    """A node for each snapshot or other machine file. A mapping gives the nodes' names."""
    names = strings(files) if isinstance(files, Mapping) else None
    paths = list(files.values() if isinstance(files, Mapping) else files)
    return Cluster(
        Handle(
            ask("cluster_merge", strings(paths), names, len(paths), *cluster_structs(options)),
            "cluster_close",
        )
    )


def replicate(machine: Topology, nodes: int = 0, **options: Unpack[NetworkOptions]) -> Cluster:
    """So many nodes of one machine; or, with none given, those that `slurm_path` names."""
    handle = machine._handle
    return Cluster(
        Handle(
            ask("cluster_replicate", handle, nodes, network_struct(options)),
            "cluster_close",
            handle,
        )
    )
