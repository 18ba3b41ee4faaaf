#include "base/cpuset.h"

#include <string.h>

#include "base/abi.h"
#include "base/number.h"

void gt_cpuset_add(struct gt_cpuset *set, uint32_t cpu)
{
    set->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

bool gt_cpuset_has(const struct gt_cpuset *set, uint32_t cpu)
{
    return cpu < GT_MAX_CPUS && set->words[cpu / 64] >> cpu % 64 & 1;
}

uint32_t gt_cpuset_next(const struct gt_cpuset *set, uint32_t cpu)
{
    for (; cpu < GT_MAX_CPUS; cpu = (cpu / 64 + 1) * 64) {
        uint64_t rest = set->words[cpu / 64] >> cpu % 64;
        if (rest)
            return cpu + (uint32_t)__builtin_ctzll(rest);
    }
    return GPUTOPO_NONE;
}

uint32_t gt_cpuset_count(const struct gt_cpuset *set)
{
    uint32_t count = 0;
    for (size_t i = 0; i < GT_CPUSET_WORDS; i++)
        if (set->words[i])
            count += (uint32_t)__builtin_popcountll(set->words[i]);
    return count;
}

size_t gt_cpuset_word_count(const struct gt_cpuset *set)
{
    size_t count = GT_CPUSET_WORDS;
    while (count && !set->words[count - 1])
        count--;
    return count;
}

bool gt_cpuset_is_empty(const struct gt_cpuset *set)
{
    return gt_cpuset_next(set, 0) == GPUTOPO_NONE;
}

bool gt_cpuset_equal(const struct gt_cpuset *a, const struct gt_cpuset *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

bool gt_cpuset_intersects(const struct gt_cpuset *a, const struct gt_cpuset *b)
{
    uint64_t common = 0;
    for (size_t i = 0; i < GT_CPUSET_WORDS; i++)
        common |= a->words[i] & b->words[i];
    return common != 0;
}

bool gt_cpuset_includes(const struct gt_cpuset *whole, const struct gt_cpuset *part)
{
    uint64_t outside = 0;
    for (size_t i = 0; i < GT_CPUSET_WORDS; i++)
        outside |= part->words[i] & ~whole->words[i];
    return outside == 0;
}

void gt_cpuset_or(struct gt_cpuset *set, const struct gt_cpuset *other)
{
    for (size_t i = 0; i < GT_CPUSET_WORDS; i++)
        set->words[i] |= other->words[i];
}

void gt_cpuset_and(struct gt_cpuset *set, const struct gt_cpuset *other)
{
    for (size_t i = 0; i < GT_CPUSET_WORDS; i++)
        set->words[i] &= other->words[i];
}

void gt_cpuset_remove(struct gt_cpuset *set, const struct gt_cpuset *other)
{
    for (size_t i = 0; i < GT_CPUSET_WORDS; i++)
        set->words[i] &= ~other->words[i];
}

static void add_range(struct gt_cpuset *set, uint32_t first, uint32_t last)
{
    for (uint32_t word = first / 64; word <= last / 64; word++) {
        uint64_t from = word == first / 64 ? UINT64_MAX << first % 64 : UINT64_MAX;
        uint64_t to = word == last / 64 ? UINT64_MAX >> (63 - last % 64) : UINT64_MAX;
        set->words[word] |= from & to;
    }
}

/* Saturates at GT_MAX_CPUS, so that any number of digits is "past the limit". */
static bool scan_cpu(const char **cursor, const char *end, uint32_t *cpu)
{
    const char *at = *cursor;
    while (at < end && gt_is_space(*at))
        at++;
    const char *digits = at;
    for (*cpu = 0; at < end && gt_is_digit(*at); at++)
        *cpu = *cpu < GT_MAX_CPUS ? *cpu * 10 + (uint32_t)(*at - '0') : GT_MAX_CPUS;
    bool found = at > digits;
    while (at < end && gt_is_space(*at))
        at++;
    *cursor = at;
    return found;
}

gputopo_status gt_cpuset_parse_span(struct gt_cpuset *set, const char *list, size_t length)
{
    const char *end = list + length;
    int shown = length < 60 ? (int)length : 60;
    memset(set, 0, sizeof *set);
    for (const char *at = list;;) {
        uint32_t first;
        if (!scan_cpu(&at, end, &first))
            break;
        uint32_t last = first;
        if (at < end && *at == '-') {
            at++;
            if (!scan_cpu(&at, end, &last))
                break;
        }
        if (first >= GT_MAX_CPUS || last >= GT_MAX_CPUS)
            return gt_fail(GPUTOPO_OVER_LIMIT,
                           "the CPU list \"%.*s\" goes past the limit of %d CPUs", shown, list,
                           GT_MAX_CPUS);
        if (last < first)
            break;
        add_range(set, first, last);
        if (at == end)
            return GPUTOPO_OK;
        if (*at++ != ',')
            break;
    }
    return gt_fail(GPUTOPO_BAD_INPUT, "\"%.*s\" is not a CPU list such as 0-15,32-47", shown, list);
}

gputopo_status gt_cpuset_parse(struct gt_cpuset *set, const char *list)
{
    return gt_cpuset_parse_span(set, list, strlen(list));
}

void gt_cpuset_print(struct gt_text *text, const struct gt_cpuset *set)
{
    const char *comma = "";
    GT_EACH_CPU (cpu, set) {
        uint32_t first = cpu;
        while (gt_cpuset_has(set, cpu + 1))
            cpu++;
        if (cpu > first)
            gt_text_printf(text, "%s%u-%u", comma, first, cpu);
        else
            gt_text_printf(text, "%s%u", comma, cpu);
        comma = ",";
    }
}

gputopo_status gt_cpuset_out(const struct gt_cpuset *set, uint64_t *words, size_t *word_count)
{
    size_t capacity = word_count ? *word_count : 0, needed = gt_cpuset_word_count(set);
    GT_TRY(gt_array_out(words, word_count, set->words, needed, sizeof *words));
    if (capacity > needed)
        memset(words + needed, 0, (capacity - needed) * sizeof *words);
    return GPUTOPO_OK;
}

const struct gt_cpuset *gt_cpuset_keep(struct gt_arena *arena, const struct gt_cpuset *set)
{
    struct gt_cpuset *copy =
        set && !gt_cpuset_is_empty(set) ? GT_NEW(arena, struct gt_cpuset, 1) : NULL;
    if (copy)
        *copy = *set;
    return copy;
}

const char *gt_cpuset_list(struct gt_arena *arena, const struct gt_cpuset *set)
{
    struct gt_text text = {0};
    if (set)
        gt_cpuset_print(&text, set);
    arena->failed |= text.failed;
    const char *list = gt_arena_substring(arena, text.data, text.length);
    gt_text_release(&text);
    return list;
}
