/* The capacities that copies share, and their names. */
#include "base/abi.h"
#include "model/tables.h"

uint32_t gt_resource_count(const gputopo_topology *topology)
{
    return gt_staging_resource(topology, topology->device_count);
}

double gt_resource_capacity(const gputopo_topology *topology, uint32_t resource)
{
    return topology->model->capacity[resource];
}

struct gt_limit gt_resource_limit(const gputopo_topology *topology, uint32_t resource)
{
    uint32_t index = resource / 2, first_staging = gt_staging_resource(topology, 0);
    if (resource >= first_staging)
        return (struct gt_limit){GPUTOPO_LIMIT_STAGING, GPUTOPO_NONE, resource - first_staging};
    if (index < topology->edges.count) {
        const struct gt_edge *edge = &topology->edges.items[index];
        return (struct gt_limit){GPUTOPO_LIMIT_LINK, index, resource % 2 ? edge->b : edge->a};
    }
    index -= topology->edges.count;
    bool is_nic = index >= topology->accelerator_count && index < topology->device_count;
    return (struct gt_limit){is_nic ? GPUTOPO_LIMIT_PORT : GPUTOPO_LIMIT_MEMORY, GPUTOPO_NONE,
                             index};
}

const char *gt_limit_words(const gputopo_topology *topology, struct gt_limit limit)
{
    switch (limit.kind) {
    case GPUTOPO_LIMIT_LINK:
        return topology->edges.items[limit.edge].name;
    case GPUTOPO_LIMIT_PORT:
        return "network port";
    case GPUTOPO_LIMIT_MEMORY:
        return limit.vertex < topology->device_count ? "device memory" : "host memory";
    case GPUTOPO_LIMIT_CPU:
        return "peer traffic through the CPU";
    case GPUTOPO_LIMIT_STAGING:
        return "staging through host memory";
    case GPUTOPO_LIMIT_ENGINE:
        return "copy engine";
    default:
        return "measured rate";
    }
}

const char *gputopo_limit_name(gputopo_limit limit)
{
    static const char *const names[] = {"unknown", "link",   "port",     "memory", "cpu",
                                        "staging", "engine", "measured", NULL};
    return gt_enum_name(names, limit);
}
