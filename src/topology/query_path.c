/* The pair queries of gputopo/path.h. */
#include "base/abi.h"
#include "topology/topology.h"

gputopo_status gt_pair_refuse(const gputopo_topology *topology, uint32_t a, uint32_t b)
{
    if (!topology)
        return gt_fail(GPUTOPO_INVALID_ARGUMENT, "the topology is NULL");
    GT_TRY(gt_check_index("device", a, topology->device_count));
    GT_TRY(gt_check_index("device", b, topology->device_count));
    return gt_fail(GPUTOPO_INVALID_ARGUMENT, "the pointer for the result is NULL");
}

gputopo_status gt_pair_unknown(const gputopo_topology *topology, uint32_t a, uint32_t b,
                               const char *what)
{
    return gt_fail(GPUTOPO_UNKNOWN, "the %s between %s and %s is not known", what,
                   topology->vertices[a]->label, topology->vertices[b]->label);
}

static const struct gt_label *label_at(const gputopo_topology *topology, uint32_t a, uint32_t b)
{
    return &topology->labels.items[gt_pair_at(topology, a, b)->label];
}

gputopo_status gputopo_path_type(const gputopo_topology *topology, uint32_t a, uint32_t b,
                                 gputopo_path *out)
{
    if (!gt_pair_is_valid(topology, a, b, out))
        return gt_pair_refuse(topology, a, b);
    *out = gt_pair_at(topology, a, b)->path;
    return *out ? GPUTOPO_OK : gt_pair_unknown(topology, a, b, "path");
}

gputopo_status gputopo_path_label(const gputopo_topology *topology, uint32_t a, uint32_t b,
                                  const char **out)
{
    if (!gt_pair_is_valid(topology, a, b, out))
        return gt_pair_refuse(topology, a, b);
    *out = label_at(topology, a, b)->text;
    return GPUTOPO_OK;
}

gputopo_status gputopo_path_fabric(const gputopo_topology *topology, uint32_t a, uint32_t b,
                                   const char **out)
{
    if (!gt_pair_is_valid(topology, a, b, out))
        return gt_pair_refuse(topology, a, b);
    *out = label_at(topology, a, b)->fabric;
    return GPUTOPO_OK;
}

gputopo_status gputopo_path_origin(const gputopo_topology *topology, uint32_t a, uint32_t b,
                                   gputopo_origin *out)
{
    if (!gt_pair_is_valid(topology, a, b, out))
        return gt_pair_refuse(topology, a, b);
    *out = gt_pair_at(topology, a, b)->origin;
    return GPUTOPO_OK;
}

gputopo_status gputopo_pcie_path_type(const gputopo_topology *topology, uint32_t a, uint32_t b,
                                      gputopo_path *out)
{
    if (!gt_pair_is_valid(topology, a, b, out))
        return gt_pair_refuse(topology, a, b);
    *out = gt_pair_at(topology, a, b)->pcie_path;
    return *out ? GPUTOPO_OK : gt_pair_unknown(topology, a, b, "PCIe path");
}

gputopo_status gputopo_pcie_path_origin(const gputopo_topology *topology, uint32_t a, uint32_t b,
                                        gputopo_origin *out)
{
    if (!gt_pair_is_valid(topology, a, b, out))
        return gt_pair_refuse(topology, a, b);
    *out = gt_pair_at(topology, a, b)->pcie_origin;
    return GPUTOPO_OK;
}

gputopo_status gputopo_link_count(const gputopo_topology *topology, uint32_t a, uint32_t b,
                                  uint32_t *out)
{
    if (!gt_pair_is_valid(topology, a, b, out))
        return gt_pair_refuse(topology, a, b);
    *out = label_at(topology, a, b)->link_count;
    return *out != GPUTOPO_NONE ? GPUTOPO_OK : gt_pair_unknown(topology, a, b, "link count");
}

gputopo_status gputopo_hop_count(const gputopo_topology *topology, uint32_t a, uint32_t b,
                                 uint32_t *out)
{
    if (!gt_pair_is_valid(topology, a, b, out))
        return gt_pair_refuse(topology, a, b);
    *out = gt_pair_at(topology, a, b)->hops;
    if (*out != GT_HOPS_UNKNOWN)
        return GPUTOPO_OK;
    *out = GPUTOPO_NONE;
    return gt_pair_unknown(topology, a, b, "hop count");
}
