/* The table of one-way rates between devices. */
#include "model/tables.h"

gputopo_status gt_model_prepare(gputopo_topology *topology)
{
    struct gt_model *model = GT_NEW(&topology->machine.arena, struct gt_model, 1);
    if (!model)
        return GPUTOPO_NO_MEMORY;
    topology->model = model;
    GT_TRY(gt_model_classify(topology, model));
    GT_TRY(gt_model_calibrate(topology, model));
    struct gt_copy copy;
    struct gt_pair *pair = topology->pairs;
    for (uint32_t from = 0; from < topology->device_count; from++)
        for (uint32_t to = 0; to < topology->device_count; to++, pair++)
            pair->bandwidth = gt_copy_plan(topology, from, to, false, &copy) ? copy.rate : 0;
    return GPUTOPO_OK;
}

/* Apart, so that the look-up needs no stack frame. */
__attribute__((noinline)) static gputopo_status
work_out(const gputopo_topology *topology, uint32_t from, uint32_t to, uint32_t flags, double *out)
{
    gputopo_copy_info info = {.size = sizeof info};
    gputopo_status status = gputopo_copy_get(topology, from, to, flags, &info);
    *out = info.bandwidth;
    return status;
}

gputopo_status gputopo_bandwidth(const gputopo_topology *topology, uint32_t from, uint32_t to,
                                 uint32_t flags, double *out)
{
    if (!gt_pair_is_valid(topology, from, to, out))
        return gt_pair_refuse(topology, from, to);
    if (flags)
        return work_out(topology, from, to, flags, out);
    *out = gt_pair_at(topology, from, to)->bandwidth;
    return *out > 0 ? GPUTOPO_OK : gt_pair_unknown(topology, from, to, "bandwidth");
}
