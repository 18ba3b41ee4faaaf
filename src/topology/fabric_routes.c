/* Routes over fabrics: the fewest hops, and of those the widest. */
#include <math.h>
#include <string.h>

#include "topology/freeze.h"

struct search {
    const gputopo_topology *topology;
    uint32_t *first; /* per vertex, where its edges start in `adjacent` */
    uint32_t *adjacent;
    uint32_t *queue;
    uint32_t *hops;
    double *width;
    bool has_tiles;
};

static bool joins_devices(const gputopo_topology *topology, const struct gt_edge *edge)
{
    return edge->kind == GPUTOPO_EDGE_FABRIC &&
           topology->vertices[edge->b]->kind != GPUTOPO_VERTEX_NUMA_NODE;
}

static void list_edges(struct search *search)
{
    const gputopo_topology *topology = search->topology;
    const struct gt_edge *edges = topology->edges.items;
    for (uint32_t i = 0; i < topology->edges.count; i++) {
        search->first[edges[i].a] += joins_devices(topology, &edges[i]);
        search->first[edges[i].b] += joins_devices(topology, &edges[i]);
        search->has_tiles = search->has_tiles || edges[i].joins_tiles;
    }
    for (uint32_t i = 0; i < topology->vertex_count; i++)
        search->first[i + 1] += search->first[i];
    for (uint32_t i = topology->edges.count; i-- > 0;)
        if (joins_devices(topology, &edges[i])) {
            search->adjacent[--search->first[edges[i].a]] = i;
            search->adjacent[--search->first[edges[i].b]] = i;
        }
}

/* Whether traffic that came to a vertex over one edge may leave it over another. */
static bool passes_on(const struct gt_edge *arrival, const struct gt_edge *edge, bool at_device)
{
    if (arrival->fabric != edge->fabric && strcmp(arrival->fabric, edge->fabric) != 0)
        return arrival->joins_tiles || edge->joins_tiles;
    return !at_device || (arrival->link && arrival->link->forwards);
}

static void search_from(struct search *search, uint32_t source, uint32_t *last_edge)
{
    const gputopo_topology *topology = search->topology;
    uint32_t queued = 1;
    search->queue[0] = source;
    search->hops[source] = 0;
    search->width[source] = INFINITY;
    for (uint32_t head = 0; head < queued; head++) {
        uint32_t here = search->queue[head];
        const struct gt_edge *arrival = head ? &topology->edges.items[last_edge[here]] : NULL;
        bool at_device = here < topology->device_count;
        bool forwards = !arrival || !at_device || search->has_tiles ||
                        (arrival->link && arrival->link->forwards);
        for (uint32_t at = search->first[here]; forwards && at < search->first[here + 1]; at++) {
            const struct gt_edge *edge = &topology->edges.items[search->adjacent[at]];
            uint32_t there = edge->a == here ? edge->b : edge->a, hops = search->hops[here] + 1;
            double width = edge->rate < search->width[here] ? edge->rate : search->width[here];
            bool is_new = last_edge[there] == GPUTOPO_NONE;
            if (there == source || hops > GT_MAX_ROUTE ||
                (!is_new && (hops > search->hops[there] || width <= search->width[there])) ||
                (arrival && !passes_on(arrival, edge, at_device)))
                continue;
            if (is_new)
                search->queue[queued++] = there;
            last_edge[there] = search->adjacent[at];
            search->hops[there] = hops;
            search->width[there] = width;
        }
    }
}

gputopo_status gt_freeze_fabric_routes(gputopo_topology *topology)
{
    if (!topology->machine.links.count)
        return GPUTOPO_OK;
    size_t vertices = topology->vertex_count, cells = topology->accelerator_count * vertices;
    struct gt_arena scratch = {0};
    struct search search = {
        .topology = topology,
        .first = GT_NEW(&scratch, uint32_t, vertices + 1),
        .adjacent = GT_NEW(&scratch, uint32_t, 2 * topology->machine.links.count),
        .queue = GT_NEW(&scratch, uint32_t, vertices),
        .hops = GT_NEW(&scratch, uint32_t, vertices),
        .width = GT_NEW(&scratch, double, vertices),
    };
    uint32_t *table = scratch.failed ? NULL : GT_NEW(&topology->machine.arena, uint32_t, cells);
    if (table) {
        topology->fabric_edges = memset(table, 0xff, cells * sizeof *table);
        list_edges(&search);
        for (uint32_t source = 0; source < topology->accelerator_count; source++)
            search_from(&search, source, table + source * vertices);
    }
    gt_arena_release(&scratch);
    return table ? GPUTOPO_OK : GPUTOPO_NO_MEMORY;
}
