#include "collective/outlet.h"

#include "model/model.h"

/* Ports that the same accelerators use. */
struct bundle {
    uint32_t users;
    uint32_t ports;
    double port_rate;           /* nominal, together */
    double slot_rate;           /* nominal, of the NICs' own PCIe links; INFINITY if unknown */
    const struct gt_edge *link; /* of the first user, towards them; NULL if it has no known rate */
    bool is_direct;             /* one user reaches them without a host bridge */
};

static const struct gt_edge *link_out_of(const gputopo_topology *machine, uint32_t device)
{
    const struct gt_resolved *place = &machine->vertices[device]->resolved;
    uint32_t index = place->host_link != GPUTOPO_NONE ? place->host_link : place->uplink;
    return index != GPUTOPO_NONE && machine->edges.items[index].rate > 0
               ? &machine->edges.items[index]
               : NULL;
}

static bool reaches_directly(const struct gt_node_type *type, uint32_t device, uint32_t nic)
{
    const gputopo_topology *machine = type->machine;
    const struct gt_vertex *vertex = machine->vertices[device];
    if (vertex->resolved.host_link != GPUTOPO_NONE)
        return true;
    /* Boards with a fabric switch have PCIe switches too, which a virtual machine may hide. */
    if (type->reach[device].fabric_edge != GPUTOPO_NONE &&
        machine->machine.is_virtual != GPUTOPO_ANSWER_NO)
        return true;
    if (nic == GPUTOPO_NONE)
        return vertex->parent->kind == GPUTOPO_VERTEX_PCIE_SWITCH;
    gputopo_path path = gt_pair_at(machine, device, nic)->pcie_path;
    gputopo_origin origin;
    return (path == GPUTOPO_PATH_PIX || path == GPUTOPO_PATH_PXB) &&
           gt_peer_access(machine, device, nic, &origin) != GPUTOPO_ANSWER_NO;
}

/* The bundle of devices[first]; it has no users if an earlier device has the same ports. */
static struct bundle bundle_of(const struct gt_node_type *type, const uint32_t *devices,
                               uint32_t count, uint32_t first)
{
    const struct gt_reach *reach = &type->reach[devices[first]];
    struct bundle bundle = {.ports = reach->port_count,
                            .link = link_out_of(type->machine, devices[first])};
    for (uint32_t i = 0; i < count && bundle.ports; i++) {
        const struct gt_reach *other = &type->reach[devices[i]];
        if (!other->port_count || other->first_port != reach->first_port)
            continue;
        if (i < first)
            return bundle;
        bundle.users++;
        bundle.is_direct |=
            reaches_directly(type, devices[i], type->ports.items[reach->first_port].device);
    }
    uint32_t slot_owner = GPUTOPO_NONE;
    for (uint32_t i = 0; i < bundle.ports; i++) {
        const struct gt_port *port = &type->ports.items[reach->first_port + i];
        bool has_slot = !type->ports_are_stated && port->device != GPUTOPO_NONE;
        const struct gt_edge *slot = has_slot ? link_out_of(type->machine, port->device) : NULL;
        bundle.port_rate += port->rate;
        if (!slot || slot->shared_with != slot_owner)
            bundle.slot_rate += slot ? slot->rate : INFINITY;
        slot_owner = slot ? slot->shared_with : GPUTOPO_NONE;
    }
    return bundle;
}

/* What `senders` of the bundle's accelerators can hand to its NICs. */
static struct gt_pace host_pace(const struct bundle *bundle, uint32_t senders,
                                const struct gt_collective_network_row *row)
{
    const struct gt_edge *link = bundle->link;
    struct gt_pace pace = GT_UNLIMITED;
    if (link) {
        double share =
            bundle->is_direct && link->link ? link->link->efficiency : GT_FACTORS.host_share;
        double own = link->rate * fmin(senders, bundle->ports);
        pace = (struct gt_pace){share * fmin(own, bundle->slot_rate), GPUTOPO_BOUND_HOST,
                                !bundle->is_direct        ? "the host bridge on the way to the NIC"
                                : bundle->slot_rate < own ? "the NIC's PCIe link"
                                                          : link->name};
    }
    if (row->stack_gb_per_s > 0)
        pace = gt_pace_slower(pace, (struct gt_pace){row->stack_gb_per_s * 1e9 * bundle->ports,
                                                     GPUTOPO_BOUND_HOST, "the CPU's TCP stack"});
    return pace;
}

struct gt_outlet gt_outlet_survey(const struct gt_node_type *type, const uint32_t *devices,
                                  uint32_t count)
{
    const struct gt_collective_network_row *row = gt_collective_network_class(type->network);
    struct gt_pace single_host = GT_UNLIMITED, slowest_host = GT_UNLIMITED;
    double nominal = 0, single_wire = INFINITY, host = 0, host_exchange = 0;
    uint32_t ports = 0;
    bool passes_cpu = row->stack_gb_per_s > 0;
    for (uint32_t i = 0; i < count; i++) {
        struct bundle bundle = bundle_of(type, devices, count, i);
        if (!bundle.users || bundle.port_rate <= 0)
            continue;
        struct gt_pace pace = host_pace(&bundle, bundle.users, row);
        ports += bundle.ports;
        passes_cpu |= !bundle.is_direct;
        nominal += bundle.port_rate;
        host += pace.rate;
        host_exchange += pace.rate * (bundle.is_direct ? 1 : GT_FACTORS.host_exchange_share);
        slowest_host = gt_pace_slower(slowest_host, pace);
        single_host = gt_pace_slower(single_host, host_pace(&bundle, 1, row));
        single_wire = fmin(single_wire, bundle.port_rate);
    }
    struct gt_outlet out = {
        .row = row, .network = type->network, .ports = ports, .passes_cpu = passes_cpu};
    if (!ports)
        return out;
    out.wire = (struct gt_pace){nominal * row->efficiency, GPUTOPO_BOUND_NIC, NULL};
    out.host = (struct gt_pace){host, GPUTOPO_BOUND_HOST, slowest_host.name};
    struct gt_pace to_peers = gt_pace_times(out.wire, row->exchange_share);
    out.exchange = gt_pace_slower(
        to_peers, (struct gt_pace){host_exchange, GPUTOPO_BOUND_HOST, slowest_host.name});
    out.single = gt_pace_slower(gt_pace_times(to_peers, single_wire / nominal), single_host);
    return out;
}
