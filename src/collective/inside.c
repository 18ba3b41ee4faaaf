/* The rates among accelerators of one machine. */
#include "collective/traffic.h"

static const struct gt_edge *switch_port(const gputopo_topology *topology, uint32_t device)
{
    const struct gt_edge *port = NULL;
    for (uint32_t i = 0; i < topology->edges.count; i++) {
        const struct gt_edge *edge = &topology->edges.items[i];
        if (edge->a == device && edge->rate > (port ? port->rate : 0) &&
            topology->vertices[edge->b]->kind == GPUTOPO_VERTEX_FABRIC_SWITCH)
            port = edge;
    }
    return port;
}

static bool bars_fabric(const gputopo_topology *topology, const uint32_t *devices, uint32_t count)
{
    for (uint32_t a = 0; a < count; a++)
        for (uint32_t b = 0; b < a; b++)
            if (gt_pair_at(topology, devices[a], devices[b])->path == GPUTOPO_PATH_FABRIC &&
                !gt_fabric_serves(topology, devices[a], devices[b]))
                return true;
    return false;
}

/* Pairs that a link of their own joins, such as two dies of a module. */
static uint32_t count_linked_pairs(const gputopo_topology *topology, const uint32_t *devices,
                                   uint32_t count)
{
    uint32_t linked = 0;
    for (uint32_t a = 0; a < count; a++)
        for (uint32_t b = 0; b < a; b++) {
            const struct gt_pair *pair = gt_pair_at(topology, devices[a], devices[b]);
            linked += pair->path == GPUTOPO_PATH_FABRIC && pair->hops == 1;
        }
    return linked;
}

const struct gt_edge *gt_common_switch_port(const gputopo_topology *topology,
                                            const uint32_t *devices, uint32_t count)
{
    const struct gt_edge *slowest = NULL;
    if (bars_fabric(topology, devices, count))
        return NULL;
    for (uint32_t i = 0; i < count; i++) {
        const struct gt_edge *port = switch_port(topology, devices[i]);
        if (!port || (slowest && port->b != slowest->b))
            return NULL;
        if (!slowest || port->rate < slowest->rate)
            slowest = port;
    }
    return slowest;
}

/* Sets the class by a fabric edge, and gives the share of its rate that a ring achieves. */
static double take_class(const struct gt_edge *edge, struct gt_inside *inside)
{
    bool is_measured;
    inside->row = gt_collective_link_class(edge->link, &is_measured);
    inside->unmeasured = is_measured ? NULL : edge->link ? edge->link->name : edge->fabric;
    double share = inside->ranks == 2 ? GT_FACTORS.pair_share
                   : inside->is_mesh  ? inside->row->mesh_share
                                      : 1;
    return inside->row->efficiency * share;
}

void gt_inside_switched(const struct gt_edge *port, struct gt_inside *inside)
{
    inside->is_mesh = false;
    inside->port = (struct gt_pace){port->rate, GPUTOPO_BOUND_FABRIC, port->name};
    inside->ring = gt_pace_times(inside->port, take_class(port, inside));
    inside->chain = inside->shift = inside->ring;
    inside->exchange =
        gt_pace_times(inside->ring, inside->row->exchange_share / (inside->ranks - 1));
}

/* Streams from each of the first `hops` members of `order` to the next; NULL is rank order. */
static gputopo_status pace_around(const struct gt_mesh *mesh, const uint32_t *order, uint32_t hops,
                                  double efficiency, struct gt_pace *out)
{
    struct gt_traffic traffic;
    GT_TRY(gt_traffic_begin(mesh, &traffic));
    for (uint32_t i = 0; i < hops; i++) {
        uint32_t next = (i + 1) % mesh->count;
        if (order)
            gt_traffic_add(&traffic, order[i], order[next]);
        else
            gt_traffic_add_relayed(&traffic, i, next);
    }
    return gt_traffic_pace(&traffic, efficiency, out);
}

static gputopo_status pace_all_pairs(const struct gt_mesh *mesh, double efficiency,
                                     struct gt_pace *out)
{
    struct gt_traffic traffic;
    GT_TRY(gt_traffic_begin(mesh, &traffic));
    for (uint32_t from = 0; from < mesh->count; from++)
        for (uint32_t to = 0; to < mesh->count; to++)
            if (from != to)
                gt_traffic_add_relayed(&traffic, from, to);
    return gt_traffic_pace(&traffic, efficiency, out);
}

/* Rings in many orders share out a mesh's links, until its narrowest cut is full. */
static gputopo_status fill_mesh(const struct gt_mesh *mesh, double efficiency,
                                struct gt_inside *inside)
{
    double cut;
    GT_TRY(gt_mesh_narrowest_cut(mesh, &cut));
    const struct gt_edge *edge = mesh->slowest;
    const char *name = gt_arena_printf(mesh->names, "%.0f x %s", cut / edge->rate * edge->count,
                                       edge->link ? edge->link->name : edge->fabric);
    inside->ring = inside->chain = (struct gt_pace){cut * efficiency, GPUTOPO_BOUND_FABRIC, name};
    return name ? GPUTOPO_OK : GPUTOPO_NO_MEMORY;
}

static bool has_unseen_fabric(const struct gt_vertex *accelerator)
{
    const struct gt_device_row *spec = accelerator->resolved.spec;
    return spec && spec->fabric_link && !spec->fabric_is_optional &&
           !accelerator->device.fabric_is_known;
}

static gputopo_status survey_links(struct gt_mesh *mesh, struct gt_inside *inside)
{
    uint32_t *order = GT_NEW(mesh->arena, uint32_t, mesh->count);
    if (!order)
        return GPUTOPO_NO_MEMORY;
    GT_TRY(gt_mesh_find_links(mesh));
    GT_TRY(gt_mesh_ring(mesh, order, &inside->is_mesh));
    double efficiency = mesh->slowest ? take_class(mesh->slowest, inside) : inside->row->efficiency;
    GT_TRY(pace_around(mesh, NULL, mesh->count, efficiency, &inside->shift));
    GT_TRY(pace_all_pairs(mesh, efficiency * inside->row->exchange_share, &inside->exchange));
    if (mesh->slowest && inside->is_mesh)
        return fill_mesh(mesh, efficiency, inside);
    GT_TRY(pace_around(mesh, order, mesh->count, efficiency, &inside->ring));
    GT_TRY(pace_around(mesh, order, mesh->count - 1, efficiency, &inside->chain));
    if (inside->ring.bound == GPUTOPO_BOUND_HOST) {
        inside->row = gt_collective_pcie_class();
        inside->fabric_is_unseen =
            !mesh->slowest && has_unseen_fabric(mesh->topology->vertices[mesh->devices[0]]);
    }
    return GPUTOPO_OK;
}

static gputopo_status survey(struct gt_mesh *mesh, struct gt_inside *inside)
{
    const struct gt_edge *port = gt_common_switch_port(mesh->topology, mesh->devices, mesh->count);
    uint32_t linked = count_linked_pairs(mesh->topology, mesh->devices, mesh->count);
    if (!port || 2 * linked == mesh->count * (mesh->count - 1))
        return survey_links(mesh, inside);
    gt_inside_switched(port, inside);
    /* A ring still has to cross the switch, but what linked pairs exchange keeps off it. */
    double efficiency = inside->ring.rate / port->rate * inside->row->exchange_share;
    return linked ? pace_all_pairs(mesh, efficiency, &inside->exchange) : GPUTOPO_OK;
}

gputopo_status gt_inside_survey(const gputopo_topology *topology, const uint32_t *devices,
                                uint32_t count, struct gt_arena *names, struct gt_inside *out)
{
    *out = (struct gt_inside){.ranks = count, .row = gt_collective_pcie_class()};
    out->ring = out->chain = out->shift = out->exchange = GT_UNLIMITED;
    out->fabric_is_barred = bars_fabric(topology, devices, count);
    gt_inside_compare(topology, devices, count, out);
    struct gt_arena work = {0};
    struct gt_mesh mesh = {
        .topology = topology, .devices = devices, .count = count, .arena = &work, .names = names};
    gputopo_status status = count > 1 ? survey(&mesh, out) : GPUTOPO_OK;
    gt_arena_release(&work);
    gt_inside_scale(out);
    return status;
}
