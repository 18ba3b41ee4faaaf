#include <gputopo/model.h>

#include "base/abi.h"
#include "model/model.h"

static double route_bandwidth(const gputopo_topology *topology, uint32_t from, uint32_t to)
{
    struct gt_route route;
    const struct gt_device_row *spec = topology->vertices[from]->resolved.spec;
    if (from == to)
        return spec ? spec->memory_gb_per_s * 1e9 : 0;
    uint32_t slowest = gt_route_direct(topology, from, to, &route)
                           ? gt_route_slowest_edge(topology, &route)
                           : GPUTOPO_NONE;
    if (slowest == GPUTOPO_NONE)
        return 0;
    const struct gt_edge *edge = &topology->edges.items[slowest];
    return edge->rate * (edge->link ? edge->link->efficiency : 1);
}

gputopo_status gt_model_prepare(gputopo_topology *topology)
{
    for (uint32_t from = 0; from < topology->device_count; from++)
        for (uint32_t to = 0; to < topology->device_count; to++)
            topology->pairs[(size_t)from * topology->device_count + to].bandwidth =
                route_bandwidth(topology, from, to);
    return GPUTOPO_OK;
}

gputopo_status gputopo_bandwidth(const gputopo_topology *topology, uint32_t from, uint32_t to,
                                 uint32_t flags, double *out)
{
    if (!gt_pair_is_valid(topology, from, to, out))
        return gt_pair_refuse(topology, from, to);
    GT_TRY(gt_check_flags(flags, 0));
    *out = gt_pair_at(topology, from, to)->bandwidth;
    return *out > 0 ? GPUTOPO_OK : gt_pair_unknown(topology, from, to, "bandwidth");
}
