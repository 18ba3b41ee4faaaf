/* The tables of data/copies.json. Members are named as the JSON keys are, in the same units.
 * In each table the first row that fits wins, and the last row stands for all the rest. It also
 * gives any figure that another row leaves out. */
#ifndef GT_MODEL_CONSTANTS_H
#define GT_MODEL_CONSTANTS_H

#include "catalog/catalog.h"

/* A class of accelerators. */
struct gt_engine_row {
    const char *name;
    const char *const *architectures;
    const char *const *models; /* how their catalog names start */
    double memory_efficiency;
    double peer_gb_per_s;       /* the most that one copy engine moves to a peer; 0 for no limit */
    bool stages_in_turn;        /* a staged copy's two steps do not overlap */
    bool partitions_lack_peers; /* a partitioned one has no peer access to other accelerators */
    double staged_duplex;       /* where set, it replaces the host's */
    uint32_t per_cpu;           /* how many split one CPU's chip-to-chip link */
    double local_us;
    double peer_us;
    double staged_us;
    const char *evidence;
};

/* A class of CPUs. */
struct gt_host_row {
    const char *name;
    const char *const *cpus;  /* names in data/cpus.json */
    uint32_t up_to_pcie_gen;  /* for a CPU that is not known: the machine's PCIe generation */
    double peer_share;        /* of the links' rate, for peer traffic through one CPU */
    double socket_peer_share; /* and through two */
    bool no_peers_across_sockets;
    double staged_duplex; /* with several sockets */
    double host_memory_efficiency;
    const char *evidence;
};

/* A class of links. A duplex figure is the share of its one-way rate that each direction keeps
 * when both are busy. */
struct gt_wire_row {
    const char *name;
    const char *const *links; /* names in data/links.json */
    double duplex;
    double switched_duplex; /* through a fabric switch; 0 if it is the same */
    double host_duplex;
    double read_share; /* of its rate, when a device reads host memory */
    const char *evidence;
};

/* What holds for every machine. There is one row. */
struct gt_common_row {
    const char *name;
    double staged_efficiency;
    double one_socket_staged_efficiency;
    double one_socket_staged_duplex;
    double staged_chunk_gb_per_s; /* a chunk's size over the time lost in handing it on */
    double shared_uplink_share;
    double shared_uplink_duplex;
    double port_efficiency;
    double link_efficiency; /* of a link that the catalog lacks */
    double fabric_switch_us;
    double socket_us;
    const char *evidence;
};

/* The likely range of a kind of copy, as factors. The rows follow enum gt_copy_kind. */
struct gt_spread_row {
    const char *name;
    double low;
    double high;
    double both_ways_low;
    double both_ways_high;
};

GT_DATA_TABLE(engine);
GT_DATA_TABLE(host);
GT_DATA_TABLE(wire);
GT_DATA_TABLE(common);
GT_DATA_TABLE(spread);

#endif
