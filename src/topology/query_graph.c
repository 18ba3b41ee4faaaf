/* The calls of gputopo/graph.h, but for finding by name. */
#include "base/abi.h"
#include "topology/topology.h"

uint32_t gputopo_vertex_count(const gputopo_topology *topology)
{
    return topology ? topology->vertex_count : 0;
}

uint32_t gputopo_edge_count(const gputopo_topology *topology)
{
    return topology ? topology->edges.count : 0;
}

gputopo_status gputopo_vertex_get(const gputopo_topology *topology, uint32_t vertex,
                                  gputopo_vertex_info *out)
{
    GT_REQUIRE(topology);
    GT_TRY(gt_check_index("vertex", vertex, topology->vertex_count));
    const struct gt_vertex *facts = topology->vertices[vertex];
    const struct gt_vertex *node =
        vertex < topology->device_count ? facts->resolved.node : gt_vertex_root(facts);
    gputopo_vertex_info info = {
        .label = facts->label,
        .bus_id = facts->resolved.bus_id,
        .cpu_list = facts->resolved.cpu_list,
        .kind = facts->kind,
        .parent = facts->parent ? facts->parent->index : GPUTOPO_NONE,
        .numa_node = node ? node->numa.id : GPUTOPO_NONE,
        .package = node ? node->numa.package : GPUTOPO_NONE,
        .origin = facts->numa.is_unplaced ? GPUTOPO_ORIGIN_UNKNOWN
                  : facts->is_inferred    ? GPUTOPO_ORIGIN_INFERRED
                                          : GPUTOPO_ORIGIN_REPORTED,
    };
    return gt_struct_out(out, &info, sizeof info, GT_SIZE_THROUGH(gputopo_vertex_info, reserved));
}

gputopo_status gputopo_edge_get(const gputopo_topology *topology, uint32_t edge,
                                gputopo_edge_info *out)
{
    GT_REQUIRE(topology);
    GT_TRY(gt_check_index("edge", edge, topology->edges.count));
    const struct gt_edge *facts = &topology->edges.items[edge];
    gputopo_edge_info info = {
        .name = facts->name,
        .rate = facts->rate,
        .kind = facts->kind,
        .a = facts->a,
        .b = facts->b,
        .link_count = facts->count_is_assumed ? 0 : facts->count,
        .pcie_generation = facts->mode_is_ambiguous ? 0 : facts->mode.generation,
        .pcie_width = facts->mode_is_ambiguous ? 0 : facts->mode.width,
        .shared_with = facts->shared_with,
        .origin = facts->origin,
    };
    return gt_struct_out(out, &info, sizeof info, GT_SIZE_THROUGH(gputopo_edge_info, origin));
}

gputopo_status gt_check_endpoint(const gputopo_topology *topology, uint32_t vertex)
{
    if (!topology)
        return gt_fail(GPUTOPO_INVALID_ARGUMENT, "the topology is NULL");
    GT_TRY(gt_check_index("vertex", vertex, topology->vertex_count));
    if (vertex >= topology->device_count + topology->machine.numa_count)
        return gt_fail(GPUTOPO_INVALID_ARGUMENT, "%s is neither a device nor a NUMA node",
                       topology->vertices[vertex]->label);
    return GPUTOPO_OK;
}

static gputopo_status find_route(const gputopo_topology *topology, uint32_t from, uint32_t to,
                                 struct gt_route *route)
{
    GT_TRY(gt_check_endpoint(topology, from));
    GT_TRY(gt_check_endpoint(topology, to));
    return gt_route_direct(topology, from, to, route)
               ? GPUTOPO_OK
               : gt_pair_unknown(topology, from, to, "route");
}

gputopo_status gputopo_route(const gputopo_topology *topology, uint32_t from, uint32_t to,
                             uint32_t *edges, size_t *edge_count)
{
    struct gt_route route;
    GT_TRY(find_route(topology, from, to, &route));
    return gt_array_out(edges, edge_count, route.edges, route.length, sizeof *edges);
}

gputopo_status gputopo_route_bottleneck(const gputopo_topology *topology, uint32_t from,
                                        uint32_t to, uint32_t *edge)
{
    struct gt_route route;
    GT_TRY(find_route(topology, from, to, &route));
    GT_REQUIRE(edge);
    *edge = gt_route_slowest_edge(topology, &route);
    return *edge != GPUTOPO_NONE ? GPUTOPO_OK : gt_pair_unknown(topology, from, to, "slowest link");
}
