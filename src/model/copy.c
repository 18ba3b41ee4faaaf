/* One copy from the constants alone: what it loads, and what else holds it back. */
#include <math.h>

#include "model/tables.h"

/* One stretch of a copy, with no stop in host memory. */
struct leg {
    double rate;  /* that its edges allow */
    uint32_t cpu; /* the first host bridge or NUMA node on it, or GPUTOPO_NONE */
    bool crosses_sockets;
};

static void add_load(const gputopo_topology *topology, struct gt_copy *copy, uint32_t resource,
                     double weight)
{
    if (topology->model->capacity[resource] < INFINITY)
        copy->loads[copy->load_count++] = (struct gt_load){resource, weight};
}

static void cap(struct gt_copy *copy, double rate, gputopo_limit kind, uint32_t vertex)
{
    if (rate < copy->ceiling) {
        copy->ceiling = rate;
        copy->ceiling_limit = (struct gt_limit){kind, GPUTOPO_NONE, vertex};
    }
}

static void add_memory(const gputopo_topology *topology, struct gt_copy *copy, uint32_t end,
                       double weight)
{
    add_load(topology, copy, gt_end_resource(topology, end, false), weight);
    if (topology->vertices[end]->numa.is_unplaced)
        cap(copy, topology->model->ends[end].own_memory / weight, GPUTOPO_LIMIT_MEMORY, end);
}

static void add_end(const gputopo_topology *topology, struct gt_copy *copy, uint32_t end,
                    bool inward)
{
    if (end >= topology->device_count)
        add_memory(topology, copy, end, 1);
    else if (end >= topology->accelerator_count)
        add_load(topology, copy, gt_end_resource(topology, end, inward), 1);
}

static struct leg add_leg(const gputopo_topology *topology, struct gt_copy *copy,
                          const struct gt_route *route)
{
    const struct gt_model *model = topology->model;
    bool reads_host = route->vertices[0] >= topology->device_count;
    struct leg leg = {.rate = INFINITY, .cpu = GPUTOPO_NONE};
    for (uint32_t i = 0; i < route->length; i++) {
        uint32_t index = route->edges[i];
        const struct gt_edge *edge = &topology->edges.items[index];
        uint32_t resource = 2 * edge->shared_with + (route->vertices[i] != edge->a);
        double share = reads_host ? GT_FIGURE(wire, model->wires[index], read_share) : 1;
        double rate = model->capacity[resource] * share;
        copy->edges[copy->edge_count++] = index;
        add_load(topology, copy, resource, 1 / share);
        if (rate < leg.rate) {
            leg.rate = rate;
            copy->slowest_edge = index;
        }
        leg.crosses_sockets |= edge->kind == GPUTOPO_EDGE_SOCKET;
        gputopo_vertex_kind kind = topology->vertices[route->vertices[i]]->kind;
        if (leg.cpu == GPUTOPO_NONE &&
            (kind == GPUTOPO_VERTEX_HOST_BRIDGE || kind == GPUTOPO_VERTEX_NUMA_NODE))
            leg.cpu = route->vertices[i];
    }
    return leg;
}

static bool plan_direct(const gputopo_topology *topology, struct gt_copy *copy)
{
    const struct gt_model *model = topology->model;
    struct gt_route route;
    if (!gt_route_direct(topology, copy->from, copy->to, &route))
        return false;
    struct leg leg = add_leg(topology, copy, &route);
    if (copy->from >= topology->device_count || copy->to >= topology->device_count) {
        copy->kind = copy->to < topology->device_count ? GT_COPY_FROM_HOST : GT_COPY_TO_HOST;
    } else if (leg.cpu != GPUTOPO_NONE) {
        copy->kind = leg.crosses_sockets ? GT_COPY_SOCKETS : GT_COPY_CPU;
        double share = leg.crosses_sockets ? model->host.socket_peer_share : model->host.peer_share;
        if (share < 1)
            cap(copy, leg.rate * share, GPUTOPO_LIMIT_CPU, leg.cpu);
    } else if (topology->edges.items[route.edges[0]].kind == GPUTOPO_EDGE_FABRIC) {
        copy->kind = GT_COPY_FABRIC;
        double engine = model->ends[copy->from].engine->peer_gb_per_s * 1e9;
        if (engine > 0)
            cap(copy, engine, GPUTOPO_LIMIT_ENGINE, copy->from);
    } else {
        copy->kind = GT_COPY_SWITCH;
    }
    return leg.rate < INFINITY || copy->kind == GT_COPY_TO_HOST;
}

/* Routes to one node that share a PCIe link share the topmost one. */
static bool share_uplink(const gputopo_topology *topology, const struct gt_route *up,
                         const struct gt_route *down)
{
    const struct gt_edge *edges = topology->edges.items;
    for (uint32_t i = 0; i < up->length && i < down->length; i++) {
        const struct gt_edge *left = &edges[up->edges[up->length - 1 - i]];
        if (left->kind == GPUTOPO_EDGE_PCIE)
            return left->shared_with == edges[down->edges[i]].shared_with;
    }
    return false;
}

/* The driver moves chunks into host memory and out again, and loses time at each hand-over. */
static bool plan_staged(const gputopo_topology *topology, struct gt_copy *copy)
{
    const struct gt_model *model = topology->model;
    const struct gt_common_row *common = gt_common_rows;
    uint32_t node = copy->staging_node = model->ends[copy->from].home;
    struct gt_route up, down;
    if (!gt_route_host(topology, copy->from, node, &up) ||
        !gt_route_host(topology, node, copy->to, &down))
        return false;
    double out = add_leg(topology, copy, &up).rate;
    uint32_t slowest_out = copy->slowest_edge;
    double in = add_leg(topology, copy, &down).rate;
    copy->slowest_edge = out <= in ? slowest_out : copy->slowest_edge;
    add_memory(topology, copy, node, 2);

    bool in_turn = model->ends[copy->from].engine->stages_in_turn ||
                   model->ends[copy->to].engine->stages_in_turn;
    double seconds_per_byte = in_turn ? 1 / out + 1 / in : 1 / (out < in ? out : in);
    seconds_per_byte += 1e-9 / common->staged_chunk_gb_per_s;
    double efficiency =
        model->is_one_socket ? common->one_socket_staged_efficiency : common->staged_efficiency;
    copy->kind = share_uplink(topology, &up, &down) ? GT_COPY_STAGED_BACK : GT_COPY_STAGED;
    if (copy->kind == GT_COPY_STAGED_BACK)
        efficiency *= common->shared_uplink_share;
    cap(copy, efficiency / seconds_per_byte, GPUTOPO_LIMIT_STAGING, node);
    return copy->slowest_edge != GPUTOPO_NONE;
}

static bool settle(const gputopo_topology *topology, struct gt_copy *copy)
{
    uint32_t tightest = GPUTOPO_NONE;
    copy->rate = copy->ceiling;
    for (uint32_t i = 0; i < copy->load_count; i++) {
        double rate = topology->model->capacity[copy->loads[i].resource] / copy->loads[i].weight;
        if (rate < copy->rate) {
            copy->rate = rate;
            tightest = copy->loads[i].resource;
        }
    }
    copy->limit =
        tightest == GPUTOPO_NONE ? copy->ceiling_limit : gt_resource_limit(topology, tightest);
    return copy->rate < INFINITY;
}

bool gt_copy_plan_unmeasured(const gputopo_topology *topology, uint32_t from, uint32_t to,
                             bool staged, struct gt_copy *copy)
{
    copy->from = from;
    copy->to = to;
    copy->ceiling = INFINITY;
    copy->ceiling_limit = (struct gt_limit){GPUTOPO_LIMIT_UNKNOWN, GPUTOPO_NONE, GPUTOPO_NONE};
    copy->staging_node = copy->slowest_edge = GPUTOPO_NONE;
    copy->is_measured = copy->is_corrected = false;
    copy->edge_count = copy->load_count = 0;
    if (from == to) {
        copy->kind = GT_COPY_LOCAL;
        if (topology->model->ends[from].own_memory < INFINITY)
            add_memory(topology, copy, from, 1);
        return settle(topology, copy);
    }
    gputopo_origin origin;
    staged = from < topology->device_count && to < topology->device_count &&
             (staged || gt_peer_access(topology, from, to, &origin) == GPUTOPO_ANSWER_NO);
    if (!(staged ? plan_staged(topology, copy) : plan_direct(topology, copy)))
        return false;
    add_end(topology, copy, from, false);
    add_end(topology, copy, to, true);
    return settle(topology, copy);
}

static bool is_fabric_switched(const gputopo_topology *topology, const struct gt_copy *copy)
{
    return copy->kind == GT_COPY_FABRIC &&
           topology->edges.items[copy->edges[0]].b >= topology->device_count;
}

static double duplex_of(const gputopo_topology *topology, const struct gt_copy *copy)
{
    const struct gt_model *model = topology->model;
    const struct gt_engine_row *engine = model->ends[copy->from].engine;
    if (copy->kind == GT_COPY_STAGED_BACK)
        return gt_common_rows->shared_uplink_duplex;
    if (copy->kind == GT_COPY_STAGED)
        return engine->staged_duplex > 0 ? engine->staged_duplex
               : model->is_one_socket    ? gt_common_rows->one_socket_staged_duplex
                                         : model->host.staged_duplex;
    if (copy->slowest_edge == GPUTOPO_NONE || copy->limit.kind == GPUTOPO_LIMIT_PORT)
        return 1;
    const struct gt_wire_row *wire = model->wires[copy->slowest_edge];
    if (copy->kind == GT_COPY_TO_HOST || copy->kind == GT_COPY_FROM_HOST)
        return GT_FIGURE(wire, wire, host_duplex);
    return is_fabric_switched(topology, copy) && wire->switched_duplex > 0
               ? wire->switched_duplex
               : GT_FIGURE(wire, wire, duplex);
}

double gt_copy_both_ways(const gputopo_topology *topology, const struct gt_copy *there,
                         const struct gt_copy *back, struct gt_limit *limit)
{
    if (there->kind == GT_COPY_LOCAL)
        return there->rate;
    double duplex = (duplex_of(topology, there) + duplex_of(topology, back)) / 2;
    double rate = duplex * (there->rate + back->rate);
    /* A memory has no second direction. */
    const uint32_t ends[] = {there->from, there->to};
    for (size_t i = 0; i < GT_COUNT(ends); i++) {
        double memory =
            fmax(topology->model->ends[ends[i]].own_memory, fmax(there->rate, back->rate));
        if (ends[i] >= topology->device_count && memory < rate) {
            rate = memory;
            *limit = (struct gt_limit){GPUTOPO_LIMIT_MEMORY, GPUTOPO_NONE, ends[i]};
        }
    }
    return rate;
}

double gt_copy_latency(const gputopo_topology *topology, const struct gt_copy *copy)
{
    uint32_t mover = copy->from < topology->accelerator_count ? copy->from : copy->to;
    const struct gt_engine_row *engine = topology->model->ends[mover].engine;
    if (copy->staging_node != GPUTOPO_NONE)
        return GT_FIGURE(engine, engine, staged_us) * 1e-6;
    if (copy->kind == GT_COPY_LOCAL)
        return GT_FIGURE(engine, engine, local_us) * 1e-6;
    double microseconds = GT_FIGURE(engine, engine, peer_us);
    if (is_fabric_switched(topology, copy))
        microseconds += gt_common_rows->fabric_switch_us;
    for (uint32_t i = 0; i < copy->edge_count; i++)
        if (topology->edges.items[copy->edges[i]].kind == GPUTOPO_EDGE_SOCKET)
            microseconds += gt_common_rows->socket_us;
    return microseconds * 1e-6;
}
