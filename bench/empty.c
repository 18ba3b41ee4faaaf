/* A shared library of its own, so that a call into it costs what any such call does. */
#include "empty.h"

int empty_call(const void *handle, uint32_t a, uint32_t b, void *out)
{
    (void)handle;
    (void)a;
    (void)b;
    (void)out;
    return 0;
}
