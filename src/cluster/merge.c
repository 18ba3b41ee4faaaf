/* A cluster from a file per node. Only one machine of each type stays open. */
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "cluster/schema.h"
#include "open/open.h"

struct files {
    const char *const *paths;
    const char *const *names;
    size_t count;
    const gputopo_options *options;
};

struct arrival {
    const char *path;
    const char *name;
    const char **uuids;
    const char *domain;
    uint32_t type;
    bool is_split; /* its accelerators disagree about their domain */
};

struct merger {
    gputopo_cluster *cluster;
    struct gt_arena *scratch;
    gputopo_options options;
    struct gt_names types; /* by the text of their shared snapshots */
    struct gt_names uuids; /* of each node's first accelerator */
};

static const char *node_name(struct gt_arena *arena, const char *path, const char *hostname)
{
    if (hostname) {
        bool is_address = !hostname[strspn(hostname, "0123456789.")];
        return gt_arena_substring(arena, hostname, strcspn(hostname, is_address ? "" : "."));
    }
    const char *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path,
               *dot = strrchr(file, '.');
    return gt_arena_substring(arena, file, dot ? (size_t)(dot - file) : strlen(file));
}

static bool is_type_name(const gputopo_cluster *cluster, const char *name)
{
    for (uint32_t i = 0; i < cluster->types.count; i++)
        if (strcmp(cluster->types.items[i].name, name) == 0)
            return true;
    return false;
}

static gputopo_status add_type(struct merger *merger, const gputopo_topology *machine,
                               const cJSON *snapshot)
{
    char name[128];
    const struct gt_device_row *spec =
        machine->accelerator_count ? machine->vertices[0]->resolved.spec : NULL;
    const char *product = machine->machine.name;
    if (!product)
        product = spec ? gt_arena_printf(merger->scratch, "%s node", spec->name) : "machine";
    const char *stem =
        product ? gt_arena_substring(merger->scratch, product, strnlen(product, 80)) : NULL;
    if (!stem)
        return GPUTOPO_NO_MEMORY;
    gt_format(name, sizeof name, "%s", stem);
    for (uint32_t number = 2; is_type_name(merger->cluster, name); number++)
        gt_format(name, sizeof name, "%s #%u", stem, number);
    return gt_cluster_add_snapshot(merger->cluster, name, snapshot, &merger->options);
}

static gputopo_status find_type_by_text(struct merger *merger, const gputopo_topology *machine,
                                        const cJSON *snapshot, const char *text, uint32_t *type)
{
    *type = gt_names_find(&merger->types, text);
    if (*type != GPUTOPO_NONE)
        return GPUTOPO_OK;
    size_t size = strlen(text) + 1;
    char *key = gt_arena_alloc(merger->scratch, size, 1);
    if (!key)
        return GPUTOPO_NO_MEMORY;
    GT_TRY(add_type(merger, machine, snapshot));
    *type = merger->cluster->types.count - 1;
    return gt_names_add(&merger->types, memcpy(key, text, size), *type);
}

static gputopo_status find_type(struct merger *merger, const gputopo_topology *machine,
                                uint32_t *type)
{
    cJSON *snapshot;
    GT_TRY(gt_shared_snapshot(machine, &snapshot));
    locale_t previous = gt_locale_enter();
    char *text = cJSON_PrintUnformatted(snapshot);
    gt_locale_leave(previous);
    gputopo_status status =
        text ? find_type_by_text(merger, machine, snapshot, text, type) : gt_no_memory();
    cJSON_free(text);
    cJSON_Delete(snapshot);
    return status;
}

static void take_identity(struct merger *merger, const gputopo_topology *machine,
                          struct arrival *arrival)
{
    struct gt_arena *arena = &merger->cluster->arena;
    const char *domain =
        machine->accelerator_count ? machine->vertices[0]->resolved.fabric_domain : NULL;
    for (uint32_t i = 0; i < machine->accelerator_count; i++) {
        const struct gt_vertex *device = machine->vertices[i];
        const char *other = device->resolved.fabric_domain;
        arrival->is_split |= other != domain && (!other || !domain || strcmp(other, domain) != 0);
        if (device->device.uuid && !arrival->uuids)
            arrival->uuids = GT_NEW(arena, const char *, machine->accelerator_count);
        if (arrival->uuids)
            arrival->uuids[i] = gt_arena_string(arena, device->device.uuid);
    }
    arrival->domain = arrival->is_split ? NULL : gt_arena_string(merger->scratch, domain);
}

static gputopo_status read_arrival(struct merger *merger, const char *name, struct arrival *arrival)
{
    gputopo_topology *machine;
    GT_TRY(gputopo_open_file(arrival->path, &merger->options, &machine));
    name = name ? name : node_name(merger->scratch, arrival->path, machine->machine.hostname);
    arrival->name = name ? name : "";
    take_identity(merger, machine, arrival);
    gputopo_status status = find_type(merger, machine, &arrival->type);
    gputopo_close(machine);
    return status == GPUTOPO_OK ? status : gt_fail_in(status, "%s", arrival->path);
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const struct arrival *)a)->name, ((const struct arrival *)b)->name);
}

static gputopo_status check_uuid(struct merger *merger, uint32_t node)
{
    const struct gt_node *nodes = merger->cluster->nodes.items;
    const char *uuid = nodes[node].uuids ? nodes[node].uuids[0] : NULL;
    uint32_t twin = uuid ? gt_names_find(&merger->uuids, uuid) : GPUTOPO_NONE;
    if (twin == GPUTOPO_NONE)
        return uuid ? gt_names_add(&merger->uuids, uuid, node) : GPUTOPO_OK;
    if (merger->cluster->notes.count < GT_MAX_NOTES / 4)
        gt_cluster_note(merger->cluster, true,
                        "%s and %s report the same accelerator UUID, so they may be one machine.",
                        nodes[twin].name, nodes[node].name);
    return GPUTOPO_OK;
}

static gputopo_status add_arrival(struct merger *merger, const struct arrival *arrival)
{
    gputopo_cluster *cluster = merger->cluster;
    uint32_t node = cluster->nodes.count;
    GT_TRY(gt_cluster_add_node(cluster, arrival->name, arrival->type));
    cluster->nodes.items[node].uuids = arrival->uuids;
    GT_TRY(check_uuid(merger, node));
    if (cluster->stated.domain_nodes)
        return GPUTOPO_OK;
    if (arrival->is_split && cluster->notes.count < GT_MAX_NOTES / 4)
        gt_cluster_note(
            cluster, true,
            "The accelerators of %s do not all report one fabric domain, so the node is "
            "put in none.",
            arrival->name);
    return arrival->domain ? gt_cluster_join_domain(cluster, node, arrival->domain) : GPUTOPO_OK;
}

static gputopo_status merge(struct merger *merger, const struct files *files)
{
    struct arrival *arrivals = GT_NEW(merger->scratch, struct arrival, files->count);
    if (!arrivals)
        return GPUTOPO_NO_MEMORY;
    for (uint32_t i = 0; i < files->count; i++) {
        arrivals[i].path = files->paths[i];
        GT_TRY(read_arrival(merger, files->names ? files->names[i] : NULL, &arrivals[i]));
    }
    qsort(arrivals, files->count, sizeof *arrivals, by_name);
    for (uint32_t i = 0; i < files->count; i++) {
        if (i && *arrivals[i].name && strcmp(arrivals[i - 1].name, arrivals[i].name) == 0)
            return gt_fail(GPUTOPO_BAD_INPUT,
                           "%s and %s are both the node %s; keep one file per node, or name the "
                           "nodes after their files",
                           arrivals[i - 1].path, arrivals[i].path, arrivals[i].name);
        gputopo_status status = add_arrival(merger, &arrivals[i]);
        if (status != GPUTOPO_OK)
            return gt_fail_in(status, "%s", arrivals[i].path);
    }
    return GPUTOPO_OK;
}

static gputopo_status fill(gputopo_cluster *cluster, struct gt_wiring *wiring, const void *source)
{
    const struct files *files = source;
    struct merger merger = {cluster, &wiring->arena};
    if (!files->paths || !files->count)
        return gt_fail(GPUTOPO_INVALID_ARGUMENT, "there is no file to merge");
    if (files->count > GT_MAX_NODES)
        return gt_fail(GPUTOPO_OVER_LIMIT, "more than the limit of %d nodes", GT_MAX_NODES);
    GT_TRY(gt_options_read(&merger.options, files->options));
    merger.options.source_name = NULL;
    gputopo_status status = merge(&merger, files);
    gt_names_release(&merger.types);
    gt_names_release(&merger.uuids);
    return status;
}

gputopo_status gputopo_cluster_merge(const char *const *paths, const char *const *names,
                                     size_t count, const gputopo_options *machine_options,
                                     const gputopo_cluster_options *options, gputopo_cluster **out)
{
    return gt_cluster_open(fill, &(struct files){paths, names, count, machine_options}, options,
                           out);
}
