/* What only libpci gives us: configuration space, hex dumps and the names in pci.ids. */
#ifndef GT_PCI_LIBPCI_H
#define GT_PCI_LIBPCI_H

#include "source/pci/function.h"

/* Sets the role and ACS state of the bridges whose configuration space is readable. `directory` is
 * sysfs's bus/pci. A failure leaves them unknown. */
void gt_libpci_read_bridges(struct gt_pci_list *list, const char *directory);

/* Names the accelerators that the catalog lacks. */
void gt_libpci_name_devices(struct gt_machine *machine);

/* Lists the functions in the text of `lspci -x`, `-xxx` or `-xxxx`, without locality. A build
 * without libpci gives GPUTOPO_UNSUPPORTED. */
gputopo_status gt_libpci_read_dump(struct gt_pci_list *list, const char *text);

#endif
