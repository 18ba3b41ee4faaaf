/* What the C tests share. Include it first. */
#ifndef GT_SUPPORT_SUPPORT_H
#define GT_SUPPORT_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <gputopo/gputopo.h>

/* Each shows the library's message when it fails. */
#define assert_ok(call) assert_status_at(call, GPUTOPO_OK, NULL, __FILE__, __LINE__)
#define assert_fails(call, status, words) assert_status_at(call, status, words, __FILE__, __LINE__)
void assert_status_at(gputopo_status got, gputopo_status want, const char *words, const char *file,
                      int line);

/* Within a fraction of the expected value. */
#define assert_near(got, want, fraction) assert_near_at(got, want, fraction, __FILE__, __LINE__)
void assert_near_at(double got, double want, double fraction, const char *file, int line);

gputopo_topology *open_system(const char *name);
gputopo_topology *open_text(const char *text);

/* Opens JSON that is written with ' for ", to keep it readable in C. */
gputopo_status try_open_json(const char *json, const gputopo_options *options,
                             gputopo_topology **out);
gputopo_topology *open_json(const char *json);

const char *label_of(const gputopo_topology *topology, uint32_t a, uint32_t b);
uint32_t hops_of(const gputopo_topology *topology, uint32_t a, uint32_t b);

/* Whether any note has these words. */
int has_note(const gputopo_topology *topology, const char *words);

/* A seeded number below `bound`, the same on every platform. */
uint32_t random_below(uint64_t *state, uint32_t bound);

#endif
