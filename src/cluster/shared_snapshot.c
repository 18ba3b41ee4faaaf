/* What equal machines have in common. */
#include "base/number.h"
#include "cluster/schema.h"
#include "source/snapshot/schema.h"

/* Whether the speed at which a link was seen says nothing of its speed under load. */
static bool is_speed_passing(const struct gt_vertex *vertex, const struct gt_edge *edge)
{
    const struct gt_pcie_link *link = &vertex->link;
    const struct gt_vertex *accelerator = gt_link_idles_with(vertex);
    if (!accelerator || (!link->current.generation && link->seen_rate == 0))
        return false;
    const struct gt_device_row *spec = accelerator->resolved.spec;
    uint32_t own = link->limit.generation ? link->limit.generation : spec ? spec->pcie_gen : 0;
    uint32_t top = own < link->port_limit.generation ? own : link->port_limit.generation;
    return edge->origin == GPUTOPO_ORIGIN_INFERRED ||
           (edge->origin == GPUTOPO_ORIGIN_REPORTED && edge->mode.generation == top);
}

/* False if memory ran out. */
static bool keep_only_width(cJSON *pcie, const struct gt_edge *edge)
{
    char width[16];
    gt_format(width, sizeof width, "x%u", edge->mode.width);
    cJSON_DeleteItemFromObjectCaseSensitive(pcie, "current");
    cJSON_DeleteItemFromObjectCaseSensitive(pcie, "current_gb_per_s");
    return cJSON_AddStringToObject(pcie, "current", width);
}

static bool share_vertex(const gputopo_topology *machine, const struct gt_vertex *vertex,
                         cJSON *item)
{
    const struct gt_edge *edge = &machine->edges.items[vertex->resolved.uplink];
    cJSON *partition;
    cJSON_DeleteItemFromObjectCaseSensitive(item, "uuid");
    cJSON_DeleteItemFromObjectCaseSensitive(item, "fabric_cluster");
    cJSON_DeleteItemFromObjectCaseSensitive(item, "fabric_clique");
    cJSON_ArrayForEach (partition, cJSON_GetObjectItemCaseSensitive(item, "partitions"))
        cJSON_DeleteItemFromObjectCaseSensitive(partition, "uuid");
    return !is_speed_passing(vertex, edge) ||
           keep_only_width(cJSON_GetObjectItemCaseSensitive(item, "pcie"), edge);
}

/* A snapshot lists the vertices of a kind in the machine's order. */
static bool share_list(const gputopo_topology *machine, gputopo_vertex_kind kind, const cJSON *list)
{
    cJSON *item = list ? list->child : NULL;
    for (uint32_t i = 0; item; i++) {
        const struct gt_vertex *vertex = machine->machine.vertices.items[i];
        if (vertex->kind != kind)
            continue;
        if (!share_vertex(machine, vertex, item))
            return false;
        item = item->next;
    }
    return true;
}

gputopo_status gt_shared_snapshot(const gputopo_topology *machine, cJSON **out)
{
    GT_TRY(gt_snapshot_to_json(&machine->machine, out));
    cJSON_DeleteItemFromObjectCaseSensitive(*out, "hostname");
    if (share_list(machine, GPUTOPO_VERTEX_DEVICE,
                   cJSON_GetObjectItemCaseSensitive(*out, "devices")) &&
        share_list(machine, GPUTOPO_VERTEX_PCIE_SWITCH,
                   cJSON_GetObjectItemCaseSensitive(*out, "pcie_switches")))
        return GPUTOPO_OK;
    cJSON_Delete(*out);
    return gt_no_memory();
}
