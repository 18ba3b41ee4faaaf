/* From a source to a cluster. */
#include <stdlib.h>

#include "base/abi.h"
#include "base/input.h"
#include "base/number.h"
#include "cluster/cluster.h"

/* Far outside any real network, and near enough that no sum overflows or vanishes. */
#define LEAST_NIC_RATE 1e3
#define MOST_NIC_RATE 1e15
#define MOST_OVERSUBSCRIPTION 1e6

gputopo_status gt_check_oversubscription(double ratio)
{
    if (ratio == 0 || (ratio >= 1 && ratio <= MOST_OVERSUBSCRIPTION))
        return GPUTOPO_OK;
    return gt_fail(GPUTOPO_BAD_INPUT,
                   "an oversubscription of %g is out of range; it is capacity down over capacity "
                   "up, 1 or more",
                   ratio);
}

gputopo_status gt_cluster_check_options(const gputopo_cluster_options *options)
{
    GT_TRY(gt_check_flags(options->flags, 0));
    if (gt_check_oversubscription(options->oversubscription) != GPUTOPO_OK)
        return GPUTOPO_INVALID_ARGUMENT;
    if (options->nic_rate != 0 &&
        !(options->nic_rate >= LEAST_NIC_RATE && options->nic_rate <= MOST_NIC_RATE))
        return gt_fail(GPUTOPO_INVALID_ARGUMENT,
                       "a NIC rate of %g bytes per second is out of range", options->nic_rate);
    if (options->network < 0 || options->network > GPUTOPO_NETWORK_ETHERNET)
        return gt_fail(GPUTOPO_INVALID_ARGUMENT, "network is %d, which is no gputopo_network",
                       options->network);
    if (options->nic_count > GT_MAX_NODE_NICS || options->rail_count > GT_MAX_NODE_NICS)
        return gt_fail(GPUTOPO_OVER_LIMIT, "more than the limit of %d NICs or rails per node",
                       GT_MAX_NODE_NICS);
    if (options->slurm_path && options->leaf_nodes)
        return gt_fail(GPUTOPO_INVALID_ARGUMENT,
                       "state the nodes per switch or give a Slurm file, not both");
    return GPUTOPO_OK;
}

static gputopo_status read_slurm_file(struct gt_wiring *wiring, const char *path)
{
    char *text;
    gputopo_status status = gt_input_from_file(path, &text);
    if (status == GPUTOPO_OK) {
        status = gt_slurm_read(wiring, text);
        free(text);
    }
    wiring->source_name = path;
    return status == GPUTOPO_OK ? status : gt_fail_in(status, "%s", path);
}

static gputopo_status number_devices(gputopo_cluster *cluster)
{
    uint32_t next_nic = cluster->accelerator_count;
    cluster->device_nodes = GT_NEW(&cluster->arena, uint32_t, cluster->device_count);
    if (!cluster->device_nodes)
        return GPUTOPO_NO_MEMORY;
    for (uint32_t i = 0; i < cluster->nodes.count; i++) {
        struct gt_node *node = &cluster->nodes.items[i];
        const gputopo_topology *machine = cluster->types.items[node->type].machine;
        node->first_nic = next_nic;
        for (uint32_t device = 0; device < machine->device_count; device++)
            cluster->device_nodes[device < machine->accelerator_count
                                      ? node->first_accelerator + device
                                      : next_nic++] = i;
    }
    return GPUTOPO_OK;
}

static gputopo_status build(gputopo_cluster *cluster, struct gt_wiring *wiring,
                            gt_cluster_filler fill, const void *source)
{
    if (cluster->stated.slurm_path)
        GT_TRY(read_slurm_file(wiring, cluster->stated.slurm_path));
    cluster->stated.slurm_path = NULL;
    GT_TRY(fill(cluster, wiring, source));
    cluster->rail_count = cluster->stated.rail_count ? cluster->stated.rail_count : 1;
    gputopo_status status = gt_cluster_wire(cluster, wiring);
    if (status != GPUTOPO_OK)
        return wiring->source_name ? gt_fail_in(status, "%s", wiring->source_name) : status;
    GT_TRY(number_devices(cluster));
    for (uint32_t type = 0; type < cluster->types.count; type++)
        GT_TRY(gt_cluster_find_ports(cluster, type));
    GT_TRY(gt_cluster_finish_domains(cluster, wiring));
    GT_TRY(gt_cluster_find_capacity(cluster));
    return gt_cluster_compare_types(cluster);
}

gputopo_status gt_cluster_open(gt_cluster_filler fill, const void *source,
                               const gputopo_cluster_options *options, gputopo_cluster **out)
{
    gputopo_cluster_options ours;
    struct gt_wiring wiring = {0};
    if (!out)
        return gt_fail(GPUTOPO_INVALID_ARGUMENT, "the pointer for the new cluster is NULL");
    *out = NULL;
    GT_TRY(
        gt_struct_in(&ours, sizeof ours, GT_SIZE_THROUGH(gputopo_cluster_options, flags), options));
    GT_TRY(gt_cluster_check_options(&ours));
    gputopo_cluster *cluster = calloc(1, sizeof *cluster);
    if (!cluster)
        return gt_no_memory();
    cluster->stated = ours;
    gputopo_status status = build(cluster, &wiring, fill, source);
    if (cluster->arena.failed || wiring.arena.failed)
        status = gt_no_memory();
    gt_wiring_release(&wiring);
    if (status == GPUTOPO_OK)
        *out = cluster;
    else
        gputopo_cluster_close(cluster);
    return status;
}

void gputopo_cluster_close(gputopo_cluster *cluster)
{
    if (!cluster)
        return;
    for (uint32_t i = 0; i < cluster->types.count; i++)
        gputopo_close(cluster->types.items[i].owned);
    gt_names_release(&cluster->node_names);
    gt_names_release(&cluster->domain_names);
    gt_arena_release(&cluster->arena);
    free(cluster);
}
