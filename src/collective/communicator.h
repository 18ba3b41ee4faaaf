/* A job's ranks, boiled down to the few rates that the algorithms need. A group is a set of ranks
 * that talk without the network: those of one node, or of one fabric domain. */
#ifndef GT_COLLECTIVE_COMMUNICATOR_H
#define GT_COLLECTIVE_COMMUNICATOR_H

#include <gputopo/collective.h>
#include <math.h>

#include "collective/constants.h"
#include "topology/topology.h"

/* A rate that traffic achieves, and what sets it. */
struct gt_pace {
    double rate;
    gputopo_bound bound;
    const char *name;
};

#define GT_UNLIMITED ((struct gt_pace){.rate = INFINITY})

static inline struct gt_pace gt_pace_slower(struct gt_pace a, struct gt_pace b)
{
    return b.rate < a.rate ? b : a;
}

static inline struct gt_pace gt_pace_times(struct gt_pace pace, double factor)
{
    pace.rate *= factor;
    return pace;
}

/* Inside a group. Where groups differ, each figure is that of the worst. */
struct gt_inside {
    uint32_t ranks;
    const struct gt_collective_link_row *row;
    const char *unmeasured;  /* a link that the constants were not fitted to, or NULL */
    bool fabric_is_unseen;   /* it runs over PCIe only because the source shows no fabric */
    bool fabric_is_barred;   /* some ranks that it joins have no peer access */
    double fabric_share;     /* measured over modeled, where copies fall short; else 1 */
    double host_share;       /* the same over PCIe */
    bool is_mesh;            /* rings run over direct links between the accelerators */
    struct gt_pace port;     /* nominal, to a fabric switch that joins them all; else rate 0 */
    struct gt_pace ring;     /* of all rings together */
    struct gt_pace chain;    /* the same without the hop that closes them */
    struct gt_pace shift;    /* of each rank to the next, all at once */
    struct gt_pace exchange; /* of each rank to each other, all at once */
};

/* Between groups, again of the worst. */
struct gt_across {
    const struct gt_collective_network_row *row;
    struct gt_pace wire;     /* out of a group, by its NICs and the switches above */
    struct gt_pace host;     /* the same, by the way from its accelerators to those NICs */
    bool passes_cpu;         /* that way leads through a host bridge or a TCP stack */
    bool is_uneven;          /* some ranks' way to the network is much slower than others' */
    struct gt_pace single;   /* out of one rank */
    struct gt_pace exchange; /* of each rank to each rank of other groups, all at once */
};

struct gputopo_communicator {
    uint32_t ranks;
    uint32_t nodes;
    uint32_t groups;
    struct gt_inside inside;
    struct gt_across across; /* only with several groups */
    bool assumes_tcp;
    const char *caveat;
    struct gt_arena arena;
};

/* inside.c. `devices` are ascending accelerators; the names in *out are the topology's or
 * in `names`. GPUTOPO_UNKNOWN, GPUTOPO_NO_MEMORY. */
gputopo_status gt_inside_survey(const gputopo_topology *topology, const uint32_t *devices,
                                uint32_t count, struct gt_arena *names, struct gt_inside *out);

/* Gives *inside the rates of its ranks with this edge each to one fabric switch. */
void gt_inside_switched(const struct gt_edge *port, struct gt_inside *inside);

/* The slowest of these accelerators' edges to one fabric switch; NULL if none joins them all, or if
 * some have no peer access. */
const struct gt_edge *gt_common_switch_port(const gputopo_topology *topology,
                                            const uint32_t *devices, uint32_t count);

/* measured.c. Sets the two shares of *inside from the machine's measurements. */
void gt_inside_compare(const gputopo_topology *topology, const uint32_t *devices, uint32_t count,
                       struct gt_inside *inside);

/* Multiplies its rates by them. */
void gt_inside_scale(struct gt_inside *inside);

/* communicator.c. Makes the caller's handle from the figures in `draft`, with its own copy of every
 * name. GPUTOPO_NO_MEMORY. */
gputopo_status gt_communicator_keep(const gputopo_communicator *draft, gputopo_communicator **out);

/* Fails with GPUTOPO_IMPOSSIBLE for fewer than two. */
gputopo_status gt_check_ranks(uint32_t ranks);

/* algorithms.c */
struct gt_cost {
    double time;
    double transfer; /* the part of it that the bottleneck is busy */
    struct gt_pace bottleneck;
};

/* NULL if the algorithm can do it; else why not, as words that follow the algorithm's name. */
const char *gt_algorithm_obstacle(const gputopo_communicator *job, gputopo_collective collective,
                                  gputopo_algorithm algorithm);

/* Whether the vendor's library would consider a possible algorithm without being told to. */
bool gt_algorithm_is_tried(const gputopo_communicator *job, gputopo_algorithm algorithm);

struct gt_cost gt_algorithm_cost(const gputopo_communicator *job, gputopo_collective collective,
                                 gputopo_algorithm algorithm, double bytes);

/* busbw over algbw, as nccl-tests has it: the bytes that a ring moves over each hop, per byte. */
double gt_bus_factor(gputopo_collective collective, double ranks);

#endif
