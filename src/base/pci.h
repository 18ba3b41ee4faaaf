/* PCI addresses and PCIe link modes. */
#ifndef GT_BASE_PCI_H
#define GT_BASE_PCI_H

#include <stdbool.h>
#include <stdint.h>

/* Zero is "unknown". */
struct gt_pci_address {
    uint32_t domain;
    uint8_t bus;
    uint8_t device;
    uint8_t function;
    bool known;
};

enum {
    GT_PCI_ADDRESS_SIZE = 20
};

/* Reads "[DOMAIN:]BUS:DEVICE.FUNCTION" in either case; scanning moves *cursor past it. */
bool gt_pci_address_scan(const char **cursor, struct gt_pci_address *out);
bool gt_pci_address_parse(const char *text, struct gt_pci_address *out);

/* Writes it as sysfs does, and returns `out`. */
const char *gt_pci_address_format(struct gt_pci_address address, char out[GT_PCI_ADDRESS_SIZE]);

/* Unknown addresses sort last, and equal nothing. */
int gt_pci_address_compare(struct gt_pci_address a, struct gt_pci_address b);
bool gt_pci_address_equal(struct gt_pci_address a, struct gt_pci_address b);

/* Either may be 0 for "unknown". */
struct gt_pcie_mode {
    uint32_t generation;
    uint32_t width;
};

/* The generation of a speed such as "16.0 GT/s PCIe" or "8GT/s", or 0. */
uint32_t gt_pcie_generation_of(const char *speed);

/* GT/s of a generation, or 0. */
double gt_pcie_transfer_rate(uint32_t generation);

#endif
