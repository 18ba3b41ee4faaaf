/* A machine as a topology file for NCCL or RCCL. base.h has the conventions. */
#ifndef GPUTOPO_NCCL_H
#define GPUTOPO_NCCL_H

#include <gputopo/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The XML that NCCL_TOPO_FILE names. Release it with gputopo_text_free(). `flags` must be 0.
 *
 * With a NULL `map` it describes the machine itself. Otherwise it describes a guest, and `map` is
 * `map_size` bytes of text with a line for each device passed through: the device by any name that
 * gputopo_find_device() takes, then its PCI address in the guest. A line "numa:3 numa:0" renumbers
 * a node, and '#' starts a comment.
 *
 * GPUTOPO_UNKNOWN if an accelerator has no PCI address, or its NUMA node no number.
 * GPUTOPO_BAD_INPUT, GPUTOPO_NOT_FOUND or GPUTOPO_OVER_LIMIT for the map. GPUTOPO_NO_MEMORY. */
GPUTOPO_API gputopo_status gputopo_export_nccl_xml(const gputopo_topology *topology,
                                                   const void *map, size_t map_size, uint32_t flags,
                                                   char **out);

#ifdef __cplusplus
}
#endif

#endif
