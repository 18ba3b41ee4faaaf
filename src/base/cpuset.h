/* Sets of OS CPU numbers. */
#ifndef GT_BASE_CPUSET_H
#define GT_BASE_CPUSET_H

#include "base/arena.h"
#include "base/limits.h"
#include "base/text.h"

enum {
    GT_CPUSET_WORDS = GT_MAX_CPUS / 64
};

/* Zero is the empty set. */
struct gt_cpuset {
    uint64_t words[GT_CPUSET_WORDS];
};

/* `cpu` must be below GT_MAX_CPUS. */
void gt_cpuset_add(struct gt_cpuset *set, uint32_t cpu);
bool gt_cpuset_has(const struct gt_cpuset *set, uint32_t cpu);

/* The lowest CPU from `cpu` up, or GPUTOPO_NONE. */
uint32_t gt_cpuset_next(const struct gt_cpuset *set, uint32_t cpu);
#define GT_EACH_CPU(cpu, set) \
    for (uint32_t cpu = gt_cpuset_next(set, 0); (cpu) != GPUTOPO_NONE; \
         (cpu) = gt_cpuset_next(set, (cpu) + 1))

uint32_t gt_cpuset_count(const struct gt_cpuset *set);

/* How many words it takes to hold the highest CPU; 0 for the empty set. */
size_t gt_cpuset_word_count(const struct gt_cpuset *set);
bool gt_cpuset_is_empty(const struct gt_cpuset *set);
bool gt_cpuset_equal(const struct gt_cpuset *a, const struct gt_cpuset *b);
bool gt_cpuset_intersects(const struct gt_cpuset *a, const struct gt_cpuset *b);
bool gt_cpuset_includes(const struct gt_cpuset *whole, const struct gt_cpuset *part);

/* Each changes `set`. */
void gt_cpuset_or(struct gt_cpuset *set, const struct gt_cpuset *other);
void gt_cpuset_and(struct gt_cpuset *set, const struct gt_cpuset *other);
void gt_cpuset_remove(struct gt_cpuset *set, const struct gt_cpuset *other);

/* Reads a list such as "0-3,8". GPUTOPO_BAD_INPUT or GPUTOPO_OVER_LIMIT. */
gputopo_status gt_cpuset_parse(struct gt_cpuset *set, const char *list);
gputopo_status gt_cpuset_parse_span(struct gt_cpuset *set, const char *list, size_t length);
void gt_cpuset_print(struct gt_text *text, const struct gt_cpuset *set);

/* Gives a set to a caller as gputopo_affinity_mask() does. */
gputopo_status gt_cpuset_out(const struct gt_cpuset *set, uint64_t *words, size_t *word_count);

/* Copies in an arena, as a set and as a list. Both are NULL for a NULL or empty set. */
const struct gt_cpuset *gt_cpuset_keep(struct gt_arena *arena, const struct gt_cpuset *set);
const char *gt_cpuset_list(struct gt_arena *arena, const struct gt_cpuset *set);

#endif
