/* Sizes in bytes, as people write them. */
#ifndef GT_CLI_SIZE_H
#define GT_CLI_SIZE_H

#include <stdbool.h>
#include <stdint.h>

/* Reads a size such as 4096, 1e9, 1.5G, 1GiB or 1GB, and moves *cursor past it. G and GiB are
 * powers of 1024, as in nccl-tests; GB is one of 1000, as in the rates that are printed. */
bool cli_scan_size(const char **cursor, uint64_t *size);

#endif
