/* Stands in for libpci.c in a build without libpci. */
#include "source/pci/libpci.h"

void gt_libpci_read_bridges(struct gt_pci_list *list, const char *directory)
{
    (void)list;
    (void)directory;
}

void gt_libpci_name_devices(struct gt_machine *machine)
{
    (void)machine;
}

gputopo_status gt_libpci_read_dump(struct gt_pci_list *list, const char *text)
{
    (void)list;
    (void)text;
    return gt_fail(
        GPUTOPO_UNSUPPORTED,
        "this build has no libpci, which hex dumps need; give the output of `lspci -vvv` instead");
}
