/* The rows of a matrix, parted into groups. A group goes by its first row. */
#ifndef GT_SOURCE_PRINTOUT_GROUPS_H
#define GT_SOURCE_PRINTOUT_GROUPS_H

#include "source/printout/printout.h"

struct gt_groups {
    uint32_t count; /* of rows */
    uint32_t *of;   /* per row, its group */
};

/* Every row alone. */
gputopo_status gt_groups_new(struct gt_printout *printout, struct gt_groups *out);
void gt_groups_join(struct gt_groups *groups, uint32_t a, uint32_t b);
uint32_t gt_groups_size(const struct gt_groups *groups, uint32_t row);

/* Rows that a chain of PCIe paths no farther than `farthest` joins. */
gputopo_status gt_groups_within(struct gt_printout *printout, gputopo_path farthest,
                                struct gt_groups *out);

/* GPUTOPO_PATH_PIX to _SYS, which ascend with distance; else GPUTOPO_PATH_UNKNOWN. */
gputopo_path gt_printed_pcie_path(const struct gt_printout *printout, uint32_t a, uint32_t b);

/* Makes the NUMA nodes, and gives each row the one above its host bridge. */
gputopo_status gt_printout_build_nodes(struct gt_printout *printout,
                                       const struct gt_groups *bridges, struct gt_vertex **nodes);

#endif
