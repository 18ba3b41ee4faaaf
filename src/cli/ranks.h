/* The accelerators of the job that the command line describes. */
#ifndef GT_CLI_RANKS_H
#define GT_CLI_RANKS_H

#include <gputopo/collective.h>

#include "cli/cluster.h"

/* From the cluster options, --node-list, --gpus-per-node and --devices. */
const gputopo_communicator *cli_communicator(void);
void cli_close_communicator(void);

#endif
