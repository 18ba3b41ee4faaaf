"""What can be stated or replaced on opening, as keyword arguments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypedDict

from . import _structs
from ._library import FilePath, filled, flags
from ._members import Struct
from .enums import Network


class Options(TypedDict, total=False):
    """Of a machine. None, like leaving a key out, means "as the source says"."""

    gpu_model: str | None
    cpu_model: str | None
    pcie_generation: int | None
    pcie_width: int | None
    peer_access: bool | None
    catalog: FilePath | None
    drivers: bool


class NetworkOptions(TypedDict, total=False):
    """Of a cluster's network; gputopo/cluster.h describes each."""

    slurm_path: FilePath | None
    nic_rate: float | None
    nic_count: int | None
    network: Network | str | None
    oversubscription: float | None
    rail_count: int | None
    leaf_nodes: int | None
    domain_nodes: int | None


class ClusterOptions(Options, NetworkOptions, total=False):
    """Of a cluster's network, and of each of its machines."""


def _check_keys(options: Mapping[str, Any], known: type) -> None:
    for key in options.keys() - known.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {key!r}")


def machine_struct(options: Mapping[str, Any]) -> Struct:
    _check_keys(options, Options)
    values = dict(options)
    access = values.get("peer_access")
    if not isinstance(access, (bool, type(None))):
        raise TypeError(f"peer_access takes True, False or None, not {access!r}")
    values["peer_access"] = None if access is None else 1 if access else 2
    catalog, drivers = values.pop("catalog", None), values.pop("drivers", True)
    return filled(_structs.Options, catalog_path=catalog, flags=flags(not drivers), **values)


def network_struct(options: Mapping[str, Any]) -> Struct:
    _check_keys(options, NetworkOptions)
    network = Network.of(options.get("network") or Network.UNKNOWN)
    return filled(_structs.ClusterOptions, **{**options, "network": network})


def cluster_structs(options: Mapping[str, Any]) -> tuple[Struct, Struct]:
    of_machine = {key: value for key, value in options.items() if key in Options.__annotations__}
    rest = {key: value for key, value in options.items() if key not in of_machine}
    return machine_struct(of_machine), network_struct(rest)
