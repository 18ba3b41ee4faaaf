/* What a machine's measured copies say of its collectives. The constants already stand for healthy
 * machines, so only a copy below its likely range counts, and the slowest sets the pace. */
#include "collective/traffic.h"
#include "model/model.h"

static void compare(const gputopo_topology *topology, uint32_t from, uint32_t to, double *share)
{
    gputopo_copy_info here, healthy;
    if (gt_copy_describe(topology, from, to, 0, true, &here) &&
        gt_copy_describe(topology, from, to, 0, false, &healthy) &&
        here.bandwidth < healthy.bandwidth_low)
        *share = fmin(*share, here.bandwidth / healthy.bandwidth);
}

void gt_inside_compare(const gputopo_topology *topology, const uint32_t *devices, uint32_t count,
                       struct gt_inside *inside)
{
    inside->fabric_share = inside->host_share = 1;
    for (uint32_t i = 0; topology->machine.measurements.count && i < count; i++) {
        uint32_t from = devices[i], memory = gt_vertex_root(topology->vertices[from])->index;
        for (const uint32_t *to = devices; to < devices + count; to++)
            if (*to != from && gt_traffic_is_direct(topology, from, *to))
                compare(topology, from, *to,
                        gt_fabric_serves(topology, from, *to) ? &inside->fabric_share
                                                              : &inside->host_share);
        /* The library stages by itself, so the driver's staged copies say nothing. */
        compare(topology, from, memory, &inside->host_share);
        compare(topology, memory, from, &inside->host_share);
    }
}

void gt_inside_scale(struct gt_inside *inside)
{
    struct gt_pace *paces[] = {&inside->port, &inside->ring, &inside->chain, &inside->shift,
                               &inside->exchange};
    bool uses_host = false;
    for (size_t i = 0; i < GT_COUNT(paces); i++) {
        bool is_host = paces[i]->bound == GPUTOPO_BOUND_HOST;
        paces[i]->rate *= is_host ? inside->host_share : inside->fabric_share;
        uses_host |= is_host;
    }
    if (!uses_host)
        inside->host_share = 1;
}
