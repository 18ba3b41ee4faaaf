/* How two devices of a cluster are connected. Nothing here allocates. */
#include <gputopo/model.h>

#include "base/abi.h"
#include "cluster/cluster.h"

struct end {
    const struct gt_node *node;
    const struct gt_node_type *type;
    const struct gt_reach *reach;
    uint32_t device; /* in the machine */
};

struct ends {
    struct end a;
    struct end b;
};

static inline struct end end_of(const gputopo_cluster *cluster, uint32_t device)
{
    const struct gt_node *node = &cluster->nodes.items[cluster->device_nodes[device]];
    const struct gt_node_type *type = &cluster->types.items[node->type];
    uint32_t local = gt_cluster_local_device(cluster, device);
    return (struct end){node, type, &type->reach[local], local};
}

static inline gputopo_status find_ends(const gputopo_cluster *cluster, uint32_t a, uint32_t b,
                                       const void *out, struct ends *ends)
{
    if (!cluster || !out)
        return gt_fail(GPUTOPO_INVALID_ARGUMENT,
                       "the cluster or the pointer for the result is NULL");
    if (a >= cluster->device_count || b >= cluster->device_count) {
        (void)gt_check_index("device", a > b ? a : b, cluster->device_count);
        return GPUTOPO_INVALID_ARGUMENT;
    }
    *ends = (struct ends){end_of(cluster, a), end_of(cluster, b)};
    return GPUTOPO_OK;
}

static bool share_node(const struct ends *ends)
{
    return ends->a.node == ends->b.node;
}

static bool share_fabric(const struct ends *ends)
{
    return ends->a.node->domain == ends->b.node->domain && ends->a.reach->uses_fabric &&
           ends->b.reach->uses_fabric;
}

static uint32_t rail_of(const struct end *end)
{
    return end->reach->port_count ? end->type->ports.items[end->reach->first_port].rail : 0;
}

/* Where the route turns. Rails meet only above the lowest switches. */
static uint32_t turning_switch(const gputopo_cluster *cluster, const struct ends *ends)
{
    uint32_t a = ends->a.node->leaf, b = ends->b.node->leaf;
    if (a == b && rail_of(&ends->a) != rail_of(&ends->b))
        return cluster->switches.items[a].parent;
    return gt_common_switch(cluster, a, b);
}

static gputopo_status unknown(const struct end *end, const char *what)
{
    const struct gt_vertex *device = end->type->machine->vertices[end->device];
    if (device->device.is_up == GPUTOPO_ANSWER_NO)
        return gt_fail(GPUTOPO_UNKNOWN, "%s/%s is down", end->node->name, device->label);
    return gt_fail(GPUTOPO_UNKNOWN, "the %s from %s/%s to the network is not known", what,
                   end->node->name, device->label);
}

static double lower(double a, double b)
{
    return a < b ? a : b;
}

gputopo_status gputopo_cluster_path_type(const gputopo_cluster *cluster, uint32_t a, uint32_t b,
                                         gputopo_path *out)
{
    struct ends ends;
    GT_TRY(find_ends(cluster, a, b, out, &ends));
    if (share_node(&ends))
        return gputopo_path_type(ends.a.type->machine, ends.a.device, ends.b.device, out);
    *out = share_fabric(&ends) ? GPUTOPO_PATH_FABRIC : GPUTOPO_PATH_NET;
    return GPUTOPO_OK;
}

gputopo_status gputopo_cluster_path_label(const gputopo_cluster *cluster, uint32_t a, uint32_t b,
                                          const char **out)
{
    struct ends ends;
    GT_TRY(find_ends(cluster, a, b, out, &ends));
    if (share_node(&ends))
        return gputopo_path_label(ends.a.type->machine, ends.a.device, ends.b.device, out);
    const struct gt_reach *slower = ends.a.reach->fabric_bandwidth < ends.b.reach->fabric_bandwidth
                                        ? ends.a.reach
                                        : ends.b.reach;
    *out = share_fabric(&ends) ? slower->fabric_label : gputopo_path_name(GPUTOPO_PATH_NET);
    return GPUTOPO_OK;
}

gputopo_status gputopo_cluster_hop_count(const gputopo_cluster *cluster, uint32_t a, uint32_t b,
                                         uint32_t *out)
{
    struct ends ends;
    GT_TRY(find_ends(cluster, a, b, out, &ends));
    if (share_node(&ends))
        return gputopo_hop_count(ends.a.type->machine, ends.a.device, ends.b.device, out);
    *out = 2;
    if (share_fabric(&ends))
        return GPUTOPO_OK;
    if (ends.a.reach->hops == GPUTOPO_NONE || ends.b.reach->hops == GPUTOPO_NONE) {
        *out = GPUTOPO_NONE;
        return unknown(ends.a.reach->hops == GPUTOPO_NONE ? &ends.a : &ends.b, "route");
    }
    const struct gt_switch *switches = cluster->switches.items;
    *out += ends.a.reach->hops + ends.b.reach->hops + switches[ends.a.node->leaf].depth +
            switches[ends.b.node->leaf].depth - 2 * switches[turning_switch(cluster, &ends)].depth;
    return GPUTOPO_OK;
}

/* Holds a rate to the uplinks from a lowest switch up to `turn`. Of the first, one rail's share. */
static double within_uplinks(const gputopo_cluster *cluster, const struct end *end, uint32_t turn,
                             double rate)
{
    const struct gt_switch *switches = cluster->switches.items;
    const struct gt_port *last =
        &end->type->ports.items[end->reach->first_port + end->reach->port_count - 1];
    double share = last->rail == rail_of(end) ? 1.0 : end->reach->port_count;
    share = lower(1, share / cluster->rail_count);
    for (uint32_t at = end->node->leaf; at != turn; at = switches[at].parent, share = 1)
        rate = lower(rate, switches[at].uplink * share);
    return rate;
}

gputopo_status gputopo_cluster_bandwidth(const gputopo_cluster *cluster, uint32_t from, uint32_t to,
                                         uint32_t flags, double *out)
{
    struct ends ends;
    GT_TRY(find_ends(cluster, from, to, out, &ends));
    if (flags)
        return gt_check_flags(flags, 0);
    if (share_node(&ends))
        return gputopo_bandwidth(ends.a.type->machine, ends.a.device, ends.b.device, 0, out);
    if (share_fabric(&ends)) {
        *out = lower(ends.a.reach->fabric_bandwidth, ends.b.reach->fabric_bandwidth);
        return *out > 0 ? GPUTOPO_OK : gt_fail(GPUTOPO_UNKNOWN, "the fabric's rate is not known");
    }
    *out = lower(ends.a.reach->send_rate, ends.b.reach->receive_rate);
    if (*out == 0)
        return unknown(ends.a.reach->send_rate == 0 ? &ends.a : &ends.b, "bandwidth");
    if (ends.a.type->network != ends.b.type->network) {
        *out = 0;
        return gt_fail(GPUTOPO_UNKNOWN, "%s is on %s and %s on %s, and how those meet is not known",
                       ends.a.node->name, gt_network_names[ends.a.type->network], ends.b.node->name,
                       gt_network_names[ends.b.type->network]);
    }
    if (*out <= cluster->thinnest_uplink)
        return GPUTOPO_OK;
    uint32_t turn = turning_switch(cluster, &ends);
    *out = within_uplinks(cluster, &ends.b, turn, within_uplinks(cluster, &ends.a, turn, *out));
    return GPUTOPO_OK;
}

gputopo_status gputopo_cluster_route(const gputopo_cluster *cluster, uint32_t from, uint32_t to,
                                     uint32_t *switches, size_t *switch_count)
{
    struct ends ends;
    uint32_t route[2 * GT_MAX_TIERS], length = 0;
    GT_TRY(find_ends(cluster, from, to, switch_count, &ends));
    if (!share_node(&ends) && !share_fabric(&ends)) {
        const struct gt_switch *all = cluster->switches.items;
        uint32_t turn = turning_switch(cluster, &ends);
        uint32_t up = all[ends.a.node->leaf].depth - all[turn].depth;
        length = up + 1 + all[ends.b.node->leaf].depth - all[turn].depth;
        for (uint32_t i = 0, at = ends.a.node->leaf; i <= up; i++, at = all[at].parent)
            route[i] = at;
        for (uint32_t i = length - 1, at = ends.b.node->leaf; i > up; i--, at = all[at].parent)
            route[i] = at;
    }
    return gt_array_out(switches, switch_count, route, length, sizeof *route);
}
