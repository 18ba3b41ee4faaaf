#include "source/hwloc/xml_tag.h"

#include <string.h>

#include "base/limits.h"
#include "base/number.h"
#include "base/text.h"

enum {
    /* libxml compares each with all the earlier ones. */
    MAX_ATTRIBUTES = 24,
    SET_WORD_BITS = 32,
    HAS_CPUS = 1,
    HAS_COMPLETE_CPUS = 2,
    HAS_NODES = 4,
    HAS_COMPLETE_NODES = 8,
    HAS_ALL_SETS = 15
};

/* Both point into the tag: the name ends at '=', and the value at '"'. */
struct attribute {
    const char *name;
    const char *value;
    uint32_t count; /* of the tag's attributes so far */
};

#define NAME_IS(attribute, word) \
    ((attribute).value - (attribute).name == sizeof(word) + 1 && \
     memcmp((attribute).name, word, sizeof(word) - 1) == 0)

/* hwloc's own parser silently drops the rest of a tag after any other entity. */
static void replace_odd_entities(char *value, const char *end)
{
    static const char *const known[] = {"&amp;", "&lt;",  "&gt;", "&quot;",
                                        "&#9;",  "&#10;", "&#13;"};
    for (char *at = value; (at = memchr(at, '&', (size_t)(end - at))); at++) {
        size_t i = 0;
        while (i < GT_COUNT(known) && !gt_starts_with(at, known[i]))
            i++;
        if (i == GT_COUNT(known))
            *at = '?';
    }
}

/* False at the end of the tag, or at what is no attribute. */
static bool next_attribute(char **cursor, struct attribute *out)
{
    char *at = *cursor;
    while (*at == ' ')
        at++;
    out->name = *cursor = at;
    while ((*at >= 'a' && *at <= 'z') || *at == '_')
        at++;
    if (at[0] != '=' || at[1] != '"' || ++out->count > MAX_ATTRIBUTES)
        return false;
    char *end = strchr(at + 2, '"');
    if (!end)
        return false;
    out->value = at + 2;
    replace_odd_entities(at + 2, end);
    *cursor = end + 1;
    return true;
}

static gputopo_status check_end(const char *at, struct attribute last)
{
    if (last.count > MAX_ATTRIBUTES)
        return gt_fail(GPUTOPO_OVER_LIMIT, "a tag has more than the limit of %d attributes",
                       MAX_ATTRIBUTES);
    if (at[*at == '/'] == '>')
        return GPUTOPO_OK;
    return gt_fail(GPUTOPO_BAD_INPUT, "expected name=\"value\" at %.30s", at);
}

static bool is_below(const char *number, uint32_t limit)
{
    uint32_t value;
    return gt_scan_decimal(&number, &value) && value < limit;
}

/* Such as "0x0000000f,,0x00000001". */
static gputopo_status check_set(const char *at)
{
    uint32_t words = 1, word;
    if (gt_starts_with(at, "0xf...f"))
        at += strlen("0xf...f");
    else if (!gt_scan_hex(&at, &word))
        words = 0;
    for (; words && *at == ','; words++)
        if (*++at != ',' && !gt_scan_hex(&at, &word))
            return gt_fail(GPUTOPO_BAD_INPUT, "a set has a word that is not hexadecimal");
    if (!words || *at != '"')
        return gt_fail(GPUTOPO_BAD_INPUT, "a set is not a mask such as 0x0000ffff");
    if (words > GT_MAX_CPUS / SET_WORD_BITS + 1)
        return gt_fail(GPUTOPO_OVER_LIMIT, "a set is past the limit of %d CPUs", GT_MAX_CPUS);
    return GPUTOPO_OK;
}

/* hwloc also takes any case and any prefix of a name, which would slip past the checks. */
static const struct type {
    const char *name; /* with its closing quote */
    enum gt_hwloc_class kind;
    bool needs_index; /* hwloc allocates a bit for every number up to it */
} types[] = {
    {"PU\"", GT_HWLOC_CPUS, true},   {"Core\"", GT_HWLOC_CPUS},
    {"L1Cache\"", GT_HWLOC_CPUS},    {"L1iCache\"", GT_HWLOC_CPUS},
    {"L2Cache\"", GT_HWLOC_CPUS},    {"Bridge\"", GT_HWLOC_DEVICE},
    {"PCIDev\"", GT_HWLOC_DEVICE},   {"OSDev\"", GT_HWLOC_DEVICE},
    {"Cache\"", GT_HWLOC_CPUS},      {"L2iCache\"", GT_HWLOC_CPUS},
    {"L3Cache\"", GT_HWLOC_CPUS},    {"L3iCache\"", GT_HWLOC_CPUS},
    {"L4Cache\"", GT_HWLOC_CPUS},    {"L5Cache\"", GT_HWLOC_CPUS},
    {"Group\"", GT_HWLOC_CPUS},      {"Die\"", GT_HWLOC_CPUS},
    {"Package\"", GT_HWLOC_CPUS},    {"Socket\"", GT_HWLOC_CPUS},
    {"Machine\"", GT_HWLOC_CPUS},    {"System\"", GT_HWLOC_CPUS},
    {"MemCache\"", GT_HWLOC_MEMORY}, {"NUMANode\"", GT_HWLOC_MEMORY, true},
    {"Misc\"", GT_HWLOC_MISC},
};

static const struct type *find_type(const char *value)
{
    for (size_t i = 0; i < GT_COUNT(types); i++)
        if (*types[i].name == *value && gt_starts_with(value, types[i].name))
            return &types[i];
    return NULL;
}

struct object {
    const struct type *type;
    uint32_t sets; /* HAS_* */
    bool has_index;
    bool has_depth;
};

static gputopo_status take_attribute(struct object *object, struct attribute attribute)
{
    uint32_t set = NAME_IS(attribute, "cpuset")             ? HAS_CPUS
                   : NAME_IS(attribute, "complete_cpuset")  ? HAS_COMPLETE_CPUS
                   : NAME_IS(attribute, "nodeset")          ? HAS_NODES
                   : NAME_IS(attribute, "complete_nodeset") ? HAS_COMPLETE_NODES
                                                            : 0;
    object->sets |= set;
    if (set || NAME_IS(attribute, "allowed_cpuset") || NAME_IS(attribute, "allowed_nodeset"))
        return check_set(attribute.value);
    if (NAME_IS(attribute, "type"))
        return gt_fail(GPUTOPO_BAD_INPUT, "an object has two types");
    if (NAME_IS(attribute, "os_index") && object->type->needs_index) {
        object->has_index = true;
        if (!is_below(attribute.value, GT_MAX_CPUS))
            return gt_fail(GPUTOPO_OVER_LIMIT,
                           "the os_index of a CPU or NUMA node is past the limit of %d",
                           GT_MAX_CPUS);
    }
    if (NAME_IS(attribute, "depth"))
        object->has_depth = *attribute.value != '0' && is_below(attribute.value, 6);
    return GPUTOPO_OK;
}

static gputopo_status check_sets(const struct object *object, uint32_t format)
{
    enum gt_hwloc_class kind = object->type->kind;
    if (kind == GT_HWLOC_DEVICE || (kind == GT_HWLOC_MISC && (format > 1 || !object->sets)))
        return object->sets ? gt_fail(GPUTOPO_BAD_INPUT, "a device or Misc object has a set")
                            : GPUTOPO_OK;
    /* In format 1, a machine without NUMA nodes has no node sets. */
    if (object->sets == HAS_ALL_SETS ||
        (format == 1 && kind != GT_HWLOC_MEMORY && object->sets == (HAS_CPUS | HAS_COMPLETE_CPUS)))
        return GPUTOPO_OK;
    return gt_fail(GPUTOPO_BAD_INPUT,
                   "an object lacks its cpuset, complete_cpuset, nodeset or complete_nodeset");
}

gputopo_status gt_hwloc_check_object(char *attributes, uint32_t format, enum gt_hwloc_class *kind)
{
    struct attribute attribute = {0};
    struct object object = {0};
    if (!next_attribute(&attributes, &attribute) || !NAME_IS(attribute, "type"))
        return gt_fail(GPUTOPO_BAD_INPUT, "an object does not start with its type");
    const char *name = attribute.value;
    object.type = find_type(name);
    if (!object.type)
        return gt_fail(GPUTOPO_BAD_INPUT, "the object type \"%.*s\" is not known",
                       (int)strcspn(name, "\""), name);
    if (*kind == GT_HWLOC_TOP && !gt_starts_with(name, "Machine") &&
        !gt_starts_with(name, "System"))
        return gt_fail(GPUTOPO_BAD_INPUT, "the first object is not a Machine");
    while (next_attribute(&attributes, &attribute))
        GT_TRY(take_attribute(&object, attribute));
    GT_TRY(check_end(attributes, attribute));
    GT_TRY(check_sets(&object, format));
    if (object.type->needs_index && !object.has_index)
        return gt_fail(GPUTOPO_BAD_INPUT, "a CPU or NUMA node has no os_index");
    if (gt_starts_with(name, "Cache") && (format > 1 || !object.has_depth))
        return gt_fail(GPUTOPO_BAD_INPUT, "a Cache needs format 1, and a depth from 1 to 5");
    if (*kind == GT_HWLOC_CPUS_WITHOUT_NODES && object.sets & HAS_NODES)
        return gt_fail(GPUTOPO_BAD_INPUT, "an object has a nodeset, and its parent has none");
    *kind = object.sets == (HAS_CPUS | HAS_COMPLETE_CPUS) ? GT_HWLOC_CPUS_WITHOUT_NODES
                                                          : object.type->kind;
    return GPUTOPO_OK;
}

gputopo_status gt_hwloc_check_info(char *attributes)
{
    struct attribute attribute = {0};
    while (next_attribute(&attributes, &attribute))
        if (!NAME_IS(attribute, "name") && !NAME_IS(attribute, "value"))
            return gt_fail(GPUTOPO_BAD_INPUT, "an info has more than a name and a value");
    return check_end(attributes, attribute);
}

gputopo_status gt_hwloc_check_matrix(char *attributes)
{
    struct attribute attribute = {0};
    while (next_attribute(&attributes, &attribute))
        if (NAME_IS(attribute, "nbobjs") && !is_below(attribute.value, GT_MAX_DEVICES + 1))
            return gt_fail(GPUTOPO_OVER_LIMIT, "a matrix has more than the limit of %d objects",
                           GT_MAX_DEVICES);
    return check_end(attributes, attribute);
}
