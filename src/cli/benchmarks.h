/* The files of --measured, which check and calibrate share. */
#ifndef GT_CLI_BENCHMARKS_H
#define GT_CLI_BENCHMARKS_H

#include <gputopo/check.h>

/* One for each --measured, read for cli_topology(). */
const gputopo_benchmark *const *cli_open_benchmarks(size_t *count);
void cli_close_benchmarks(void);

#endif
