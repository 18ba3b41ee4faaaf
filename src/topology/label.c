/* Path types as words. */
#include <string.h>

#include "base/abi.h"
#include "base/number.h"
#include "topology/topology.h"

static const char *const path_names[] = {"NA",   "X",   "FABRIC", "PIX", "PXB", "PHB",
                                         "NODE", "SYS", "PCIE",   "NET", NULL};

const char *gputopo_path_name(gputopo_path path)
{
    return gt_enum_name(path_names, path);
}

static int32_t distance_of(gputopo_path path)
{
    static const gputopo_path nearest_first[] = {
        GPUTOPO_PATH_SELF, GPUTOPO_PATH_FABRIC, GPUTOPO_PATH_PIX,
        GPUTOPO_PATH_PXB,  GPUTOPO_PATH_PHB,    GPUTOPO_PATH_NODE,
        GPUTOPO_PATH_PCIE, GPUTOPO_PATH_SYS,    GPUTOPO_PATH_NET,
    };
    int32_t distance = 0;
    while (distance < (int32_t)GT_COUNT(nearest_first) && nearest_first[distance] != path)
        distance++;
    return distance;
}

int32_t gputopo_path_compare(gputopo_path a, gputopo_path b)
{
    return distance_of(a) - distance_of(b);
}

struct gt_label gt_label_parse(const char *text)
{
    for (gputopo_path path = 0; path_names[path]; path++)
        if (path != GPUTOPO_PATH_FABRIC && strcmp(text, path_names[path]) == 0)
            return (struct gt_label){path_names[path], NULL, path, path ? 0 : GPUTOPO_NONE};
    for (uint32_t i = 0; i < gt_path_label_row_count; i++) {
        const struct gt_path_label_row *row = &gt_path_label_rows[i];
        if (strcmp(text, row->label) == 0)
            return (struct gt_label){row->label, NULL, gt_name_index(path_names, row->path), 0};
    }
    struct gt_label label = {text, text, GPUTOPO_PATH_FABRIC, GPUTOPO_NONE};
    for (const struct gt_fabric_row *row = gt_fabric_rows;
         row < gt_fabric_rows + gt_fabric_row_count; row++) {
        const char *rest = gt_starts_with(text, row->label) ? text + strlen(row->label) : NULL;
        uint32_t count;
        if (rest && gt_parse_decimal(rest, &count) && count && count <= GT_MAX_BONDED_LINKS)
            label.link_count = count;
        else if (!(rest && !*rest) &&
                 !(row->switched_label && strcmp(text, row->switched_label) == 0))
            continue;
        label.fabric = row->name;
        break;
    }
    return label;
}
