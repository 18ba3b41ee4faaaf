/* The handle, and opening one on a single machine. */
#include "collective/communicator.h"

#include <stdlib.h>

#include "base/abi.h"

gputopo_status gt_check_ranks(uint32_t ranks)
{
    if (ranks < 2)
        return gt_fail(GPUTOPO_IMPOSSIBLE, "a collective needs two or more accelerators, not %u",
                       ranks);
    return GPUTOPO_OK;
}

static void add_caveat(gputopo_communicator *job, const char *sentence)
{
    job->caveat = job->caveat && sentence
                      ? gt_arena_printf(&job->arena, "%s %s", job->caveat, sentence)
                      : sentence;
}

static void write_caveats(gputopo_communicator *job)
{
    const struct gt_inside *inside = &job->inside;
    double measured = fmin(inside->fabric_share, inside->host_share);
    if (inside->fabric_is_unseen)
        add_caveat(job, "This prediction is for PCIe. These accelerators normally have a much "
                        "faster fabric, which the source does not show.");
    if (inside->fabric_is_barred)
        add_caveat(job, "Accelerators without peer access cannot use their fabric.");
    if (measured < 1)
        add_caveat(job, gt_arena_printf(&job->arena,
                                        "The slowest copy between these ranks was measured at "
                                        "%.0f%% of the model, so their links are rated at that.",
                                        100 * measured));
    if (job->assumes_tcp)
        add_caveat(job, "The kind of network is not known, so this prediction assumes TCP.");
    if (job->across.is_uneven)
        add_caveat(job, "Some ranks have a much slower way to the network than others, and hold "
                        "them back.");
    if (inside->unmeasured)
        add_caveat(job, gt_arena_printf(&job->arena,
                                        "No measured collective on %s backs this prediction; it "
                                        "borrows other links' constants.",
                                        inside->unmeasured));
}

gputopo_status gt_communicator_keep(const gputopo_communicator *draft, gputopo_communicator **out)
{
    gputopo_communicator *kept = malloc(sizeof *kept);
    if (!kept)
        return gt_no_memory();
    *kept = *draft;
    kept->arena = (struct gt_arena){0};
    struct gt_inside *inside = &kept->inside;
    struct gt_across *across = &kept->across;
    const char **names[] = {&inside->unmeasured, &inside->port.name,     &inside->ring.name,
                            &inside->chain.name, &inside->shift.name,    &inside->exchange.name,
                            &across->wire.name,  &across->exchange.name, &across->host.name,
                            &across->single.name};
    for (size_t i = 0; i < GT_COUNT(names); i++)
        if (*names[i])
            *names[i] = gt_arena_string(&kept->arena, *names[i]);
    write_caveats(kept);
    if (kept->arena.failed) {
        gputopo_communicator_close(kept);
        return GPUTOPO_NO_MEMORY;
    }
    *out = kept;
    return GPUTOPO_OK;
}

/* Gives the devices in ascending order, which is the order of ranks. */
static gputopo_status sort_devices(const gputopo_topology *topology, const uint32_t *devices,
                                   size_t count, uint32_t *sorted, uint32_t *sorted_count)
{
    bool is_taken[GT_MAX_DEVICES] = {false};
    for (size_t i = 0; i < count; i++) {
        GT_TRY(gt_check_index("device", devices[i], topology->device_count));
        const char *label = topology->vertices[devices[i]]->label;
        if (devices[i] >= topology->accelerator_count)
            return gt_fail(GPUTOPO_INVALID_ARGUMENT, "%s is not an accelerator", label);
        if (is_taken[devices[i]])
            return gt_fail(GPUTOPO_INVALID_ARGUMENT, "%s is listed twice", label);
        is_taken[devices[i]] = true;
    }
    *sorted_count = 0;
    for (uint32_t device = 0; device < topology->accelerator_count; device++)
        if (!devices || is_taken[device])
            sorted[(*sorted_count)++] = device;
    return gt_check_ranks(*sorted_count);
}

gputopo_status gputopo_communicator_open(const gputopo_topology *topology, const uint32_t *devices,
                                         size_t device_count, uint32_t flags,
                                         gputopo_communicator **out)
{
    GT_REQUIRE(out);
    *out = NULL;
    GT_REQUIRE(topology);
    if (device_count)
        GT_REQUIRE(devices);
    GT_TRY(gt_check_flags(flags, 0));
    uint32_t sorted[GT_MAX_DEVICES], count;
    GT_TRY(sort_devices(topology, devices, device_count, sorted, &count));
    gputopo_communicator draft = {.ranks = count, .nodes = 1, .groups = 1};
    gputopo_status status = gt_inside_survey(topology, sorted, count, &draft.arena, &draft.inside);
    if (status == GPUTOPO_OK)
        status = gt_communicator_keep(&draft, out);
    gt_arena_release(&draft.arena);
    return status;
}

void gputopo_communicator_close(gputopo_communicator *communicator)
{
    if (communicator)
        gt_arena_release(&communicator->arena);
    free(communicator);
}

gputopo_status gputopo_communicator_get(const gputopo_communicator *communicator,
                                        gputopo_communicator_info *out)
{
    GT_REQUIRE(communicator);
    GT_REQUIRE(out);
    gputopo_communicator_info info = {
        .rank_count = communicator->ranks,
        .node_count = communicator->nodes,
        .group_count = communicator->groups,
        .largest_group = communicator->inside.ranks,
    };
    return gt_struct_out(out, &info, sizeof info,
                         GT_SIZE_THROUGH(gputopo_communicator_info, largest_group));
}
