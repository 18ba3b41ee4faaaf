#include "source/printout/groups.h"

gputopo_status gt_groups_new(struct gt_printout *printout, struct gt_groups *out)
{
    out->count = printout->matrix->rows.count;
    out->of = GT_NEW(&printout->scratch, uint32_t, out->count);
    if (!out->of)
        return GPUTOPO_NO_MEMORY;
    for (uint32_t row = 0; row < out->count; row++)
        out->of[row] = row;
    return GPUTOPO_OK;
}

void gt_groups_join(struct gt_groups *groups, uint32_t a, uint32_t b)
{
    uint32_t kept = groups->of[a] < groups->of[b] ? groups->of[a] : groups->of[b];
    uint32_t gone = groups->of[a] + groups->of[b] - kept;
    for (uint32_t row = gone; kept != gone && row < groups->count; row++)
        if (groups->of[row] == gone)
            groups->of[row] = kept;
}

uint32_t gt_groups_size(const struct gt_groups *groups, uint32_t row)
{
    uint32_t size = 0;
    for (uint32_t other = groups->of[row]; other < groups->count; other++)
        size += groups->of[other] == groups->of[row];
    return size;
}

gputopo_path gt_printed_pcie_path(const struct gt_printout *printout, uint32_t a, uint32_t b)
{
    const struct gt_cell *cell = gt_extra_of(printout, a, b)->pcie;
    gputopo_path path = (cell ? cell : printout->matrix->rows.items[a].cells[b])->label.path;
    return path >= GPUTOPO_PATH_PIX && path <= GPUTOPO_PATH_SYS ? path : GPUTOPO_PATH_UNKNOWN;
}

gputopo_status gt_groups_within(struct gt_printout *printout, gputopo_path farthest,
                                struct gt_groups *out)
{
    GT_TRY(gt_groups_new(printout, out));
    for (uint32_t a = 0; a < out->count; a++)
        for (uint32_t b = a + 1; b < out->count; b++) {
            gputopo_path path = gt_printed_pcie_path(printout, a, b);
            if (path && path <= farthest)
                gt_groups_join(out, a, b);
        }
    return GPUTOPO_OK;
}
