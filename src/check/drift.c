/* What a machine has lost against a known good one. UUIDs are ignored, so that one reference
 * serves every machine of a kind. */
#include <string.h>

#include "check/check.h"

#define RENEW "If the change is intended, make a new reference with `gputopo export`."

static const struct gt_finding_kind gone = {
    "drift-device-missing", "Look for the device in dmesg and lspci, then power-cycle. " RENEW};
static const struct gt_finding_kind added = {"drift-device-new", RENEW};
static const struct gt_finding_kind changed = {"drift-device-changed", RENEW};
static const struct gt_finding_kind pcie = {"drift-pcie-link",
                                            "Reseat the card, riser or cable and reboot. " RENEW};
static const struct gt_finding_kind fabric = {
    "drift-fabric-link", "Look at the links' state, then reset the accelerators. " RENEW};
static const struct gt_finding_kind port = {"drift-nic-port",
                                            "Check the cable and the switch port. " RENEW};
static const struct gt_finding_kind unchecked = {
    "not-checked-drift", "Make the reference in the same way as the source that is checked."};

struct drift {
    struct gt_check *check;
    const gputopo_topology *reference;
    bool is_renumbered;
    bool *is_matched;  /* by device */
    bool *is_compared; /* by edge */
    bool *has_gap;     /* by device: the reference has a fact that the machine's source lacks */
};

/* Some clouds give every guest addresses of its own. */
static bool is_renumbered(const gputopo_topology *topology, const gputopo_topology *reference)
{
    for (uint32_t i = 0; i < reference->accelerator_count; i++)
        if (gt_machine_find_device(&topology->machine, reference->vertices[i]->address))
            return false;
    return reference->accelerator_count > 0;
}

static bool is_same_device(const struct drift *drift, const struct gt_vertex *old,
                           const struct gt_vertex *now)
{
    const struct gt_device *a = &old->device, *b = &now->device;
    if (gt_is_accelerator(old) != gt_is_accelerator(now) ||
        (a->port && b->port && a->port != b->port))
        return false;
    if (old->address.known && now->address.known && !drift->is_renumbered)
        return gt_pci_address_equal(old->address, now->address);
    if (!gt_is_accelerator(old) && a->name && b->name)
        return strcmp(a->name, b->name) == 0;
    return strcmp(old->label, now->label) == 0;
}

static const struct gt_vertex *counterpart(struct drift *drift, const struct gt_vertex *old)
{
    const gputopo_topology *topology = drift->check->topology;
    for (uint32_t i = 0; i < topology->device_count; i++)
        if (!drift->is_matched[i] && is_same_device(drift, old, topology->vertices[i])) {
            drift->is_matched[i] = true;
            return topology->vertices[i];
        }
    return NULL;
}

static void compare_pcie(struct drift *drift, const struct gt_vertex *old,
                         const struct gt_vertex *device)
{
    struct gt_check *check = drift->check;
    for (const struct gt_vertex *at = device;; at = at->parent, old = old->parent) {
        const struct gt_edge *was = gt_uplink_of(drift->reference, old),
                             *is = gt_uplink_of(check->topology, at);
        if (!was || !is)
            return;
        /* An idle accelerator's speed is inferred, but its width is still observed. */
        bool is_narrower =
            gt_is_accelerator(at) && at->link.current.width && old->link.current.width &&
            at->link.current.width < old->link.current.width && is->mode.width < was->mode.width;
        bool are_observed =
            was->origin == GPUTOPO_ORIGIN_REPORTED && is->origin == GPUTOPO_ORIGIN_REPORTED;
        if (was->origin == GPUTOPO_ORIGIN_REPORTED && !are_observed)
            drift->has_gap[device->index] = true;
        if (is->rate >= was->rate || drift->is_compared[is->shared_with] ||
            !(are_observed || is_narrower))
            continue;
        drift->is_compared[is->shared_with] = true;
        gt_check_mark(check, at);
        gt_check_report(
            check, &pcie, GPUTOPO_SEVERITY_FAULT,
            (struct gt_cost){gt_payload_rate(is, is->rate), gt_payload_rate(was, was->rate)},
            "The link above %s is %s, %.2f GB/s; in the reference it is %s, %.2f GB/s.",
            gt_check_name(check, at), is->name, is->rate / 1e9, was->name, was->rate / 1e9);
    }
}

static void compare_fabric(struct drift *drift, const struct gt_vertex *old,
                           const struct gt_vertex *device)
{
    struct gt_check *check = drift->check;
    struct gt_fabric_total was = gt_fabric_total_of(drift->reference, old),
                           is = gt_fabric_total_of(check->topology, device);
    if (!was.edge || is.count >= was.count)
        return;
    if (!is.is_known || !was.is_known || device->device.partitions.count) {
        drift->has_gap[device->index] = true;
        return;
    }
    double one = gt_payload_rate(was.edge, was.edge->rate / was.edge->count);
    check->marked[device->index] = true;
    gt_check_report(check, &fabric, GPUTOPO_SEVERITY_FAULT,
                    (struct gt_cost){one * is.count, one * was.count},
                    "%s has %u %.40s links; in the reference it has %u.",
                    gt_check_name(check, device), is.count, was.edge->fabric, was.count);
}

static void compare_port(struct drift *drift, const struct gt_vertex *old,
                         const struct gt_vertex *nic)
{
    struct gt_check *check = drift->check;
    double was = old->device.port_rate, is = nic->device.port_rate;
    bool is_down =
        old->device.is_up == GPUTOPO_ANSWER_YES && nic->device.is_up == GPUTOPO_ANSWER_NO;
    if (old->device.is_up && !nic->device.is_up)
        drift->has_gap[nic->index] = true;
    if (old->device.is_up == GPUTOPO_ANSWER_NO || !(is_down || (is > 0 && is < was)))
        return;
    check->marked[nic->index] = true;
    gt_check_report(check, &port, GPUTOPO_SEVERITY_FAULT, (struct gt_cost){is_down ? 0 : is, was},
                    "%s %s.", gt_check_name(check, nic),
                    is_down ? "is down; in the reference it is up"
                            : gt_check_words(check, "runs at %g Gb/s; in the reference at %g",
                                             is * 8 / 1e9, was * 8 / 1e9));
}

static void compare_identity(struct gt_check *check, const struct gt_vertex *old,
                             const struct gt_vertex *device)
{
    const struct gt_resolved *was = &old->resolved, *is = &device->resolved;
    const char *change = NULL;
    if (was->spec && is->spec && strcmp(was->spec->name, is->spec->name) != 0)
        change = gt_check_words(check, "is a %.60s; in the reference a %.60s", is->spec->name,
                                was->spec->name);
    else if (was->node_origin && is->node_origin && was->node->numa.id != is->node->numa.id)
        change = gt_check_words(check, "is near NUMA node %u; in the reference near %u",
                                is->node->numa.id, was->node->numa.id);
    if (!change)
        return;
    check->marked[device->index] = true;
    gt_check_report(check, &changed, GPUTOPO_SEVERITY_WARNING, GT_NO_COST, "%s %s.",
                    gt_check_name(check, device), change);
}

/* Printouts and NCCL's files list only RDMA ports, or none; lspci shows a card's ports as one. */
static bool could_show(const gputopo_topology *topology, const struct gt_vertex *old)
{
    const char *source = topology->machine.source;
    if (gt_is_accelerator(old))
        return true;
    for (uint32_t i = topology->accelerator_count; i < topology->device_count; i++) {
        const struct gt_vertex *nic = topology->vertices[i];
        if (gt_pci_address_equal(nic->address, old->address) && !nic->device.port)
            return false;
    }
    bool lists_all = strcmp(source, "printout") != 0 && strcmp(source, "NCCL XML") != 0 &&
                     topology->vertices[0]->address.known;
    bool may_be_rdma = gt_is_rdma_nic(old) || (!old->resolved.network && !old->link.port.known);
    return lists_all || topology->machine.is_live ||
           (may_be_rdma && topology->device_count > topology->accelerator_count);
}

static void compare_device(struct drift *drift, const struct gt_vertex *old, uint32_t *unseen)
{
    struct gt_check *check = drift->check;
    const struct gt_vertex *device = counterpart(drift, old);
    if (device) {
        compare_identity(check, old, device);
        compare_pcie(drift, old, device);
        (gt_is_accelerator(device) ? compare_fabric : compare_port)(drift, old, device);
    } else if (could_show(check->topology, old)) {
        gt_check_report(check, &gone, GPUTOPO_SEVERITY_FAULT, GT_NO_COST,
                        "The reference's %s is gone.", gt_check_name(check, old));
    } else {
        ++*unseen;
    }
}

void gt_check_drift(struct gt_check *check, const gputopo_topology *reference)
{
    const gputopo_topology *topology = check->topology;
    uint32_t count = topology->device_count, unseen = 0;
    struct drift drift = {check,
                          reference,
                          is_renumbered(topology, reference),
                          GT_NEW(&check->scratch, bool, count + 1),
                          GT_NEW(&check->scratch, bool, topology->edges.count + 1),
                          GT_NEW(&check->scratch, bool, count + 1)};
    if (check->scratch.failed)
        return;
    for (uint32_t i = 0; i < reference->device_count; i++)
        compare_device(&drift, reference->vertices[i], &unseen);

    for (uint32_t i = 0; i < count; i++)
        check->marked[i] = !drift.is_matched[i];
    if (gt_check_marked_count(check))
        gt_check_report(check, &added, GPUTOPO_SEVERITY_NOTE, GT_NO_COST, "The reference lacks %s.",
                        gt_check_marked_words(check));
    memcpy(check->marked, drift.has_gap, count * sizeof *check->marked);
    if (gt_check_marked_count(check))
        gt_check_report(check, &unchecked, GPUTOPO_SEVERITY_NOTE, GT_NO_COST,
                        "Some links or ports of %s were not compared: the source says less of "
                        "them than the reference.",
                        gt_check_marked_words(check));
    if (unseen)
        gt_check_report(check, &unchecked, GPUTOPO_SEVERITY_NOTE, GT_NO_COST,
                        "%u of the reference's NICs were not compared: the source lists no such "
                        "ports.",
                        unseen);
}
