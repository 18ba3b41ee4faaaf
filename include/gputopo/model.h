/* How fast data moves inside one machine. base.h has the conventions. */
#ifndef GPUTOPO_MODEL_H
#define GPUTOPO_MODEL_H

#include <gputopo/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The modeled rate of a large one-way copy between two devices, by the best route they have.
 * `flags` must be 0. GPUTOPO_UNKNOWN if nothing on the route has a known rate. */
GPUTOPO_API gputopo_status gputopo_bandwidth(const gputopo_topology *topology, uint32_t from,
                                             uint32_t to, uint32_t flags, double *out);

#ifdef __cplusplus
}
#endif

#endif
