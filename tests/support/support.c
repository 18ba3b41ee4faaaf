#include "support/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void assert_status_at(gputopo_status got, gputopo_status want, const char *words, const char *file,
                      int line)
{
    if (got == want && (!words || strstr(gputopo_last_error(), words)))
        return;
    print_error("got \"%s\" (%s), expected \"%s\" (%s)\n", gputopo_status_name(got),
                got ? gputopo_last_error() : "", gputopo_status_name(want), words ? words : "");
    _fail(file, line);
}

void assert_near_at(double got, double want, double fraction, const char *file, int line)
{
    if (fabs(got - want) <= fraction * fabs(want))
        return;
    print_error("%g is not within %g%% of %g\n", got, 100 * fraction, want);
    _fail(file, line);
}

gputopo_topology *open_system(const char *name)
{
    gputopo_topology *topology;
    assert_ok(gputopo_open_system(name, NULL, &topology));
    return topology;
}

gputopo_topology *open_text(const char *text)
{
    gputopo_topology *topology;
    assert_ok(gputopo_open_buffer(text, strlen(text), NULL, &topology));
    return topology;
}

gputopo_status try_open_json(const char *json, const gputopo_options *options,
                             gputopo_topology **out)
{
    char *text = strdup(json);
    assert_non_null(text);
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    gputopo_status status = gputopo_open_buffer(text, strlen(text), options, out);
    free(text);
    return status;
}

gputopo_topology *open_json(const char *json)
{
    gputopo_topology *topology;
    assert_ok(try_open_json(json, NULL, &topology));
    return topology;
}

const char *label_of(const gputopo_topology *topology, uint32_t a, uint32_t b)
{
    const char *label;
    assert_ok(gputopo_path_label(topology, a, b, &label));
    return label;
}

uint32_t hops_of(const gputopo_topology *topology, uint32_t a, uint32_t b)
{
    uint32_t hops;
    assert_ok(gputopo_hop_count(topology, a, b, &hops));
    return hops;
}

int has_note(const gputopo_topology *topology, const char *words)
{
    const char *note;
    for (uint32_t i = 0; i < gputopo_note_count(topology); i++)
        if (gputopo_note_get(topology, i, &note) == GPUTOPO_OK && strstr(note, words))
            return 1;
    return 0;
}

uint32_t random_below(uint64_t *state, uint32_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33) % bound;
}
