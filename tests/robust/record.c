#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jobs.h"

void fail_expectation(const char *condition, const char *file, int line)
{
    (void)fprintf(stderr, "%s:%d: expected %s; the last error is \"%s\"\n", file, line, condition,
                  gputopo_last_error());
    abort();
}

/* FNV-1a. Tracing it would only slow the fuzzer. */
#ifdef __clang__
__attribute__((no_sanitize("coverage")))
#endif
static void
record_bytes(struct run *run, const void *bytes, size_t size)
{
    uint64_t digest = run->digest;
    for (size_t i = 0; i < size; i++)
        digest = (digest ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    run->digest = digest;
}

void record_string(struct run *run, const char *string)
{
    if (string)
        record_bytes(run, string, strlen(string) + 1);
}

bool record_status(struct run *run, gputopo_status status)
{
    record_bytes(run, &status, sizeof status);
    if (status == GPUTOPO_OK)
        return true;
    EXPECT(status != GPUTOPO_NO_MEMORY);
    EXPECT(*gputopo_last_error());
    record_string(run, gputopo_last_error());
    return false;
}

void record_figure(struct run *run, double figure)
{
    EXPECT(isfinite(figure) && figure >= 0);
    record_bytes(run, &figure, sizeof figure);
}

void record_text(struct run *run, char *text)
{
    EXPECT(text);
    record_string(run, text);
    gputopo_text_free(text);
}

uint32_t next_of_few(uint32_t index, uint32_t count)
{
    return index == 2 && count > 5 ? count - 2 : index + 1;
}
