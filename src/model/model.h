/* What the layers above ask of the model. Only gt_model_prepare() allocates. */
#ifndef GT_MODEL_MODEL_H
#define GT_MODEL_MODEL_H

#include <gputopo/model.h>

#include "topology/topology.h"

/* Builds topology->model and fills every pair's bandwidth. */
gputopo_status gt_model_prepare(gputopo_topology *topology);

/* A resource is a capacity that copies share: one direction of an edge (edges that share a capacity
 * are one), one direction of a NIC's port, a memory, or a device's staging. They are numbered from
 * 0. */
uint32_t gt_resource_count(const gputopo_topology *topology);

/* The payload that it carries, in bytes per second; INFINITY where no limit is known. */
double gt_resource_capacity(const gputopo_topology *topology, uint32_t resource);

/* The members of gputopo_copy_info that name a bottleneck. */
struct gt_limit {
    gputopo_limit kind;
    uint32_t edge;
    uint32_t vertex;
};

struct gt_limit gt_resource_limit(const gputopo_topology *topology, uint32_t resource);

/* A few words, such as "PCIe 4 x16", that live as the topology does. */
const char *gt_limit_words(const gputopo_topology *topology, struct gt_limit limit);

enum gt_copy_kind {
    GT_COPY_LOCAL,       /* within one memory */
    GT_COPY_FABRIC,      /* between accelerators, over their fabric */
    GT_COPY_SWITCH,      /* peer to peer below the CPU */
    GT_COPY_CPU,         /* peer to peer through one CPU */
    GT_COPY_SOCKETS,     /* peer to peer through two */
    GT_COPY_STAGED,      /* through host memory */
    GT_COPY_STAGED_BACK, /* the same, up and back down one shared link */
    GT_COPY_TO_HOST,
    GT_COPY_FROM_HOST,
    GT_COPY_KINDS
};

/* A copy at rate r takes r * weight of the resource's capacity. */
struct gt_load {
    uint32_t resource;
    double weight;
};

/* A one-way copy. Alone it runs at `rate`: the least of `ceiling` and each load's capacity over
 * its weight. Measurements are already folded into all three. */
struct gt_copy {
    enum gt_copy_kind kind;
    double rate;
    struct gt_limit limit;
    double ceiling; /* its own limit, which it shares with no other copy; may be INFINITY */
    struct gt_limit ceiling_limit;
    uint32_t from;
    uint32_t to;
    uint32_t staging_node; /* GPUTOPO_NONE if direct */
    uint32_t slowest_edge; /* GPUTOPO_NONE if no edge has a rate */
    bool is_measured;
    bool is_corrected;
    uint32_t edge_count;
    uint32_t load_count;
    uint32_t edges[2 * GT_MAX_ROUTE];
    struct gt_load loads[2 * GT_MAX_ROUTE + 5]; /* only of finite capacities, each once */
};

/* `from` and `to` are devices or NUMA nodes. Two devices are staged if `staged` or if they lack
 * peer access. False if there is no route or no known rate. */
bool gt_copy_plan(const gputopo_topology *topology, uint32_t from, uint32_t to, bool staged,
                  struct gt_copy *copy);

/* The same from the constants alone, whatever the machine's measurements say. */
bool gt_copy_plan_unmeasured(const gputopo_topology *topology, uint32_t from, uint32_t to,
                             bool staged, struct gt_copy *copy);

/* The sum of two opposite copies from gt_copy_plan(), as GPUTOPO_COPY_BOTH_WAYS gives it. */
double gt_copy_pair_rate(const gputopo_topology *topology, const struct gt_copy *there,
                         const struct gt_copy *back);

/* For copies that run among others: makes two opposite staged copies load the staging of their
 * devices, so that together they get their both-ways rate. Neither's rate alone changes. */
void gt_copy_share_staging(const gputopo_topology *topology, struct gt_copy *there,
                           struct gt_copy *back);

double gt_copy_latency(const gputopo_topology *topology, const struct gt_copy *copy);

/* gputopo_copy_get() with its arguments taken as good and no message; false for unknown. With
 * `measured` false it answers from the constants alone: what a healthy machine should do. */
bool gt_copy_describe(const gputopo_topology *topology, uint32_t from, uint32_t to, uint32_t flags,
                      bool measured, gputopo_copy_info *out);

/* gputopo_peer_access() for two valid devices. */
gputopo_answer gt_peer_access(const gputopo_topology *topology, uint32_t a, uint32_t b,
                              gputopo_origin *origin);

#endif
