/* The public calls about one copy. */
#include <math.h>

#include "base/abi.h"
#include "model/tables.h"

enum {
    COPY_FLAGS = GPUTOPO_COPY_BOTH_WAYS | GPUTOPO_COPY_STAGED
};

/* With neither the link's rate nor the accelerator known, the generation is a guess. */
static bool rests_on_guess(const gputopo_topology *topology, const struct gt_copy *copy)
{
    if (copy->slowest_edge == GPUTOPO_NONE || copy->is_measured || copy->is_corrected)
        return false;
    const struct gt_edge *edge = &topology->edges.items[copy->slowest_edge];
    return edge->origin == GPUTOPO_ORIGIN_INFERRED && edge->kind != GPUTOPO_EDGE_SOCKET &&
           !topology->vertices[copy->from]->resolved.spec &&
           !topology->vertices[copy->to]->resolved.spec;
}

/* Whether a port on the way can go no faster than the copy's slowest link is taken to. */
static bool meets_port_limit(const gputopo_topology *topology, const struct gt_copy *copy)
{
    const struct gt_edge *edges = topology->edges.items;
    for (uint32_t i = 0; i < copy->edge_count; i++) {
        const struct gt_edge *edge = &edges[copy->edges[i]];
        uint32_t limit = topology->vertices[edge->a]->link.port_limit.generation;
        if (edge->kind == GPUTOPO_EDGE_PCIE && limit && limit <= edge->mode.generation &&
            edge->rate <= edges[copy->slowest_edge].rate)
            return true;
    }
    return false;
}

void gt_copy_fill_info(const gputopo_topology *topology, const struct gt_copy *copy, double rate,
                       struct gt_limit limit, bool both_ways, gputopo_copy_info *out)
{
    const struct gt_spread_row *spread =
        &gt_spread_rows[copy->is_measured ? GT_COPY_KINDS : copy->kind];
    double doubt = rests_on_guess(topology, copy) ? 2 : 1;
    double hope = doubt > 1 && !meets_port_limit(topology, copy) ? doubt : 1;
    *out = (gputopo_copy_info){
        .size = sizeof *out,
        .bandwidth = rate,
        .bandwidth_low = rate * (both_ways ? spread->both_ways_low : spread->low) / doubt,
        .bandwidth_high = rate * (both_ways ? spread->both_ways_high : spread->high) * hope,
        .latency = gt_copy_latency(topology, copy),
        .bottleneck = gt_limit_words(topology, limit),
        .limit = limit.kind,
        .limit_edge = limit.edge,
        .limit_vertex = limit.vertex,
        .staging_node = copy->staging_node,
        .origin = copy->is_measured ? GPUTOPO_ORIGIN_MEASURED : GPUTOPO_ORIGIN_INFERRED,
        .is_corrected = copy->is_corrected,
    };
}

static double adjusted(double rate, struct gt_evidence evidence)
{
    return evidence.measured > 0 ? evidence.measured
           : evidence.factor > 0 ? rate * evidence.factor
                                 : rate;
}

double gt_copy_pair_rate(const gputopo_topology *topology, const struct gt_copy *there,
                         const struct gt_copy *back)
{
    struct gt_limit limit;
    return adjusted(gt_copy_both_ways(topology, there, back, &limit),
                    gt_copy_evidence(topology, there, true));
}

static bool estimate(const gputopo_topology *topology, uint32_t from, uint32_t to, uint32_t flags,
                     bool measured, gputopo_copy_info *out)
{
    bool (*plan)(const gputopo_topology *, uint32_t, uint32_t, bool, struct gt_copy *) =
        measured ? gt_copy_plan : gt_copy_plan_unmeasured;
    bool staged = flags & GPUTOPO_COPY_STAGED, both_ways = flags & GPUTOPO_COPY_BOTH_WAYS;
    struct gt_copy there, back;
    if (!plan(topology, from, to, staged, &there) ||
        (both_ways && !plan(topology, to, from, staged, &back)))
        return false;
    double rate = there.rate;
    if (both_ways) {
        rate = gt_copy_both_ways(topology, &there, &back, &there.limit);
        struct gt_evidence evidence =
            measured ? gt_copy_evidence(topology, &there, true) : (struct gt_evidence){0};
        bool is_adjusted = evidence.factor > 0 || there.is_measured || there.is_corrected ||
                           back.is_measured || back.is_corrected;
        there.is_measured = evidence.measured > 0;
        there.is_corrected = is_adjusted && !there.is_measured;
        rate = adjusted(rate, evidence);
    }
    gt_copy_fill_info(topology, &there, rate, there.limit, both_ways, out);
    return true;
}

bool gt_copy_describe(const gputopo_topology *topology, uint32_t from, uint32_t to, uint32_t flags,
                      bool measured, gputopo_copy_info *out)
{
    if (!estimate(topology, from, to, flags, measured, out))
        return false;
    /* A copy that is only assumed to have peer access may turn out to be staged. */
    gputopo_origin origin;
    gputopo_copy_info staged;
    if (from < topology->device_count && to < topology->device_count &&
        out->origin != GPUTOPO_ORIGIN_MEASURED &&
        gt_peer_access(topology, from, to, &origin) == GPUTOPO_ANSWER_UNKNOWN &&
        estimate(topology, from, to, flags | GPUTOPO_COPY_STAGED, measured, &staged))
        out->bandwidth_low = fmin(out->bandwidth_low, staged.bandwidth_low);
    return true;
}

gputopo_status gt_copy_info_out(gputopo_copy_info *out, const gputopo_copy_info *ours)
{
    return gt_struct_out(out, ours, sizeof *ours, GT_SIZE_THROUGH(gputopo_copy_info, is_corrected));
}

static gputopo_status check_copy(const gputopo_topology *topology, uint32_t from, uint32_t to,
                                 uint32_t flags)
{
    GT_TRY(gt_check_endpoint(topology, from));
    GT_TRY(gt_check_endpoint(topology, to));
    return gt_check_flags(flags, COPY_FLAGS);
}

gputopo_status gputopo_copy_get(const gputopo_topology *topology, uint32_t from, uint32_t to,
                                uint32_t flags, gputopo_copy_info *out)
{
    gputopo_copy_info info;
    GT_TRY(check_copy(topology, from, to, flags));
    GT_REQUIRE(out);
    if (!gt_copy_describe(topology, from, to, flags, true, &info))
        return gt_pair_unknown(topology, from, to, "bandwidth");
    return gt_copy_info_out(out, &info);
}

gputopo_status gputopo_copy_time(const gputopo_topology *topology, uint32_t from, uint32_t to,
                                 uint32_t flags, uint64_t bytes, double *out)
{
    gputopo_copy_info info = {.size = sizeof info};
    GT_REQUIRE(out);
    GT_TRY(gputopo_copy_get(topology, from, to, flags, &info));
    double counted = (double)bytes * (flags & GPUTOPO_COPY_BOTH_WAYS ? 2 : 1);
    *out = info.latency + counted * (from == to ? 2 : 1) / info.bandwidth;
    return GPUTOPO_OK;
}

gputopo_status gputopo_copy_route(const gputopo_topology *topology, uint32_t from, uint32_t to,
                                  uint32_t flags, uint32_t *edges, size_t *edge_count)
{
    struct gt_copy copy;
    GT_TRY(check_copy(topology, from, to, flags));
    if (!gt_copy_plan(topology, from, to, flags & GPUTOPO_COPY_STAGED, &copy))
        return gt_pair_unknown(topology, from, to, "bandwidth");
    return gt_array_out(edges, edge_count, copy.edges, copy.edge_count, sizeof *edges);
}

gputopo_status gputopo_host_vertex(const gputopo_topology *topology, uint32_t device,
                                   uint32_t *vertex)
{
    GT_REQUIRE(topology);
    GT_REQUIRE(vertex);
    GT_TRY(gt_check_index("device", device, topology->device_count));
    *vertex = topology->model->ends[device].home;
    return GPUTOPO_OK;
}
