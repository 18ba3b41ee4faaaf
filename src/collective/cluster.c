/* Opening a communicator on a cluster: one pass over its nodes, keeping the worst of each rate. */
#include <string.h>

#include "base/abi.h"
#include "collective/outlet.h"

enum {
    REMEMBERED_SHAPES = 256
};

/* Below this share of the best rank's rate out of a group, a caveat says that the worst counts. */
static const double EVEN_SHARE = 0.8;

/* What some accelerators of one type of node can do. Most jobs take the same ones everywhere. */
struct shape {
    const struct gt_node_type *type;
    const uint8_t *is_taken;    /* for each accelerator */
    const struct gt_edge *port; /* the slowest of theirs to a fabric switch, or NULL */
    struct gt_inside inside;
    struct gt_outlet outlet;
    bool is_counted; /* as a group of its own; a second such group changes no worst rate */
};

/* The job's nodes in one fabric domain. */
struct group {
    uint32_t nodes;
    uint32_t first_node;
    struct gt_inside inside;
    struct gt_outlet outlet;
    const struct gt_edge *port;
};

struct survey {
    const gputopo_cluster *cluster;
    gputopo_communicator draft;
    uint8_t *is_taken;      /* for each accelerator of the cluster */
    uint32_t *under_switch; /* the job's ranks under each switch */
    struct group *domains;  /* NULL if every node is alone */
    struct shape *shapes[REMEMBERED_SHAPES];
    struct shape *last;
    /* Of the groups that set across.wire, across.exchange and across.single. */
    struct gt_outlet for_wire;
    struct gt_outlet for_exchange;
    struct gt_outlet for_single;
    uint32_t cut_off; /* a node of a group that has no way to the network, or GPUTOPO_NONE */
};

static gputopo_status take_devices(struct survey *survey, const uint32_t *devices, size_t count)
{
    const gputopo_cluster *cluster = survey->cluster;
    uint32_t accelerators = cluster->accelerator_count;
    uint8_t *is_taken = survey->is_taken;
    if (!devices)
        memset(is_taken, 1, accelerators);
    for (size_t i = 0; i < count; i++) {
        uint32_t device = devices[i];
        if (device >= accelerators || is_taken[device]) {
            GT_TRY(gt_check_index("device", device, cluster->device_count));
            uint32_t node = cluster->device_nodes[device];
            const gputopo_topology *machine = gt_node_type_of(cluster, node)->machine;
            return gt_fail(GPUTOPO_INVALID_ARGUMENT, "%s/%s is %s", cluster->nodes.items[node].name,
                           machine->vertices[gt_cluster_local_device(cluster, device)]->label,
                           device < accelerators ? "listed twice" : "not an accelerator");
        }
        is_taken[device] = 1;
    }
    survey->draft.ranks = devices ? (uint32_t)count : accelerators;
    return gt_check_ranks(survey->draft.ranks);
}

static gputopo_status survey_shape(struct shape *shape, struct gt_arena *names)
{
    const gputopo_topology *machine = shape->type->machine;
    uint32_t devices[GT_MAX_DEVICES], count = 0;
    bool uses_fabric = true;
    for (uint32_t device = 0; device < machine->accelerator_count; device++)
        if (shape->is_taken[device]) {
            devices[count++] = device;
            uses_fabric &= shape->type->reach[device].uses_fabric;
        }
    if (!count)
        return GPUTOPO_OK;
    shape->port = uses_fabric ? gt_common_switch_port(machine, devices, count) : NULL;
    GT_TRY(gt_inside_survey(machine, devices, count, names, &shape->inside));
    shape->outlet = gt_outlet_survey(shape->type, devices, count);
    return GPUTOPO_OK;
}

static bool is_shape(const struct shape *shape, const struct gt_node_type *type,
                     const uint8_t *is_taken)
{
    return shape && shape->type == type &&
           memcmp(shape->is_taken, is_taken, type->machine->accelerator_count) == 0;
}

/* Leaves the node's shape in survey->last. */
static gputopo_status find_shape(struct survey *survey, const struct gt_node *node)
{
    const struct gt_node_type *type = &survey->cluster->types.items[node->type];
    const uint8_t *is_taken = survey->is_taken + node->first_accelerator;
    if (is_shape(survey->last, type, is_taken))
        return GPUTOPO_OK;
    uint32_t hash = node->type;
    for (uint32_t i = 0; i < type->machine->accelerator_count; i++)
        hash = (hash * 2 + is_taken[i]) % (REMEMBERED_SHAPES + 1);
    struct shape **slot = &survey->shapes[hash % REMEMBERED_SHAPES];
    if (!*slot && !(*slot = GT_NEW(&survey->draft.arena, struct shape, 1)))
        return GPUTOPO_NO_MEMORY;
    survey->last = *slot;
    if (is_shape(*slot, type, is_taken))
        return GPUTOPO_OK;
    **slot = (struct shape){.type = type, .is_taken = is_taken};
    return survey_shape(*slot, &survey->draft.arena);
}

static void keep_worst_inside(struct gt_inside *worst, const struct gt_inside *inside)
{
    if (!worst->ranks) {
        *worst = *inside;
        return;
    }
    if (inside->ring.rate < worst->ring.rate) {
        worst->row = inside->row;
        worst->is_mesh = inside->is_mesh;
    }
    worst->ranks = inside->ranks > worst->ranks ? inside->ranks : worst->ranks;
    worst->unmeasured = worst->unmeasured ? worst->unmeasured : inside->unmeasured;
    worst->fabric_is_unseen |= inside->fabric_is_unseen;
    worst->fabric_is_barred |= inside->fabric_is_barred;
    worst->fabric_share = fmin(worst->fabric_share, inside->fabric_share);
    worst->host_share = fmin(worst->host_share, inside->host_share);
    worst->port = gt_pace_slower(worst->port, inside->port);
    worst->ring = gt_pace_slower(worst->ring, inside->ring);
    worst->chain = gt_pace_slower(worst->chain, inside->chain);
    worst->shift = gt_pace_slower(worst->shift, inside->shift);
    worst->exchange = gt_pace_slower(worst->exchange, inside->exchange);
}

static void count_group(struct survey *survey, const struct gt_inside *inside,
                        const struct gt_outlet *outlet, uint32_t node)
{
    struct gt_across *across = &survey->draft.across;
    double pairs = inside->ranks * (double)(survey->draft.ranks - inside->ranks);
    keep_worst_inside(&survey->draft.inside, inside);
    if (pairs <= 0)
        return;
    if (outlet->wire.rate <= 0)
        survey->cut_off = node;
    if (outlet->wire.rate < across->wire.rate) {
        across->row = outlet->row;
        across->wire = outlet->wire;
        survey->for_wire = *outlet;
    }
    struct gt_pace exchange = gt_pace_times(outlet->exchange, outlet->users / pairs);
    if (exchange.rate < across->exchange.rate) {
        across->exchange = exchange;
        survey->for_exchange = *outlet;
    }
    if (outlet->single.rate < across->single.rate) {
        across->single = outlet->single;
        survey->for_single = *outlet;
    }
    across->passes_cpu |= outlet->passes_cpu;
    across->is_uneven |= outlet->exchange.rate < EVEN_SHARE * outlet->best_exchange;
    across->host = gt_pace_slower(across->host, outlet->host);
}

static void join_domain(struct group *group, const struct shape *shape, uint32_t node)
{
    if (!group->nodes++) {
        *group = (struct group){1, node, shape->inside, shape->outlet, shape->port};
        return;
    }
    if (shape->port->rate < group->port->rate)
        group->port = shape->port;
    group->inside.ranks += shape->inside.ranks;
    group->inside.fabric_share = fmin(group->inside.fabric_share, shape->inside.fabric_share);
    gt_outlet_join(&group->outlet, &shape->outlet);
}

static gputopo_status visit_node(struct survey *survey, uint32_t index)
{
    const struct gt_node *node = &survey->cluster->nodes.items[index];
    gputopo_status status = find_shape(survey, node);
    if (status == GPUTOPO_UNKNOWN && survey->cluster->nodes.count > 1)
        return gt_fail_in(status, "%s", node->name);
    GT_TRY(status);
    struct shape *shape = survey->last;
    if (!shape->inside.ranks)
        return GPUTOPO_OK;
    survey->draft.nodes++;
    survey->under_switch[node->leaf] += shape->inside.ranks;
    if (survey->domains && shape->port) {
        join_domain(&survey->domains[node->domain], shape, index);
        return GPUTOPO_OK;
    }
    survey->draft.groups++;
    if (!shape->is_counted)
        count_group(survey, &shape->inside, &shape->outlet, index);
    shape->is_counted = true;
    return GPUTOPO_OK;
}

static void count_domains(struct survey *survey)
{
    for (uint32_t i = 0; survey->domains && i < survey->cluster->domains.count; i++) {
        struct group *group = &survey->domains[i];
        if (!group->nodes)
            continue;
        if (group->nodes > 1) {
            gt_inside_switched(group->port, &group->inside);
            gt_inside_scale(&group->inside);
        }
        survey->draft.groups++;
        count_group(survey, &group->inside, &group->outlet, group->first_node);
    }
}

static const char *words_for(struct gt_arena *arena, const struct gt_outlet *outlet,
                             const char *before)
{
    const char *kind = outlet->network ? gputopo_network_name(outlet->network) : "NIC";
    double least = outlet->slowest_port * 8 / 1e9, most = outlet->fastest_port * 8 / 1e9;
    if (least == most)
        return gt_arena_printf(arena, "%s%u x %.4g Gb/s %s", before, outlet->ports, most, kind);
    return gt_arena_printf(arena, "%s%u %s ports of %.4g to %.4g Gb/s", before, outlet->ports, kind,
                           least, most);
}

/* NICs are named last, when those of a domain's nodes have been added up. */
static gputopo_status name_nics(struct survey *survey)
{
    struct gt_across *across = &survey->draft.across;
    struct gt_arena *arena = &survey->draft.arena;
    const struct gt_outlet *exchange = &survey->for_exchange;
    bool is_even = exchange->exchange.rate >= EVEN_SHARE * exchange->best_exchange;
    survey->draft.assumes_tcp = !survey->for_wire.network;
    across->wire.name = words_for(arena, &survey->for_wire, "");
    if (across->exchange.bound == GPUTOPO_BOUND_NIC)
        across->exchange.name = words_for(arena, exchange, is_even ? "" : "the least share of ");
    if (across->single.bound == GPUTOPO_BOUND_NIC)
        across->single.name = words_for(arena, &survey->for_single, "one rank's share of ");
    return arena->failed ? GPUTOPO_NO_MEMORY : GPUTOPO_OK;
}

/* Rings and trees follow the switches, so each leaves one about once; an alltoall sends between
 * every rank under a switch and every rank elsewhere. Children come after their parents. */
static void count_uplinks(struct survey *survey)
{
    struct gt_across *across = &survey->draft.across;
    const struct gt_switch *switches = survey->cluster->switches.items;
    for (uint32_t i = survey->cluster->switches.count; i-- > 1;) {
        uint32_t under = survey->under_switch[i];
        double pairs = under * (double)(survey->draft.ranks - under);
        survey->under_switch[switches[i].parent] += under;
        if (pairs <= 0 || switches[i].oversubscription <= 1 || switches[i].uplink <= 0)
            continue;
        struct gt_pace uplink = {switches[i].uplink * across->row->efficiency,
                                 GPUTOPO_BOUND_NETWORK, "the oversubscribed switches' uplinks"};
        across->wire = gt_pace_slower(across->wire, uplink);
        across->single = gt_pace_slower(across->single, uplink);
        across->exchange = gt_pace_slower(
            across->exchange, gt_pace_times(uplink, across->row->exchange_share / pairs));
    }
}

static gputopo_status survey_cluster(struct survey *survey, const uint32_t *devices, size_t count)
{
    const gputopo_cluster *cluster = survey->cluster;
    struct gt_arena *arena = &survey->draft.arena;
    survey->is_taken = GT_NEW(arena, uint8_t, cluster->accelerator_count + 1);
    survey->under_switch = GT_NEW(arena, uint32_t, cluster->switches.count);
    if (cluster->domains.count < cluster->nodes.count)
        survey->domains = GT_NEW(arena, struct group, cluster->domains.count);
    if (arena->failed)
        return GPUTOPO_NO_MEMORY;
    GT_TRY(take_devices(survey, devices, count));
    for (uint32_t node = 0; node < cluster->nodes.count; node++)
        GT_TRY(visit_node(survey, node));
    count_domains(survey);
    if (survey->cut_off != GPUTOPO_NONE)
        return gt_fail(
            GPUTOPO_UNKNOWN,
            "the ranks on %s have no NIC of a known rate; state the NICs' count, kind and rate",
            cluster->nodes.items[survey->cut_off].name);
    if (survey->draft.groups == 1)
        return GPUTOPO_OK;
    GT_TRY(name_nics(survey));
    count_uplinks(survey);
    return GPUTOPO_OK;
}

gputopo_status gputopo_communicator_open_cluster(const gputopo_cluster *cluster,
                                                 const uint32_t *devices, size_t device_count,
                                                 uint32_t flags, gputopo_communicator **out)
{
    GT_REQUIRE(out);
    *out = NULL;
    GT_REQUIRE(cluster);
    if (device_count)
        GT_REQUIRE(devices);
    GT_TRY(gt_check_flags(flags, 0));
    struct survey survey = {.cluster = cluster, .cut_off = GPUTOPO_NONE};
    struct gt_across *across = &survey.draft.across;
    across->wire = across->host = across->single = across->exchange = GT_UNLIMITED;
    gputopo_status status = survey_cluster(&survey, devices, device_count);
    if (status == GPUTOPO_OK)
        status = gt_communicator_keep(&survey.draft, out);
    gt_arena_release(&survey.draft.arena);
    return status;
}
