/* Copies at the same time. All rates rise together, and each stops when it reaches its own ceiling
 * or fills a resource. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/abi.h"
#include "model/tables.h"

enum {
    MAX_FLOWS = 65536
};

/* Rates that differ by rounding alone are equal. */
static const double TIE = 1 + 1e-9;

struct gputopo_flow_set {
    uint32_t count;
    gputopo_copy_info flows[];
};

struct flow {
    gputopo_copy_info *info; /* as it runs alone, until it stops rising */
    struct gt_load *loads;
    uint32_t load_count;
};

struct share {
    double left;   /* capacity that stopped flows do not use */
    double weight; /* of the flows that still rise */
    double level;  /* the rate at which they would fill it */
};

/* The pair's both-ways rate fills the staging of the device that is slower to its host memory, and
 * leaves some of the other's. */
static void load_staging(const gputopo_topology *topology, struct gt_copy *copy, double both_ways)
{
    const struct gt_end *ends = topology->model->ends;
    const uint32_t devices[] = {copy->from, copy->to};
    double slower = fmin(ends[copy->from].host_rate, ends[copy->to].host_rate);
    for (size_t i = 0; i < GT_COUNT(devices); i++) {
        uint32_t resource = gt_staging_resource(topology, devices[i]);
        double share = slower > 0 ? slower / ends[devices[i]].host_rate : 1;
        double full = gt_resource_capacity(topology, resource) / fmax(both_ways, copy->rate);
        copy->loads[copy->load_count++] = (struct gt_load){resource, share * full};
    }
}

void gt_copy_share_staging(const gputopo_topology *topology, struct gt_copy *there,
                           struct gt_copy *back)
{
    if (there->staging_node == GPUTOPO_NONE || back->staging_node == GPUTOPO_NONE)
        return;
    double both_ways = gt_copy_pair_rate(topology, there, back);
    load_staging(topology, there, both_ways);
    load_staging(topology, back, both_ways);
}

static gputopo_status plan_flow(const gputopo_topology *topology, uint32_t from, uint32_t to,
                                uint32_t flags, struct gt_arena *scratch, struct flow *flow)
{
    struct gt_copy copy, back;
    bool staged = flags & GPUTOPO_COPY_STAGED;
    GT_TRY(gt_check_endpoint(topology, from));
    GT_TRY(gt_check_endpoint(topology, to));
    if (!gt_copy_plan(topology, from, to, staged, &copy))
        return gt_pair_unknown(topology, from, to, "bandwidth");
    if (copy.staging_node != GPUTOPO_NONE && gt_copy_plan(topology, to, from, staged, &back))
        gt_copy_share_staging(topology, &copy, &back);
    gt_copy_fill_info(topology, &copy, copy.rate, copy.limit, false, flow->info);
    flow->load_count = copy.load_count;
    flow->loads = GT_NEW(scratch, struct gt_load, copy.load_count + 1);
    if (!flow->loads)
        return GPUTOPO_NO_MEMORY;
    memcpy(flow->loads, copy.loads, copy.load_count * sizeof *copy.loads);
    return GPUTOPO_OK;
}

static void slow_down(const gputopo_topology *topology, gputopo_copy_info *info, double rate,
                      uint32_t resource)
{
    struct gt_limit limit = gt_resource_limit(topology, resource);
    info->bandwidth_low *= rate / info->bandwidth;
    info->bandwidth_high *= rate / info->bandwidth;
    info->bandwidth = rate;
    info->bottleneck = gt_limit_words(topology, limit);
    info->limit = limit.kind;
    info->limit_edge = limit.edge;
    info->limit_vertex = limit.vertex;
    info->is_corrected |= info->origin == GPUTOPO_ORIGIN_MEASURED;
    info->origin = GPUTOPO_ORIGIN_INFERRED;
}

/* The rate at which the next resource fills, if no flow stops before. */
static double next_level(const struct flow *rising, uint32_t count, struct share *shares)
{
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t j = 0; j < rising[i].load_count; j++)
            shares[rising[i].loads[j].resource].weight = 0;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t j = 0; j < rising[i].load_count; j++)
            shares[rising[i].loads[j].resource].weight += rising[i].loads[j].weight;
    double level = INFINITY;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t j = 0; j < rising[i].load_count; j++) {
            struct share *share = &shares[rising[i].loads[j].resource];
            share->level = share->left / share->weight;
            level = share->level < level ? share->level : level;
        }
    return level;
}

static uint32_t full_resource(const struct flow *flow, const struct share *shares, double level)
{
    for (uint32_t i = 0; i < flow->load_count; i++)
        if (shares[flow->loads[i].resource].level <= level * TIE)
            return flow->loads[i].resource;
    return GPUTOPO_NONE;
}

/* Stops at least one flow, and gives how many still rise. Those that reach their own rate go
 * first, since what they leave raises the level for the rest. */
static uint32_t rise(const gputopo_topology *topology, struct flow *rising, uint32_t count,
                     struct share *shares)
{
    double level = next_level(rising, count, shares);
    bool any_is_content = false;
    for (uint32_t i = 0; i < count; i++)
        any_is_content |= rising[i].info->bandwidth <= level * TIE;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct flow flow = rising[i];
        uint32_t full = any_is_content ? GPUTOPO_NONE : full_resource(&flow, shares, level);
        if (full != GPUTOPO_NONE)
            slow_down(topology, flow.info, level, full);
        if (flow.info->bandwidth > level * TIE) {
            rising[kept++] = flow;
            continue;
        }
        for (uint32_t j = 0; j < flow.load_count; j++)
            shares[flow.loads[j].resource].left -= flow.info->bandwidth * flow.loads[j].weight;
    }
    return kept;
}

static gputopo_status solve(const gputopo_topology *topology, const uint32_t *from,
                            const uint32_t *to, uint32_t flags, struct gt_arena *scratch,
                            gputopo_flow_set *set)
{
    uint32_t resource_count = gt_resource_count(topology);
    struct flow *rising = GT_NEW(scratch, struct flow, set->count + 1);
    struct share *shares = GT_NEW(scratch, struct share, resource_count + 1);
    if (!rising || !shares)
        return GPUTOPO_NO_MEMORY;
    for (uint32_t i = 0; i < set->count; i++) {
        rising[i].info = &set->flows[i];
        GT_TRY(plan_flow(topology, from[i], to[i], flags, scratch, &rising[i]));
    }
    for (uint32_t i = 0; i < resource_count; i++)
        shares[i].left = gt_resource_capacity(topology, i);
    for (uint32_t count = set->count; count;)
        count = rise(topology, rising, count, shares);
    return GPUTOPO_OK;
}

gputopo_status gputopo_flow_set_open(const gputopo_topology *topology, const uint32_t *from,
                                     const uint32_t *to, size_t count, uint32_t flags,
                                     gputopo_flow_set **out)
{
    GT_REQUIRE(out);
    *out = NULL;
    GT_REQUIRE(topology);
    if (count) {
        GT_REQUIRE(from);
        GT_REQUIRE(to);
    }
    GT_TRY(gt_check_flags(flags, GPUTOPO_COPY_STAGED));
    if (count > MAX_FLOWS)
        return gt_fail(GPUTOPO_OVER_LIMIT, "more than the limit of %d flows", MAX_FLOWS);
    gputopo_flow_set *set = malloc(sizeof *set + count * sizeof *set->flows);
    if (!set)
        return gt_no_memory();
    set->count = (uint32_t)count;
    struct gt_arena scratch = {0};
    gputopo_status status = solve(topology, from, to, flags, &scratch, set);
    gt_arena_release(&scratch);
    if (status == GPUTOPO_OK)
        *out = set;
    else
        free(set);
    return status;
}

gputopo_status gputopo_flow_set_get(const gputopo_flow_set *flows, uint32_t index,
                                    gputopo_copy_info *out)
{
    GT_REQUIRE(flows);
    GT_TRY(gt_check_index("flow", index, flows->count));
    return gt_copy_info_out(out, &flows->flows[index]);
}

void gputopo_flow_set_close(gputopo_flow_set *flows)
{
    free(flows);
}
