/* What open/ asks of the model. */
#ifndef GT_MODEL_MODEL_H
#define GT_MODEL_MODEL_H

#include "topology/topology.h"

/* Builds topology->model and fills every pair's bandwidth. */
gputopo_status gt_model_prepare(gputopo_topology *topology);

#endif
