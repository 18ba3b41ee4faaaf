#include "base/pci.h"

#include "base/limits.h"
#include "base/number.h"

static const double transfer_rates[GT_MAX_PCIE_GENERATION + 1] = {0, 2.5, 5, 8, 16, 32, 64, 128};

bool gt_pci_address_scan(const char **cursor, struct gt_pci_address *out)
{
    const char *at = *cursor;
    uint32_t domain = 0, bus, device, function;
    if (!gt_scan_hex(&at, &bus) || *at++ != ':' || !gt_scan_hex(&at, &device))
        return false;
    if (*at == ':') {
        at++;
        domain = bus;
        bus = device;
        if (!gt_scan_hex(&at, &device))
            return false;
    }
    if (*at++ != '.' || !gt_scan_hex(&at, &function) || bus > 0xff || device > 0xff ||
        function > 0xf)
        return false;
    *out = (struct gt_pci_address){domain, (uint8_t)bus, (uint8_t)device, (uint8_t)function, true};
    *cursor = at;
    return true;
}

bool gt_pci_address_parse(const char *text, struct gt_pci_address *out)
{
    struct gt_pci_address address;
    if (!gt_pci_address_scan(&text, &address) || *text)
        return false;
    *out = address;
    return true;
}

const char *gt_pci_address_format(struct gt_pci_address address, char out[GT_PCI_ADDRESS_SIZE])
{
    char *at = gt_put_hex(out, address.domain, 4);
    *at++ = ':';
    at = gt_put_hex(at, address.bus, 2);
    *at++ = ':';
    at = gt_put_hex(at, address.device, 2);
    *at++ = '.';
    *gt_put_hex(at, address.function, 1) = 0;
    return out;
}

static uint64_t sort_key(struct gt_pci_address address)
{
    if (!address.known)
        return UINT64_MAX;
    return (uint64_t)address.domain << 24 | (uint64_t)address.bus << 16 |
           (uint64_t)address.device << 8 | address.function;
}

int gt_pci_address_compare(struct gt_pci_address a, struct gt_pci_address b)
{
    return (sort_key(a) > sort_key(b)) - (sort_key(a) < sort_key(b));
}

bool gt_pci_address_equal(struct gt_pci_address a, struct gt_pci_address b)
{
    return a.known && sort_key(a) == sort_key(b);
}

uint32_t gt_pcie_generation_of(const char *speed)
{
    double rate;
    if (gt_scan_real(&speed, &rate))
        for (uint32_t generation = 1; generation <= GT_MAX_PCIE_GENERATION; generation++)
            if (rate == transfer_rates[generation])
                return generation;
    return 0;
}

double gt_pcie_transfer_rate(uint32_t generation)
{
    return generation <= GT_MAX_PCIE_GENERATION ? transfer_rates[generation] : 0;
}
