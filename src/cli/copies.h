/* What the commands about copies share. */
#ifndef GT_CLI_COPIES_H
#define GT_CLI_COPIES_H

#include "cli/cli.h"

/* A device by any of its names, or a NUMA node as "numa:N". */
uint32_t cli_endpoint(const char *name);

gputopo_vertex_info cli_vertex_info(uint32_t vertex);
gputopo_edge_info cli_edge_info(uint32_t edge);

/* Where the rate is unknown, every figure is 0 and every index GPUTOPO_NONE. */
gputopo_copy_info cli_copy(uint32_t from, uint32_t to, uint32_t flags);

/* The bottleneck with its place, such as "PCIe 4 x16 from HB0 to SW0"; NULL if unknown. */
const char *cli_bottleneck(const gputopo_copy_info *copy);

/* The rates, the bottleneck and the origin. */
void cli_json_copy(cJSON *object, const gputopo_copy_info *copy);

/* Says once that peer access is assumed, if these two vertices are devices and it is. */
void cli_note_assumed_peer_access(uint32_t a, uint32_t b);

/* Says so if the vertex is a NIC that is down. */
void cli_note_if_down(uint32_t vertex);

/* Whether -o names an SVG file. Fails if it names another kind of picture. */
bool cli_output_is_svg(void);

#endif
