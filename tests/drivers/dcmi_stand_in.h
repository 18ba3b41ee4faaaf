/* The machine that the stand-in for DCMI reports. Tests change it through the symbol "atlas". */
#ifndef GT_DRIVERS_DCMI_STAND_IN_H
#define GT_DRIVERS_DCMI_STAND_IN_H

#include "source/drivers/dcmi_abi.h"

enum {
    ATLAS_CHIPS = 8,
    ATLAS_FIRST_CARD = 4 /* card ids need not start at 0 */
};

/* Chip i sits on bus i + 1, and its physical id is i + 10. */
struct atlas {
    int init_error;
    int relation_error;
    int cards;
    int chips_per_card;
    int failing_card; /* an id; 0 for none */
    const char *chip_name;
    int pci_errors[ATLAS_CHIPS];
    int relations[ATLAS_CHIPS][ATLAS_CHIPS];
};

#endif
