#include "collective/constants.h"

#include "base/text.h"

static bool is_listed(const char *const *names, const char *name)
{
    for (; name && names && *names; names++)
        if (gt_equal_nocase(*names, name))
            return true;
    return false;
}

static const struct gt_collective_link_row *class_that_lists(const char *name)
{
    for (uint32_t i = 0; i < gt_collective_link_row_count; i++)
        if (is_listed(gt_collective_link_rows[i].links, name))
            return &gt_collective_link_rows[i];
    return NULL;
}

const struct gt_collective_link_row *gt_collective_link_class(const struct gt_link_row *link,
                                                              bool *is_measured)
{
    const struct gt_collective_link_row *row = link ? class_that_lists(link->name) : NULL;
    if (link && !row)
        row = class_that_lists(link->family);
    *is_measured = row && is_listed(row->measured, link->name);
    return row ? row : &gt_collective_link_rows[gt_collective_link_row_count - 1];
}

const struct gt_collective_link_row *gt_collective_pcie_class(void)
{
    return class_that_lists("PCIe");
}

const struct gt_collective_network_row *gt_collective_network_class(gputopo_network network)
{
    uint32_t i = 0;
    while (i + 1 < gt_collective_network_row_count &&
           !gt_equal_nocase(gt_collective_network_rows[i].name, gputopo_network_name(network)))
        i++;
    return &gt_collective_network_rows[i];
}
