#include "cli/ranks.h"

#include <string.h>

/* Held here so that they stay reachable when a failure ends the command. */
static gputopo_cluster *cluster;
static gputopo_communicator *communicator;

struct list {
    uint32_t *items;
    size_t count;
};

/* For a cluster file, --nodes N takes the first N. */
static struct list chosen_nodes(void)
{
    uint32_t total = cli_cluster_info(cluster).node_count;
    struct list nodes = {.count = total};
    if (cli_value("--node-list")) {
        nodes.items = cli_node_list(cluster, cli_value("--node-list"), &nodes.count);
    } else {
        nodes.items = cli_alloc(total, sizeof *nodes.items);
        for (uint32_t i = 0; i < total; i++)
            nodes.items[i] = i;
    }
    if (cli_source_is_cluster())
        nodes.count = cli_number("--nodes", 1, (uint32_t)nodes.count, (uint32_t)nodes.count);
    return nodes;
}

static struct list named_devices(const char *names)
{
    size_t size = strlen(names) + 1;
    char *rest = memcpy(cli_alloc(size, 1), names, size);
    struct list devices = {.items = cli_alloc(size, sizeof *devices.items)};
    while (rest)
        cli_check(gputopo_cluster_find_device(cluster, strsep(&rest, ","),
                                              &devices.items[devices.count++]));
    return devices;
}

/* The devices to take of each node; no items for all its accelerators. */
static struct list devices_of_a_node(void)
{
    struct list local = {.count = cli_number("--gpus-per-node", 1, UINT16_MAX, 0)};
    if (cli_value("--devices")) {
        if (cli_source_is_cluster())
            cli_fail("a cluster file's devices are named as NODE/GPU0; or use --gpus-per-node");
        local.items = cli_device_list(cli_value("--devices"), &local.count);
        for (size_t i = 0; i < local.count; i++)
            if (local.items[i] >= gputopo_accelerator_count(cli_topology()))
                cli_fail("%s is not an accelerator", cli_vertex_label(local.items[i]));
    } else if (local.count) {
        local.items = cli_alloc(local.count, sizeof *local.items);
        for (uint32_t i = 0; i < local.count; i++)
            local.items[i] = i;
    }
    return local;
}

static struct list devices_of_nodes(struct list nodes, struct list local)
{
    struct list devices = {
        .items = cli_alloc(cli_cluster_info(cluster).accelerator_count + 1, sizeof *devices.items)};
    bool *is_seen = cli_alloc(cli_cluster_info(cluster).node_count, sizeof *is_seen);
    for (size_t n = 0; n < nodes.count; n++) {
        gputopo_node_info node = cli_node_info(cluster, nodes.items[n]);
        uint32_t has = gputopo_accelerator_count(cli_node_type_info(cluster, node.type).machine);
        if (is_seen[nodes.items[n]] || !has)
            continue;
        is_seen[nodes.items[n]] = true;
        if (local.count > has)
            cli_fail("--gpus-per-node is %zu, but %s has %u accelerators", local.count,
                     cli_source_is_cluster() ? node.name : "the machine", has);
        for (uint32_t i = 0; i < (local.items ? local.count : has); i++)
            devices.items[devices.count++] =
                node.first_accelerator + (local.items ? local.items[i] : i);
    }
    return devices;
}

const gputopo_communicator *cli_communicator(void)
{
    const char *names = cli_value("--devices");
    bool names_nodes = names && strchr(names, '/');
    if (names && cli_value("--gpus-per-node"))
        cli_fail("give --devices or --gpus-per-node, not both");
    if (names_nodes &&
        (cli_value("--node-list") || (cli_source_is_cluster() && cli_value("--nodes"))))
        cli_fail("--devices names the nodes already; leave out --node-list and --nodes");
    cluster = cli_open_cluster();
    struct list devices =
        names_nodes ? named_devices(names) : devices_of_nodes(chosen_nodes(), devices_of_a_node());
    gputopo_status status =
        gputopo_communicator_open_cluster(cluster, devices.items, devices.count, 0, &communicator);
    if (status == GPUTOPO_UNKNOWN)
        cli_fail("%s (--gpu-model, --pcie, --nics and --nic-type state such facts)",
                 gputopo_last_error());
    cli_check(status);
    return communicator;
}

void cli_close_communicator(void)
{
    gputopo_communicator_close(communicator);
    gputopo_cluster_close(cluster);
    communicator = NULL;
    cluster = NULL;
}
