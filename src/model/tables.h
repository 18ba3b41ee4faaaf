/* What the model works out on opening, and what its own files share. */
#ifndef GT_MODEL_TABLES_H
#define GT_MODEL_TABLES_H

#include "model/constants.h"
#include "model/model.h"

/* What the model needs of a device or a NUMA node. */
struct gt_end {
    const struct gt_engine_row *engine;
    uint32_t home;     /* the NUMA node that stages its copies */
    uint32_t socket;   /* the first NUMA node of that node's socket */
    uint32_t family;   /* the first device of its architecture; GPUTOPO_NONE if not known */
    double own_memory; /* what its memory moves; INFINITY if not known */
    double host_rate;  /* of a device's copy to `home`; 0 if not known */
    gputopo_answer pcie_peers;
    bool is_isolated; /* partitioned in a way that bars peer access to other accelerators */
};

struct gt_sample;
struct gt_correction;

struct gt_model {
    double *capacity;                 /* per resource */
    const struct gt_wire_row **wires; /* per edge */
    struct gt_end *ends;
    struct gt_host_row host;
    bool is_one_socket; /* as far as the accelerators go */

    /* Both in order, for bsearch. */
    struct gt_sample *samples;
    uint32_t sample_count;
    struct gt_correction *corrections;
    uint32_t correction_count;
};

/* Resources come in twos: each edge's directions, then each end's. A memory uses only the first. */
static inline uint32_t gt_end_resource(const gputopo_topology *topology, uint32_t end, bool inward)
{
    return 2 * (topology->edges.count + end) + inward;
}

/* Then comes one for each device's staging, whichever way its copies go. */
static inline uint32_t gt_staging_resource(const gputopo_topology *topology, uint32_t device)
{
    return gt_end_resource(topology, topology->device_count + topology->machine.numa_count, false) +
           device;
}

/* A figure of a row, or that of the table's last row. */
#define GT_FIGURE(noun, row, member) \
    ((row)->member > 0 ? (row)->member : gt_##noun##_rows[gt_##noun##_row_count - 1].member)

/* classes.c: fills everything but the measurements. */
gputopo_status gt_model_classify(gputopo_topology *topology, struct gt_model *model);

/* copy.c: the sum of two opposite copies that run at once. It may change the limit. */
double gt_copy_both_ways(const gputopo_topology *topology, const struct gt_copy *there,
                         const struct gt_copy *back, struct gt_limit *limit);

/* describe.c */
void gt_copy_fill_info(const gputopo_topology *topology, const struct gt_copy *copy, double rate,
                       struct gt_limit limit, bool both_ways, gputopo_copy_info *out);
gputopo_status gt_copy_info_out(gputopo_copy_info *out, const gputopo_copy_info *ours);

/* measured.c */
gputopo_status gt_model_calibrate(gputopo_topology *topology, struct gt_model *model);

/* What the measurements say of a copy. */
struct gt_evidence {
    double measured; /* its own rate; 0 if it has none */
    double factor;   /* how like copies compare with the model; 0 if none was measured */
};

struct gt_evidence gt_copy_evidence(const gputopo_topology *topology, const struct gt_copy *copy,
                                    bool both_ways);

#endif
