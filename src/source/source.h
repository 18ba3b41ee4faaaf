/* The readers. Each fills an empty machine from NUL-terminated text. */
#ifndef GT_SOURCE_SOURCE_H
#define GT_SOURCE_SOURCE_H

#include "topology/machine.h"

/* A reader's gt_X_recognize() is a quick look that changes nothing, except that running out of
 * memory marks the arena of the machine as failed; gt_X_read() starts its messages with "line N: "
 * where it can. open/format.c says in which order they are asked. */

bool gt_snapshot_recognize(struct gt_machine *machine, const char *text);
gputopo_status gt_snapshot_read(struct gt_machine *machine, const char *text);

bool gt_hwloc_xml_recognize(struct gt_machine *machine, const char *text);
gputopo_status gt_hwloc_xml_read(struct gt_machine *machine, const char *text);

bool gt_nccl_xml_recognize(struct gt_machine *machine, const char *text);
gputopo_status gt_nccl_xml_read(struct gt_machine *machine, const char *text);

bool gt_lspci_recognize(struct gt_machine *machine, const char *text);
gputopo_status gt_lspci_read(struct gt_machine *machine, const char *text);

bool gt_printout_recognize(struct gt_machine *machine, const char *text);
gputopo_status gt_printout_read(struct gt_machine *machine, const char *text);

/* This machine, or whatever hwloc's environment puts in its place. */
gputopo_status gt_host_read(struct gt_machine *machine, bool with_drivers);

/* Add to a machine that already has its PCI picture. `root` is "" or a saved tree. A driver that is
 * missing or fails is no error. */
gputopo_status gt_kfd_read(struct gt_machine *machine, const char *root);
gputopo_status gt_nvml_read(struct gt_machine *machine);
gputopo_status gt_dcmi_read(struct gt_machine *machine);

#endif
