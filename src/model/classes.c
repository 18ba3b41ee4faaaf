/* Sorts a machine's parts into the classes of data/copies.json, and gives each its capacity. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "model/tables.h"

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    for (; name && prefixes && *prefixes; prefixes++)
        if (gt_starts_with(name, *prefixes))
            return true;
    return false;
}

static bool is_listed(const char *name, const char *const *names)
{
    for (; name && names && *names; names++)
        if (strcmp(name, *names) == 0)
            return true;
    return false;
}

static const struct gt_engine_row *engine_of(const struct gt_device_row *spec)
{
    const struct gt_engine_row *row = gt_engine_rows, *last = row + gt_engine_row_count - 1;
    while (spec && row != last && !starts_with_any(spec->name, row->models) &&
           !is_listed(spec->architecture, row->architectures))
        row++;
    return spec ? row : last;
}

static const struct gt_wire_row *wire_of(const struct gt_link_row *link)
{
    const struct gt_wire_row *row = gt_wire_rows, *last = row + gt_wire_row_count - 1;
    while (link && row != last && !is_listed(link->name, row->links))
        row++;
    return link ? row : last;
}

/* The PCIe generation dates a CPU that is not known. */
static struct gt_host_row host_of(const gputopo_topology *topology)
{
    uint32_t generation = 0;
    for (uint32_t i = 0; i < topology->accelerator_count; i++) {
        const struct gt_edge *edge = &topology->edges.items[topology->vertices[i]->resolved.uplink];
        generation = edge->mode.generation > generation ? edge->mode.generation : generation;
    }
    const struct gt_host_row *row = gt_host_rows, *last = row + gt_host_row_count - 1;
    while (row != last && !is_listed(topology->cpu ? topology->cpu->name : NULL, row->cpus) &&
           !(row->up_to_pcie_gen && generation <= row->up_to_pcie_gen))
        row++;
    struct gt_host_row host = *row;
    host.peer_share = GT_FIGURE(host, row, peer_share);
    host.socket_peer_share = GT_FIGURE(host, row, socket_peer_share);
    host.staged_duplex = GT_FIGURE(host, row, staged_duplex);
    host.host_memory_efficiency = GT_FIGURE(host, row, host_memory_efficiency);
    return host;
}

static uint32_t home_of(const gputopo_topology *topology, const struct gt_vertex *vertex)
{
    uint32_t link = vertex->resolved.host_link;
    return link != GPUTOPO_NONE ? topology->edges.items[link].b : gt_vertex_root(vertex)->index;
}

static uint32_t socket_of(const gputopo_topology *topology, uint32_t node)
{
    uint32_t first = topology->device_count, count = topology->machine.numa_count;
    for (uint32_t other = first; other < node; other++) {
        uint32_t edge = topology->numa_edges[(node - first) * count + other - first];
        if (edge != GPUTOPO_NONE && topology->edges.items[edge].kind == GPUTOPO_EDGE_NUMA &&
            !topology->vertices[other]->numa.is_unplaced)
            return other;
    }
    return node;
}

static uint32_t family_of(const gputopo_topology *topology, const struct gt_device_row *spec)
{
    for (uint32_t i = 0; spec && spec->architecture; i++) {
        const struct gt_device_row *other = topology->vertices[i]->resolved.spec;
        if (other && other->architecture && strcmp(other->architecture, spec->architecture) == 0)
            return i;
    }
    return GPUTOPO_NONE;
}

/* The NUMA nodes of a package divide its memory channels. */
static double node_memory(const gputopo_topology *topology, const struct gt_vertex *node)
{
    if (!topology->cpu || !(topology->cpu->memory_gb_per_s > 0) || node->numa.is_memory_only)
        return INFINITY;
    /* No CPU divides them further; more nodes than that are caches in front of one memory. */
    enum {
        MOST_PARTS = 4
    };
    uint32_t parts = 0;
    for (uint32_t i = 0; i < topology->machine.numa_count && parts < MOST_PARTS; i++) {
        const struct gt_vertex *other = topology->vertices[topology->device_count + i];
        parts +=
            other == node || (other->numa.package == node->numa.package &&
                              node->numa.package != GPUTOPO_NONE && !other->numa.is_memory_only);
    }
    return topology->cpu->memory_gb_per_s * 1e9 * topology->model->host.host_memory_efficiency /
           parts;
}

static gputopo_answer pcie_peers_of(const struct gt_vertex *device)
{
    const struct gt_device_row *spec = device->resolved.spec;
    if (!gt_is_accelerator(device))
        return device->resolved.network == GPUTOPO_NETWORK_ETHERNET ? GPUTOPO_ANSWER_NO
               : device->resolved.network                           ? GPUTOPO_ANSWER_YES
                                                                    : GPUTOPO_ANSWER_UNKNOWN;
    if (!spec || !spec->pcie_peer_access)
        return GPUTOPO_ANSWER_UNKNOWN;
    return strcmp(spec->pcie_peer_access, "no") == 0 ? GPUTOPO_ANSWER_NO : GPUTOPO_ANSWER_YES;
}

/* Staging has no rate of its own: each copy's weight says how much of it the copy takes. */
static const double STAGING_UNIT = 1e10;

static void classify_end(const gputopo_topology *topology, struct gt_model *model, uint32_t index)
{
    const struct gt_vertex *vertex = topology->vertices[index];
    const struct gt_device_row *spec = vertex->resolved.spec;
    struct gt_end *end = &model->ends[index];
    double *capacity = &model->capacity[gt_end_resource(topology, index, false)];
    end->engine = engine_of(spec);
    end->home = home_of(topology, vertex);
    end->socket = socket_of(topology, end->home);
    end->family = family_of(topology, spec);
    end->own_memory = capacity[0] = capacity[1] = INFINITY;
    if (index >= topology->device_count) {
        end->own_memory = node_memory(topology, vertex);
        /* Copies that end at "some node" may each have another. */
        capacity[0] = vertex->numa.is_unplaced ? INFINITY : end->own_memory;
        return;
    }
    end->pcie_peers = pcie_peers_of(vertex);
    end->is_isolated = vertex->device.partitions.count && end->engine->partitions_lack_peers;
    model->capacity[gt_staging_resource(topology, index)] = STAGING_UNIT;
    if (spec && spec->memory_gb_per_s > 0)
        end->own_memory = capacity[0] =
            spec->memory_gb_per_s * 1e9 * GT_FIGURE(engine, end->engine, memory_efficiency);
    else if (!gt_is_accelerator(vertex) && vertex->resolved.port_rate > 0)
        capacity[0] = capacity[1] = vertex->resolved.port_rate * gt_common_rows->port_efficiency;
}

/* A CPU has one chip-to-chip link, whose lanes its accelerators divide. */
static uint32_t host_link_parts(const gputopo_topology *topology, const struct gt_model *model,
                                uint32_t device)
{
    const struct gt_end *end = &model->ends[device];
    uint32_t parts = 0;
    for (uint32_t i = 0; i < topology->accelerator_count && parts < end->engine->per_cpu; i++)
        parts += model->ends[i].home == end->home &&
                 topology->vertices[i]->resolved.host_link != GPUTOPO_NONE;
    return parts ? parts : 1;
}

static void classify_edge(const gputopo_topology *topology, struct gt_model *model, size_t index)
{
    const struct gt_edge *edge = &topology->edges.items[index];
    bool is_like_last = index && edge[-1].link == edge->link;
    model->wires[index] = is_like_last ? model->wires[index - 1] : wire_of(edge->link);
    double efficiency = edge->link && edge->link->efficiency > 0 ? edge->link->efficiency
                                                                 : gt_common_rows->link_efficiency;
    double capacity = edge->rate > 0 ? edge->rate * efficiency : INFINITY;
    if (topology->vertices[edge->a]->resolved.host_link == index &&
        edge->origin != GPUTOPO_ORIGIN_REPORTED)
        capacity /= host_link_parts(topology, model, edge->a);
    model->capacity[2 * index] = model->capacity[2 * index + 1] = capacity;
}

/* Where the source does not place the accelerators, more than two suggest a server. */
static bool has_one_socket(const gputopo_topology *topology, const struct gt_model *model)
{
    if (topology->cpu && topology->cpu->single_socket)
        return true;
    for (uint32_t i = 1; i < topology->accelerator_count; i++)
        if (model->ends[i].socket != model->ends[0].socket ||
            (i > 1 && gt_pair_at(topology, 0, i)->pcie_path == GPUTOPO_PATH_PCIE))
            return false;
    return true;
}

gputopo_status gt_model_classify(gputopo_topology *topology, struct gt_model *model)
{
    struct gt_arena *arena = &topology->machine.arena;
    uint32_t end_count = topology->device_count + topology->machine.numa_count;
    model->capacity = GT_NEW(arena, double, gt_resource_count(topology));
    model->wires = GT_NEW(arena, const struct gt_wire_row *, topology->edges.count);
    model->ends = GT_NEW(arena, struct gt_end, end_count);
    if (arena->failed)
        return GPUTOPO_NO_MEMORY;
    model->host = host_of(topology);
    for (uint32_t i = 0; i < end_count; i++)
        classify_end(topology, model, i);
    for (uint32_t i = 0; i < topology->edges.count; i++)
        classify_edge(topology, model, i);
    model->is_one_socket = has_one_socket(topology, model);
    return GPUTOPO_OK;
}
