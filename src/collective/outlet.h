/* The way from some accelerators of one node to the network. */
#ifndef GT_COLLECTIVE_OUTLET_H
#define GT_COLLECTIVE_OUTLET_H

#include "cluster/cluster.h"
#include "collective/communicator.h"

/* Rates are those achieved, and all 0 where the accelerators have no NIC of a known rate. Those
 * that the NICs bound have no name. */
struct gt_outlet {
    const struct gt_collective_network_row *row;
    gputopo_network network;
    uint32_t ports;
    uint32_t users;      /* the ranks that have a NIC */
    double slowest_port; /* nominal */
    double fastest_port;
    double best_exchange; /* as `exchange`, for the rank that is best off */
    bool passes_cpu;
    struct gt_pace wire;     /* the NICs' ports together */
    struct gt_pace host;     /* the same, once the first of the links towards them is full */
    struct gt_pace exchange; /* of the rank that is worst off, when all send to many peers */
    struct gt_pace single;   /* the same, when it sends alone */
};

/* Makes *sum the way out of its own ranks and those of `more`. */
void gt_outlet_join(struct gt_outlet *sum, const struct gt_outlet *more);

/* `devices` are accelerators of the type's machine. */
struct gt_outlet gt_outlet_survey(const struct gt_node_type *type, const uint32_t *devices,
                                  uint32_t count);

#endif
