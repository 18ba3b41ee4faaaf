/* How two devices are connected. Each query is a table look-up. base.h has the conventions. */
#ifndef GPUTOPO_PATH_H
#define GPUTOPO_PATH_H

#include <gputopo/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers imply no order: use gputopo_path_compare(). */
typedef int32_t gputopo_path;
enum {
    GPUTOPO_PATH_UNKNOWN = 0,
    GPUTOPO_PATH_SELF = 1,
    GPUTOPO_PATH_FABRIC = 2, /* NVLink, xGMI, HCCS...: directly or through fabric switches */
    GPUTOPO_PATH_PIX = 3,    /* functions of one PCI device, or both directly on one switch */
    GPUTOPO_PATH_PXB = 4,    /* otherwise under one root port */
    GPUTOPO_PATH_PHB = 5,    /* one host bridge */
    GPUTOPO_PATH_NODE = 6,   /* different host bridges of one NUMA node */
    GPUTOPO_PATH_SYS = 7,    /* different NUMA nodes */
    GPUTOPO_PATH_PCIE = 8,   /* over PCIe, and the source says no more */
    GPUTOPO_PATH_NET = 9     /* different machines of a cluster */
};

/* GPUTOPO_UNKNOWN where a printout says that the relation is not known. */
GPUTOPO_API gputopo_status gputopo_path_type(const gputopo_topology *topology, uint32_t a,
                                             uint32_t b, gputopo_path *out);

/* The path as a matrix prints it: "X", "NV12", "XGMI", "PIX"... */
GPUTOPO_API gputopo_status gputopo_path_label(const gputopo_topology *topology, uint32_t a,
                                              uint32_t b, const char **out);

/* The fabric that joins them, such as "NVLink"; NULL if the path is not GPUTOPO_PATH_FABRIC. */
GPUTOPO_API gputopo_status gputopo_path_fabric(const gputopo_topology *topology, uint32_t a,
                                               uint32_t b, const char **out);

/* Whether the path type was reported or inferred. */
GPUTOPO_API gputopo_status gputopo_path_origin(const gputopo_topology *topology, uint32_t a,
                                               uint32_t b, gputopo_origin *out);

/* The path type with fabrics ignored, as `nvidia-smi topo -mp` prints it, and its origin. */
GPUTOPO_API gputopo_status gputopo_pcie_path_type(const gputopo_topology *topology, uint32_t a,
                                                  uint32_t b, gputopo_path *out);
GPUTOPO_API gputopo_status gputopo_pcie_path_origin(const gputopo_topology *topology, uint32_t a,
                                                    uint32_t b, gputopo_origin *out);

/* How many fabric links are bonded between them: 12 for NV12, 0 without a fabric.
 * GPUTOPO_UNKNOWN if a fabric joins them and the source gives no count. */
GPUTOPO_API gputopo_status gputopo_link_count(const gputopo_topology *topology, uint32_t a,
                                              uint32_t b, uint32_t *out);

/* The number of edges on the route: 1 over a direct link, 2 through one switch.
 * GPUTOPO_UNKNOWN if the path is GPUTOPO_PATH_PCIE or unknown. */
GPUTOPO_API gputopo_status gputopo_hop_count(const gputopo_topology *topology, uint32_t a,
                                             uint32_t b, uint32_t *out);

/* Negative if `a` is the nearer, positive if `b` is, 0 if they are the same. From nearest: SELF,
 * FABRIC, PIX, PXB, PHB, NODE, PCIE, SYS, NET, then anything unknown. */
GPUTOPO_API int32_t gputopo_path_compare(gputopo_path a, gputopo_path b);

/* "X", "FABRIC", "PIX", ... "NET", or "NA" for an unknown path. Static; never NULL. */
GPUTOPO_API const char *gputopo_path_name(gputopo_path path);

#ifdef __cplusplus
}
#endif

#endif
