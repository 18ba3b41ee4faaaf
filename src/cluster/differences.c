/* How nodes differ from the others of their kind. */
#include <stdarg.h>
#include <string.h>

#include "base/number.h"
#include "cluster/cluster.h"

enum {
    MOST_NAMED = 4
};

struct comparison {
    const gputopo_topology *odd;
    const gputopo_topology *usual;
    struct gt_text words;
    uint32_t count;
};

static bool same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static const char *or_unknown(const char *text)
{
    return text ? text : "unknown";
}

static const char *model_of(const struct gt_vertex *device)
{
    return device->resolved.spec ? device->resolved.spec->name : device->device.model;
}

/* One product with one model of accelerator, or with all of them gone. */
static bool is_same_kind(const gputopo_topology *a, const gputopo_topology *b)
{
    if (!same_text(a->machine.name, b->machine.name))
        return false;
    if (a->accelerator_count && b->accelerator_count)
        return same_text(model_of(a->vertices[0]), model_of(b->vertices[0]));
    return same_text(a->machine.cpu_model, b->machine.cpu_model) &&
           a->device_count - a->accelerator_count == b->device_count - b->accelerator_count;
}

static double capacity_of(const struct gt_node_type *type)
{
    double sum = type->injection;
    for (uint32_t i = 0; i < type->machine->edges.count; i++)
        sum += type->machine->edges.items[i].rate;
    return sum;
}

/* Of two equally common types, the weaker is the one to point out. */
static bool is_more_usual(const struct gt_node_type *a, const struct gt_node_type *b)
{
    if (!a->machine->accelerator_count != !b->machine->accelerator_count)
        return a->machine->accelerator_count;
    if (a->node_count != b->node_count)
        return a->node_count > b->node_count;
    if (a->machine->device_count != b->machine->device_count)
        return a->machine->device_count > b->machine->device_count;
    return capacity_of(a) > capacity_of(b);
}

GT_PRINTF(2, 3) static void report(struct comparison *comparison, const char *format, ...)
{
    char words[200];
    va_list arguments;
    if (comparison->count++ >= MOST_NAMED)
        return;
    va_start(arguments, format);
    gt_vformat(words, sizeof words, format, arguments);
    va_end(arguments);
    gt_text_printf(&comparison->words, "%s%s", comparison->count > 1 ? "; " : "", words);
}

static uint32_t count_like(const gputopo_topology *machine, bool is_accelerator)
{
    return is_accelerator ? machine->accelerator_count
                          : machine->device_count - machine->accelerator_count;
}

/* A device's counterpart: by place if the counts agree, since virtual machines make addresses up,
 * and else by address, since the labels after a missing device have moved. */
static const struct gt_vertex *counterpart(const gputopo_topology *from, uint32_t device,
                                           const gputopo_topology *in)
{
    const struct gt_vertex *wanted = from->vertices[device];
    bool is_accelerator = gt_is_accelerator(wanted);
    uint32_t first = is_accelerator ? 0 : in->accelerator_count;
    if (count_like(from, is_accelerator) == count_like(in, is_accelerator))
        return in->vertices[first + device - (is_accelerator ? 0 : from->accelerator_count)];
    for (uint32_t i = first; i < first + count_like(in, is_accelerator); i++)
        if (wanted->address.known
                ? gt_pci_address_equal(wanted->address, in->vertices[i]->address) &&
                      wanted->device.port == in->vertices[i]->device.port
                : same_text(wanted->label, in->vertices[i]->label))
            return in->vertices[i];
    return NULL;
}

static uint32_t fabric_links_of(const gputopo_topology *machine, const struct gt_vertex *device)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < machine->edges.count; i++) {
        const struct gt_edge *edge = &machine->edges.items[i];
        if (edge->kind == GPUTOPO_EDGE_FABRIC &&
            (edge->a == device->index || edge->b == device->index))
            count += edge->count;
    }
    return count;
}

static void compare_pcie(struct comparison *comparison, const struct gt_vertex *odd,
                         const struct gt_vertex *usual)
{
    const char *label = odd->label;
    for (const struct gt_vertex *device = odd; odd->parent && usual->parent;
         odd = odd->parent, usual = usual->parent) {
        const struct gt_edge *ours = &comparison->odd->edges.items[odd->resolved.uplink],
                             *theirs = &comparison->usual->edges.items[usual->resolved.uplink];
        if (ours->kind != GPUTOPO_EDGE_PCIE || theirs->kind != GPUTOPO_EDGE_PCIE)
            return;
        if (ours->rate != theirs->rate) {
            report(comparison, "%s%s has %s, not %s", odd == device ? "" : "a switch above ", label,
                   ours->name, theirs->name);
            return;
        }
        uint32_t acs = odd->link.acs_control, usual_acs = usual->link.acs_control;
        if (acs != usual_acs && acs != GPUTOPO_NONE && usual_acs != GPUTOPO_NONE) {
            report(comparison, "ACS above %s is set to 0x%x, not 0x%x", label, acs, usual_acs);
            return;
        }
    }
}

static void compare_nics(struct comparison *comparison, const struct gt_vertex *odd,
                         const struct gt_vertex *usual)
{
    const char *name = odd->device.name ? odd->device.name : odd->label;
    bool is_down = odd->device.is_up == GPUTOPO_ANSWER_NO;
    if (is_down != (usual->device.is_up == GPUTOPO_ANSWER_NO))
        report(comparison, "%s is %s", name, is_down ? "down" : "up, not down");
    else if (odd->resolved.network != usual->resolved.network)
        report(comparison, "%s is %s, not %s", name, gt_network_names[odd->resolved.network],
               gt_network_names[usual->resolved.network]);
    else if (!is_down && odd->resolved.port_rate != usual->resolved.port_rate)
        report(comparison, "%s runs at %g Gb/s, not %g", name, odd->resolved.port_rate * 8e-9,
               usual->resolved.port_rate * 8e-9);
}

static void compare_devices(struct comparison *comparison, const struct gt_vertex *odd,
                            const struct gt_vertex *usual)
{
    const struct gt_vertex *node = odd->resolved.node, *usual_node = usual->resolved.node;
    uint32_t links = fabric_links_of(comparison->odd, odd),
             usual_links = fabric_links_of(comparison->usual, usual);
    if (!gt_is_accelerator(odd))
        compare_nics(comparison, odd, usual);
    else if (!same_text(model_of(odd), model_of(usual)))
        report(comparison, "%s is %s, not %s", odd->label, or_unknown(model_of(odd)),
               or_unknown(model_of(usual)));
    if (links != usual_links)
        report(comparison, "%s has %u fabric links, not %u", odd->label, links, usual_links);
    compare_pcie(comparison, odd, usual);
    if (odd->device.partitions.count != usual->device.partitions.count)
        report(comparison, "%s has %u partitions, not %u", odd->label, odd->device.partitions.count,
               usual->device.partitions.count);
    if (!same_text(node ? node->label : NULL, usual_node ? usual_node->label : NULL))
        report(comparison, "%s is near %s, not %s", odd->label,
               node ? node->label : "no known node",
               usual_node ? usual_node->label : "no known node");
}

static void report_unmatched(struct comparison *comparison, const gputopo_topology *from,
                             const gputopo_topology *in, const char *state)
{
    for (uint32_t i = 0; i < from->device_count; i++) {
        const struct gt_vertex *device = from->vertices[i];
        const char *bus_id = device->resolved.bus_id;
        if (!counterpart(from, i, in))
            report(comparison, "%s%s%s is %s",
                   device->device.name ? device->device.name : device->label, bus_id ? " at " : "",
                   bus_id ? bus_id : "", state);
    }
}

/* For what no single device shows, such as a card moved to another slot. */
static void compare_pairs(struct comparison *comparison)
{
    const gputopo_topology *odd = comparison->odd, *usual = comparison->usual;
    for (uint32_t a = 0; a < odd->accelerator_count && !comparison->count; a++)
        for (uint32_t b = a + 1; b < odd->device_count && !comparison->count; b++) {
            const struct gt_pair *ours = gt_pair_at(odd, a, b), *theirs = gt_pair_at(usual, a, b);
            const char *label = odd->labels.items[ours->label].text,
                       *usual_label = usual->labels.items[theirs->label].text;
            if (strcmp(label, usual_label) != 0)
                report(comparison, "%s to %s is %s, not %s", odd->vertices[a]->label,
                       odd->vertices[b]->label, label, usual_label);
            else if ((ours->peer_access == GPUTOPO_ANSWER_NO) !=
                     (theirs->peer_access == GPUTOPO_ANSWER_NO))
                report(comparison, "%s and %s differ in peer access", odd->vertices[a]->label,
                       odd->vertices[b]->label);
        }
}

static void compare_machines(struct comparison *comparison)
{
    const gputopo_topology *odd = comparison->odd, *usual = comparison->usual;
    uint32_t cpus = odd->cpus ? gt_cpuset_count(odd->cpus) : 0,
             usual_cpus = usual->cpus ? gt_cpuset_count(usual->cpus) : 0;
    if (odd->accelerator_count != usual->accelerator_count)
        report(comparison, "%u accelerators, not %u", odd->accelerator_count,
               usual->accelerator_count);
    report_unmatched(comparison, usual, odd, "missing");
    report_unmatched(comparison, odd, usual, "extra");
    if (!same_text(odd->machine.cpu_model, usual->machine.cpu_model))
        report(comparison, "the CPU is %s, not %s", or_unknown(odd->machine.cpu_model),
               or_unknown(usual->machine.cpu_model));
    if (cpus != usual_cpus)
        report(comparison, "%u CPUs, not %u", cpus, usual_cpus);
    if (odd->machine.numa_count != usual->machine.numa_count)
        report(comparison, "%u NUMA nodes, not %u", odd->machine.numa_count,
               usual->machine.numa_count);
    for (uint32_t i = 0; i < odd->device_count; i++) {
        const struct gt_vertex *other = counterpart(odd, i, usual);
        if (other)
            compare_devices(comparison, odd->vertices[i], other);
    }
    if (odd->device_count == usual->device_count)
        compare_pairs(comparison);
    if (comparison->count > MOST_NAMED)
        gt_text_printf(&comparison->words, "; and %u more", comparison->count - MOST_NAMED);
}

gputopo_status gt_cluster_compare_types(gputopo_cluster *cluster)
{
    struct gt_node_type *types = cluster->types.items;
    for (uint32_t i = 0; i < cluster->types.count; i++) {
        uint32_t usual = GPUTOPO_NONE;
        for (uint32_t other = 0; other < cluster->types.count; other++)
            if (is_same_kind(types[i].machine, types[other].machine) &&
                (usual == GPUTOPO_NONE || is_more_usual(&types[other], &types[usual])))
                usual = other;
        types[i].usual_type = usual;
        if (usual == i)
            continue;
        struct comparison comparison = {types[i].machine, types[usual].machine};
        compare_machines(&comparison);
        bool has_failed = comparison.words.failed;
        types[i].difference = gt_arena_string(&cluster->arena, comparison.words.data);
        gt_text_release(&comparison.words);
        if (has_failed)
            return gt_no_memory();
        if (types[i].difference)
            gt_cluster_note(cluster, false, "%s %s from the usual %s: %s.",
                            gt_cluster_nodes_of_type(cluster, i),
                            types[i].node_count == 1 ? "differs" : "differ", types[usual].name,
                            types[i].difference);
    }
    return GPUTOPO_OK;
}
