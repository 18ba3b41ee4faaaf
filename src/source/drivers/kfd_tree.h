/* The nodes and links of the amdkfd driver's topology in sysfs, as the kernel states them. */
#ifndef GT_DRIVERS_KFD_TREE_H
#define GT_DRIVERS_KFD_TREE_H

#include "base/arena.h"

#define GT_KFD_NODES "/sys/class/kfd/kfd/topology/nodes"

/* Members are named as the kernel's properties are, and are 0 where one is absent. */
struct gt_kfd_link {
    uint64_t type;
    uint64_t node_to;
    uint64_t weight;
    uint64_t min_bandwidth; /* MB/s */
    uint64_t max_bandwidth;
    uint64_t flags;
};

/* A NUMA node's CPUs, a GPU, or one partition of a GPU. */
struct gt_kfd_node {
    uint64_t cpu_cores_count;
    uint64_t simd_count;
    uint64_t vendor_id;
    uint64_t device_id;
    uint64_t domain;
    uint64_t location_id;
    uint64_t unique_id;
    uint64_t drm_render_minor;
    GT_LIST(struct gt_kfd_link) links; /* a GPU's, direct and peer to peer */
};

struct gt_kfd_tree {
    struct gt_arena arena;
    GT_LIST(struct gt_kfd_node) nodes; /* by number; one that could not be read is all zeros */
    bool has_unread_nodes;
    int error; /* the errno for which the tree as a whole could not be read, or 0 */
};

/* Release the arena afterwards, whatever the result. */
gputopo_status gt_kfd_tree_read(struct gt_kfd_tree *tree, const char *root);

#endif
