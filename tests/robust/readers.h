/* Each kind of input, read and then put through every job. */
#ifndef GT_ROBUST_READERS_H
#define GT_ROBUST_READERS_H

#include "jobs.h"

/* The same bytes in memory, with a NUL after them, and in a file. */
struct input {
    const char *path;
    const char *data;
    size_t size;
};

struct reader {
    const char *name; /* also that of its folder in samples/ */
    bool (*read)(struct run *run, const struct input *input); /* whether it was accepted */
    const char *mark; /* what keeps a fuzzer to one of a machine's formats; may be NULL */
};

/* Ends with a zeroed one. */
extern const struct reader readers[];

/* The machines that address maps, Slurm files and benchmarks are about. All runs share them. */
void open_shared_machines(void);
void close_shared_machines(void);

/* Reads every file in samples/, each of which must be accepted. */
void read_samples(struct run *run);

#endif
