/* The direct fabric links among some accelerators, and the rings that fit in them. */
#ifndef GT_COLLECTIVE_MESH_H
#define GT_COLLECTIVE_MESH_H

#include "topology/topology.h"

/* Members are numbered from 0, in the order of `devices`. */
struct gt_mesh {
    const gputopo_topology *topology;
    const uint32_t *devices;
    uint32_t count;
    double *rates;                 /* count squared: nominal, 0 without a link */
    const struct gt_edge *slowest; /* of those links; NULL if there are none */
    struct gt_arena *arena;        /* for the work */
    struct gt_arena *names;        /* for the names of bottlenecks, which outlive it */
};

/* Whether a fabric joins two accelerators, and they have the peer access to use it. */
bool gt_fabric_serves(const gputopo_topology *topology, uint32_t a, uint32_t b);

/* Fills `rates` and `slowest`; the caller has set the rest. */
gputopo_status gt_mesh_find_links(struct gt_mesh *mesh);

static inline double gt_mesh_rate(const struct gt_mesh *mesh, uint32_t a, uint32_t b)
{
    return mesh->rates[(size_t)a * mesh->count + b];
}

/* Fills `order` with a ring of members. *is_closed is whether direct links carry all of it; if not,
 * each member is followed by the nearest one left. */
gputopo_status gt_mesh_ring(const struct gt_mesh *mesh, uint32_t *order, bool *is_closed);

/* The least rate between any two parts of the mesh. Every ring crosses there. */
gputopo_status gt_mesh_narrowest_cut(const struct gt_mesh *mesh, double *out);

#endif
