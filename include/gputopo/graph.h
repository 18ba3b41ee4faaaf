/* The machine as a graph, and routes through it. base.h has the conventions. */
#ifndef GPUTOPO_GRAPH_H
#define GPUTOPO_GRAPH_H

#include <gputopo/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t gputopo_vertex_kind;
enum {
    GPUTOPO_VERTEX_UNKNOWN = 0,
    GPUTOPO_VERTEX_DEVICE = 1,
    GPUTOPO_VERTEX_PCIE_SWITCH = 2, /* its upstream and downstream bridges together */
    GPUTOPO_VERTEX_HOST_BRIDGE = 3, /* a root bus with its root ports */
    GPUTOPO_VERTEX_NUMA_NODE = 4,
    GPUTOPO_VERTEX_FABRIC_SWITCH = 5 /* all the machine's switches of one fabric */
};

typedef int32_t gputopo_edge_kind;
enum {
    GPUTOPO_EDGE_UNKNOWN = 0,
    GPUTOPO_EDGE_PCIE = 1,
    GPUTOPO_EDGE_HOST = 2,   /* a host bridge to its NUMA node, inside the CPU */
    GPUTOPO_EDGE_NUMA = 3,   /* two NUMA nodes of one package */
    GPUTOPO_EDGE_SOCKET = 4, /* two NUMA nodes not known to share a package */
    GPUTOPO_EDGE_FABRIC = 5
};

typedef struct gputopo_vertex_info {
    size_t size;
    const char *label;    /* "GPU0", "SW1", "HB0", "NUMA3", "NVSwitch": unique in the machine */
    const char *bus_id;   /* of a switch, its upstream port; of a host bridge, its root bus */
    const char *cpu_list; /* a NUMA node's own CPUs, or those near a device */
    gputopo_vertex_kind kind;
    uint32_t parent;    /* the vertex above it in the PCIe tree */
    uint32_t numa_node; /* OS number */
    uint32_t package;   /* OS number */
    gputopo_origin
        origin; /* GPUTOPO_ORIGIN_UNKNOWN for the NUMA node that stands for "not known" */
    uint32_t reserved;
} gputopo_vertex_info;

typedef struct gputopo_edge_info {
    size_t size;
    const char *name; /* "PCIe 4 x16", "12 x NVLink 3" */
    double rate;      /* nominal, all its links together; 0 if unknown or inside a CPU */
    gputopo_edge_kind kind;
    uint32_t a; /* a vertex: on PCIe, the lower end */
    uint32_t b;
    uint32_t link_count; /* bonded links */
    uint32_t pcie_generation;
    uint32_t pcie_width;
    uint32_t shared_with;  /* the first edge that draws on the same capacity; often itself */
    gputopo_origin origin; /* of the rate */
} gputopo_edge_info;

/* Devices come first, so a device's index is also its vertex. The counts are 0 for NULL. */
GPUTOPO_API uint32_t gputopo_vertex_count(const gputopo_topology *topology);
GPUTOPO_API uint32_t gputopo_edge_count(const gputopo_topology *topology);

/* Indexes are for this handle only; labels last. */
GPUTOPO_API gputopo_status gputopo_vertex_get(const gputopo_topology *topology, uint32_t vertex,
                                              gputopo_vertex_info *out);
GPUTOPO_API gputopo_status gputopo_edge_get(const gputopo_topology *topology, uint32_t edge,
                                            gputopo_edge_info *out);

/* Finds a vertex by label, a NUMA node as "numa:N", or a device as gputopo_find_device() does.
 * GPUTOPO_NOT_FOUND. */
GPUTOPO_API gputopo_status gputopo_find_vertex(const gputopo_topology *topology, const char *name,
                                               uint32_t *vertex);

/* The edges, in order, of the direct route between two vertices, each a device or a NUMA node.
 * Where the path is GPUTOPO_PATH_PCIE, it is the route that the model assumes.
 * GPUTOPO_TOO_SMALL; GPUTOPO_UNKNOWN for a NUMA node that has neither CPUs nor devices. */
GPUTOPO_API gputopo_status gputopo_route(const gputopo_topology *topology, uint32_t from,
                                         uint32_t to, uint32_t *edges, size_t *edge_count);

/* The edge of that route with the lowest nominal rate. GPUTOPO_UNKNOWN if none has a rate. */
GPUTOPO_API gputopo_status gputopo_route_bottleneck(const gputopo_topology *topology, uint32_t from,
                                                    uint32_t to, uint32_t *edge);

#ifdef __cplusplus
}
#endif

#endif
