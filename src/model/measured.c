/* A machine's own measurements: each gives its copy's rate, and together they correct like copies.
 */
#include <math.h>
#include <stdlib.h>

#include "model/tables.h"

/* Below this share of what is expected, a fault is likelier than an error of the model. */
static const double SUSPECT = 0.7;

struct gt_sample {
    uint64_t copy;
    double rate;
};

struct gt_correction {
    uint64_t class;
    double factor; /* measured over modeled */
    uint32_t ends[2];
};

static int order(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* For both tables, whose rows start with their key. */
static int by_key(const void *a, const void *b)
{
    return order(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int by_copy_then_fastest(const void *a, const void *b)
{
    const struct gt_sample *one = a, *other = b;
    int first = order(one->copy, other->copy);
    return first ? first : (one->rate < other->rate) - (one->rate > other->rate);
}

static int by_class_then_factor(const void *a, const void *b)
{
    const struct gt_correction *one = a, *other = b;
    int first = order(one->class, other->class);
    return first ? first : (one->factor > other->factor) - (one->factor < other->factor);
}

static uint64_t copy_key(uint32_t from, uint32_t to, bool staged, bool both_ways)
{
    bool swap = both_ways && from > to;
    return (uint64_t)(swap ? to : from) << 32 | (uint64_t)(swap ? from : to) << 2 |
           (uint64_t)staged << 1 | both_ways;
}

/* Copies are alike if they are of one kind, between the same sorts of device, and their slowest
 * link has the same rate. Both-ways classes sort last. */
static uint64_t class_key(const gputopo_topology *topology, const struct gt_copy *copy,
                          bool both_ways)
{
    uint64_t nics = 0, crosses = 0, kind = copy->kind;
    const uint32_t ends[] = {copy->from, copy->to};
    for (size_t i = 0; i < GT_COUNT(ends); i++)
        nics += ends[i] >= topology->accelerator_count && ends[i] < topology->device_count;
    for (uint32_t i = 0; i < copy->edge_count; i++)
        crosses |= topology->edges.items[copy->edges[i]].kind == GPUTOPO_EDGE_SOCKET;
    if (both_ways && kind == GT_COPY_FROM_HOST)
        kind = GT_COPY_TO_HOST;
    double rate = copy->slowest_edge != GPUTOPO_NONE
                      ? topology->edges.items[copy->slowest_edge].rate
                      : topology->model->ends[copy->from].own_memory;
    uint64_t megabytes = (uint64_t)fmin(rate / 1e6, UINT32_MAX);
    kind += both_ways ? GT_COPY_KINDS : 0;
    return kind << 40 | nics << 34 | crosses << 32 | megabytes;
}

struct gt_evidence gt_copy_evidence(const gputopo_topology *topology, const struct gt_copy *copy,
                                    bool both_ways)
{
    const struct gt_model *model = topology->model;
    if (!model->sample_count)
        return (struct gt_evidence){0};
    uint64_t key = copy_key(copy->from, copy->to, copy->staging_node != GPUTOPO_NONE, both_ways);
    const struct gt_sample *sample =
        bsearch(&key, model->samples, model->sample_count, sizeof *sample, by_key);
    key = class_key(topology, copy, both_ways);
    const struct gt_correction *correction =
        bsearch(&key, model->corrections, model->correction_count, sizeof *correction, by_key);
    return (struct gt_evidence){sample ? sample->rate : 0, correction ? correction->factor : 0};
}

static void scale(struct gt_copy *copy, double factor)
{
    copy->rate *= factor;
    copy->ceiling *= factor;
    for (uint32_t i = 0; i < copy->load_count; i++)
        copy->loads[i].weight /= factor;
}

bool gt_copy_plan(const gputopo_topology *topology, uint32_t from, uint32_t to, bool staged,
                  struct gt_copy *copy)
{
    if (!gt_copy_plan_unmeasured(topology, from, to, staged, copy))
        return false;
    if (!topology->model->sample_count)
        return true;
    struct gt_evidence evidence = gt_copy_evidence(topology, copy, false);
    copy->is_measured = evidence.measured > 0;
    copy->is_corrected = evidence.factor > 0 && !copy->is_measured;
    if (evidence.factor > 0)
        scale(copy, evidence.factor);
    if (!copy->is_measured)
        return true;
    if (evidence.measured >= SUSPECT * copy->rate) {
        scale(copy, evidence.measured / copy->rate);
    } else {
        /* Nothing says where the fault is, so it takes no capacity from other copies. */
        copy->ceiling = evidence.measured;
        copy->limit = copy->ceiling_limit =
            (struct gt_limit){GPUTOPO_LIMIT_MEASURED, GPUTOPO_NONE, from};
    }
    copy->rate = evidence.measured;
    return true;
}

/* Whether one device takes part in all of these copies. */
static bool have_common_device(const gputopo_topology *topology, const struct gt_correction *ratios,
                               uint32_t count)
{
    for (size_t side = 0; side < GT_COUNT(ratios->ends); side++) {
        uint32_t end = ratios->ends[side], i = 0;
        while (i < count && (ratios[i].ends[0] == end || ratios[i].ends[1] == end))
            i++;
        if (i == count && end < topology->device_count)
            return true;
    }
    return false;
}

/* The median of one class's ascending ratios, without the slow ones if one device explains them.
 * Faults only slow copies down, so of two middle values it takes the higher. 0 if none is left. */
static double class_factor(const gputopo_topology *topology, const struct gt_correction *ratios,
                           uint32_t count)
{
    uint32_t slow = 0;
    while (slow < count && ratios[slow].factor < SUSPECT)
        slow++;
    uint32_t skipped = have_common_device(topology, ratios, slow) ? slow : 0;
    return skipped < count ? ratios[skipped + (count - skipped) / 2].factor : 0;
}

static bool ratio_of(const gputopo_topology *topology, const struct gt_sample *sample,
                     struct gt_correction *out)
{
    uint32_t from = (uint32_t)(sample->copy >> 32), to = (uint32_t)sample->copy >> 2;
    bool staged = sample->copy & 2, both_ways = sample->copy & 1;
    struct gt_copy there, back;
    if (both_ways ? !gt_copy_plan(topology, from, to, staged, &there) ||
                        !gt_copy_plan(topology, to, from, staged, &back)
                  : !gt_copy_plan_unmeasured(topology, from, to, staged, &there))
        return false;
    double modeled =
        both_ways ? gt_copy_both_ways(topology, &there, &back, &there.limit) : there.rate;
    *out = (struct gt_correction){
        class_key(topology, &there, both_ways), sample->rate / modeled, {from, to}};
    return true;
}

/* Appends a correction for each class of one-way, or of both-ways, copies. */
static void correct(const gputopo_topology *topology, struct gt_model *model, bool both_ways)
{
    struct gt_correction *ratios = model->corrections + model->correction_count;
    uint32_t count = 0;
    for (uint32_t i = 0; i < model->sample_count; i++)
        if ((model->samples[i].copy & 1) == both_ways)
            count += ratio_of(topology, &model->samples[i], &ratios[count]);
    qsort(ratios, count, sizeof *ratios, by_class_then_factor);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && ratios[end].class == ratios[first].class)
            end++;
        struct gt_correction correction = {
            .class = ratios[first].class,
            .factor = class_factor(topology, ratios + first, end - first),
        };
        if (correction.factor > 0)
            model->corrections[model->correction_count++] = correction;
    }
}

/* A benchmark that asks for peer access and is refused measures a staged copy. If it is only the
 * options that refuse, the measurement is of a direct copy that no longer happens. */
static bool sample_of(const gputopo_topology *topology, const struct gt_measurement *measurement,
                      struct gt_sample *out)
{
    uint32_t from = measurement->from->index, to = measurement->to->index;
    bool staged = false;
    if (from != to && from < topology->device_count && to < topology->device_count) {
        gputopo_origin origin;
        bool refused = gt_peer_access(topology, from, to, &origin) == GPUTOPO_ANSWER_NO;
        if (refused && origin == GPUTOPO_ORIGIN_STATED && !measurement->is_staged)
            return false;
        staged = refused || measurement->is_staged;
    }
    *out = (struct gt_sample){copy_key(from, to, staged, measurement->is_both_ways),
                              measurement->rate};
    return true;
}

gputopo_status gt_model_calibrate(gputopo_topology *topology, struct gt_model *model)
{
    struct gt_machine *machine = &topology->machine;
    if (!machine->measurements.count)
        return GPUTOPO_OK;
    struct gt_sample *samples = model->samples =
        GT_NEW(&machine->arena, struct gt_sample, machine->measurements.count);
    model->corrections = GT_NEW(&machine->arena, struct gt_correction, machine->measurements.count);
    if (!samples || !model->corrections)
        return GPUTOPO_NO_MEMORY;
    uint32_t count = 0;
    for (uint32_t i = 0; i < machine->measurements.count; i++)
        count += sample_of(topology, &machine->measurements.items[i], &samples[count]);
    qsort(samples, count, sizeof *samples, by_copy_then_fastest);
    for (uint32_t i = 0; i < count; i++)
        if (!i || samples[i].copy != samples[model->sample_count - 1].copy)
            samples[model->sample_count++] = samples[i];
    /* Both-ways rates are built on the corrected one-way rates. */
    correct(topology, model, false);
    correct(topology, model, true);
    return GPUTOPO_OK;
}
