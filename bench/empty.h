#ifndef BENCH_EMPTY_H
#define BENCH_EMPTY_H

#include <stdint.h>

int empty_call(const void *handle, uint32_t a, uint32_t b, void *out);

#endif
