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
    bool passes_cpu;
    struct gt_pace wire;     /* the NICs' ports together */
    struct gt_pace host;     /* the links between them and the accelerators */
    struct gt_pace exchange; /* the slower of the two, for messages to many peers */
    struct gt_pace single;   /* for the rank that is worst off, sending alone */
};

/* `devices` are accelerators of the type's machine. */
struct gt_outlet gt_outlet_survey(const struct gt_node_type *type, const uint32_t *devices,
                                  uint32_t count);

#endif
