/* A machine as a picture and in words. Release each text with gputopo_text_free(). The texts are
 * for people: their layout and wording may change from one release to the next. base.h has the
 * conventions. */
#ifndef GPUTOPO_DRAW_H
#define GPUTOPO_DRAW_H

#include <gputopo/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t gputopo_drawing;
enum {
    GPUTOPO_DRAWING_TREE = 1, /* UTF-8 text for a terminal */
    GPUTOPO_DRAWING_SVG = 2,  /* a block diagram */
    GPUTOPO_DRAWING_DOT = 3   /* a graph for Graphviz */
};

/* The machine's sockets, NUMA nodes, host bridges, switches, devices and links, with what is
 * inferred marked. `flags` must be 0. GPUTOPO_NO_MEMORY. */
GPUTOPO_API gputopo_status gputopo_draw(const gputopo_topology *topology, gputopo_drawing format,
                                        uint32_t flags, char **out);

/* The machine in a few English sentences, then each kind of connection in it: what traffic
 * crosses, which pairs, and what rate to expect. `flags` must be 0. GPUTOPO_NO_MEMORY. */
GPUTOPO_API gputopo_status gputopo_explain(const gputopo_topology *topology, uint32_t flags,
                                           char **out);

/* How many of each part the source shows or implies. A printout shows only the parts that lead to
 * its devices, so the machine may have more. */
typedef struct gputopo_part_counts {
    size_t size;
    uint32_t sockets;    /* 0 if the source does not say */
    uint32_t numa_nodes; /* without those known to have no CPUs */
    uint32_t host_bridges;
    uint32_t pcie_switches;
    uint32_t accelerators;
    uint32_t nics;
} gputopo_part_counts;

GPUTOPO_API gputopo_status gputopo_count_parts(const gputopo_topology *topology,
                                               gputopo_part_counts *out);

#ifdef __cplusplus
}
#endif

#endif
