/* A NIC's names, ports, rates and state. */
#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "source/host/sysfs.h"

enum {
    MOST_PORTS = 4
};

/* The shortest, then lowest, name in a directory that starts with `prefix`: a port's own interface
 * comes before its representors. With a `port`, only interfaces of that port count. */
static bool first_entry(const char *directory, const char *prefix, uint32_t port,
                        char out[GT_SYSFS_NAME_SIZE])
{
    DIR *stream = opendir(directory);
    *out = '\0';
    for (const struct dirent *entry; stream && (entry = readdir(stream));) {
        const char *name = entry->d_name;
        char path[PATH_MAX];
        uint32_t from_zero = 0;
        if (*name == '.' || !gt_starts_with(name, prefix))
            continue;
        if (port)
            gt_sysfs_number(gt_sysfs_path(path, directory, name), "dev_port", &from_zero);
        bool is_first = !*out || strlen(name) < strlen(out) ||
                        (strlen(name) == strlen(out) && strcmp(name, out) < 0);
        if (is_first && (!port || from_zero + 1 == port))
            snprintf(out, GT_SYSFS_NAME_SIZE, "%s", name);
    }
    if (stream)
        closedir(stream);
    return *out;
}

/* Finds the function's entry of a class such as "net", and leaves its directory in `path`. */
static bool find_named(const char *directory, const char *class, uint32_t port,
                       char name[GT_SYSFS_NAME_SIZE], char path[PATH_MAX])
{
    char holder[PATH_MAX], virtio[PATH_MAX];
    bool found = first_entry(gt_sysfs_path(holder, directory, class), "", port, name);
    if (!found && strcmp(class, "net") == 0 && first_entry(directory, "virtio", 0, name))
        found = first_entry(gt_sysfs_path(holder, gt_sysfs_path(virtio, directory, name), class),
                            "", port, name);
    gt_sysfs_path(path, holder, name);
    return found;
}

bool gt_sysfs_nic_is_named(const char *directory)
{
    char name[GT_SYSFS_NAME_SIZE], path[PATH_MAX];
    return find_named(directory, "net", 0, name, path) ||
           find_named(directory, "infiniband", 0, name, path);
}

static void read_interface(struct gt_machine *machine, struct gt_device *nic, const char *directory,
                           uint32_t port)
{
    char name[GT_SYSFS_NAME_SIZE], path[PATH_MAX], state[32];
    uint32_t megabits;
    nic->interface_name = NULL;
    if (!find_named(directory, "net", port, name, path))
        return;
    nic->interface_name = gt_machine_string(machine, name);
    if (gt_sysfs_number(path, "speed", &megabits) && megabits < INT32_MAX)
        nic->port_rate = megabits * 1e6 / 8;
    if (gt_sysfs_read(path, "operstate", state, sizeof state) && strcmp(state, "unknown") != 0)
        nic->is_up = strcmp(state, "up") == 0 ? GPUTOPO_ANSWER_YES : GPUTOPO_ANSWER_NO;
}

/* In "56 Gb/sec (4X FDR)" the figure is the signal rate for older InfiniBand, so the name counts.
 */
static double rate_of(const struct gt_machine *machine, const char *text, bool is_infiniband)
{
    char name[16];
    double gigabits;
    uint32_t lanes;
    const char *bracket = strchr(text, '(');
    if (is_infiniband && bracket++ && gt_scan_decimal(&bracket, &lanes) &&
        sscanf(bracket, "X %15[^)]", name) == 1) {
        const struct gt_link_row *link = gt_catalog_link(&machine->catalog, name);
        if (link && link->lanes)
            return link->gb_per_s * 1e9 * lanes / link->lanes;
    }
    return gt_scan_real(&text, &gigabits) && gigabits < 1e6 ? gigabits * 1e9 / 8 : 0;
}

static void read_rdma_port(struct gt_machine *machine, struct gt_device *nic, const char *port)
{
    char text[64];
    gt_sysfs_read(port, "link_layer", text, sizeof text);
    if (strcmp(text, "InfiniBand") == 0 || strcmp(text, "Ethernet") == 0)
        nic->network = *text == 'I' ? GPUTOPO_NETWORK_INFINIBAND : GPUTOPO_NETWORK_ROCE;
    if (gt_sysfs_read(port, "state", text, sizeof text))
        nic->is_up = gt_starts_with(text, "4:") ? GPUTOPO_ANSWER_YES : GPUTOPO_ANSWER_NO;
    /* A port that is down shows a made-up rate. */
    if (nic->is_up == GPUTOPO_ANSWER_NO)
        nic->port_rate = 0;
    else if (gt_sysfs_read(port, "rate", text, sizeof text))
        nic->port_rate = rate_of(machine, text, nic->network == GPUTOPO_NETWORK_INFINIBAND);
}

gputopo_status gt_sysfs_read_nic(struct gt_machine *machine, struct gt_vertex *nic,
                                 const char *directory)
{
    char name[GT_SYSFS_NAME_SIZE], rdma[PATH_MAX], port_directory[PATH_MAX], state[32];
    read_interface(machine, &nic->device, directory, 0);
    if (!find_named(directory, "infiniband", 0, name, rdma)) {
        bool is_cassini = find_named(directory, "cxi", 0, name, rdma);
        nic->device.name =
            is_cassini ? gt_machine_string(machine, name) : nic->device.interface_name;
        if (nic->device.name && !nic->device.network)
            nic->device.network = is_cassini ? GPUTOPO_NETWORK_SLINGSHOT : GPUTOPO_NETWORK_ETHERNET;
        return GPUTOPO_OK;
    }
    nic->device.name = gt_machine_string(machine, name);
    for (uint32_t port = 1; port <= MOST_PORTS; port++) {
        snprintf(name, sizeof name, "ports/%u", port);
        if (!gt_sysfs_read(gt_sysfs_path(port_directory, rdma, name), "state", state, sizeof state))
            break;
        if (port > 1) {
            GT_TRY(gt_pci_add_port(machine, nic, &nic));
            read_interface(machine, &nic->device, directory, port);
        }
        nic->device.port = port;
        read_rdma_port(machine, &nic->device, port_directory);
    }
    return GPUTOPO_OK;
}
