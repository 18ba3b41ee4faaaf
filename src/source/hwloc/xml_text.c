/* One cheap pass over hwloc XML; a full parse would double the time that loading takes. hwloc gets
 * only the elements that we use. Without libxml, it rejects comments and CRLF and recurses without
 * bound. */
#include <string.h>

#include "base/number.h"
#include "source/hwloc/hwloc.h"
#include "source/hwloc/xml_tag.h"

enum {
    NEWEST_FORMAT = 3,
    MAX_ELEMENTS = 1 << 17, /* of those that reach hwloc */
    /* hwloc walks all the earlier ones to add a child, and all objects to find a matrix's. */
    MAX_CHILDREN = GT_MAX_CPUS,
    MAX_MATRICES = 16
};

struct span {
    const char *start;
    size_t length;
};

enum element {
    DROPPED,
    UNWRAPPED, /* a cache whose one child takes its place */
    TOPOLOGY,  /* this and the rest reach hwloc */
    OBJECT,
    INFO,
    MATRIX,
    NUMBERS
};

struct open_tag {
    struct span name;
    enum element element;
    enum gt_hwloc_class kind;
    uint32_t children; /* objects only */
};

struct pass {
    const char *xml;
    struct gt_text *out;
    struct open_tag open[GT_MAX_NESTING];
    uint32_t depth;
    uint32_t format;
    uint32_t elements;
    uint32_t matrices;
    bool keeps_caches;
    bool needs_caches;
};

static bool is(struct span span, const char *word)
{
    return span.length == strlen(word) && memcmp(span.start, word, span.length) == 0;
}

/* What follows `words` in the tag, or NULL. */
static const char *after(struct span tag, const char *words)
{
    const char *found = memmem(tag.start, tag.length, words, strlen(words));
    return found ? found + strlen(words) : NULL;
}

/* hwloc 2.9 refuses format 3 by its number alone: what we read of it has not changed. */
static gputopo_status put_root(struct pass *pass, struct span tag)
{
    const char *version = after(tag, " version=\"");
    pass->format = 1;
    if (version && (!gt_scan_decimal(&version, &pass->format) || !pass->format ||
                    pass->format > NEWEST_FORMAT))
        return gt_fail(GPUTOPO_UNSUPPORTED, "this hwloc XML format is not one of 1 to %d",
                       NEWEST_FORMAT);
    gt_text_puts(pass->out, pass->format > 1 ? "<topology version=\"2.0\">" : "<topology>");
    return GPUTOPO_OK;
}

/* Copies a tag with its line breaks and tabs as spaces, and gives the copy, or NULL. */
static char *put_tag(struct pass *pass, struct span tag)
{
    struct gt_text *out = pass->out;
    gt_text_append(out, tag.start, tag.length);
    if (out->failed)
        return NULL;
    char *copy = out->data + out->length - tag.length;
    for (char *blank = copy; (blank = strpbrk(blank, "\t\r\n"));)
        *blank = ' ';
    return copy;
}

/* Most of a file's objects are caches of one core, which say nothing that the core does not. */
static bool is_low_cache(struct span tag)
{
    static const char lead_in[] = "<object type=\"";
    if (strncmp(tag.start, lead_in, strlen(lead_in)) != 0)
        return false;
    const char *type = tag.start + strlen(lead_in);
    if (type[0] == 'L')
        return type[1] == '1' || type[1] == '2';
    const char *depth = gt_starts_with(type, "Cache\"") ? after(tag, " depth=\"") : NULL;
    return depth && (*depth == '1' || *depth == '2');
}

static bool is_info_in_use(struct span tag)
{
    static const char *const prefixes[] = {
        "AMDUUID",   "CPUImplementer", "CPUModel\"",    "CPUPart",  "DMIProductName",
        "GPUModel",  "HostName",       "LevelZeroUUID", "NodeGUID", "NVIDIAUUID",
        "PCIDevice", "Port",           "Type", /* the subtype, in format 1 */
    };
    const char *name = after(tag, "name=\"");
    for (size_t i = 0; name && i < GT_COUNT(prefixes); i++)
        if (*name == *prefixes[i] && gt_starts_with(name, prefixes[i]))
            return true;
    return false;
}

static enum element element_of(const struct pass *pass, struct span name, struct span tag)
{
    enum element parent = pass->open[pass->depth - 1].element;
    if ((parent == OBJECT || parent == UNWRAPPED) && is(name, "object"))
        return !pass->keeps_caches && is_low_cache(tag) ? UNWRAPPED : OBJECT;
    if (parent == TOPOLOGY && is(name, "object"))
        return OBJECT;
    if (parent == OBJECT && is(name, "info"))
        return is_info_in_use(tag) ? INFO : DROPPED;
    if (parent == TOPOLOGY && (is(name, "distances2") || is(name, "distances2hetero")))
        return after(tag, "Bandwidth\"") ? MATRIX : DROPPED;
    return parent == MATRIX && (is(name, "indexes") || is(name, "u64values")) ? NUMBERS : DROPPED;
}

static gputopo_status count(uint32_t *counter, uint32_t limit, const char *what)
{
    if (++*counter > limit)
        return gt_fail(GPUTOPO_OVER_LIMIT, "more than the limit of %u %s", limit, what);
    return GPUTOPO_OK;
}

static gputopo_status check_element(struct pass *pass, char *attributes, struct open_tag *open)
{
    switch (open->element) {
    case OBJECT:
        return gt_hwloc_check_object(attributes, pass->format, &open->kind);
    case INFO:
        return gt_hwloc_check_info(attributes);
    case MATRIX:
        GT_TRY(count(&pass->matrices, MAX_MATRICES, "bandwidth matrices"));
        return gt_hwloc_check_matrix(attributes);
    default:
        return gt_hwloc_check_matrix(attributes);
    }
}

static gputopo_status put_element(struct pass *pass, struct span tag, struct open_tag *open)
{
    struct open_tag *parent = &pass->open[pass->depth - 1];
    open->element = element_of(pass, open->name, tag);
    open->kind = parent->kind;
    if (open->element >= TOPOLOGY) {
        GT_TRY(count(&pass->elements, MAX_ELEMENTS, "elements"));
        char *copy = put_tag(pass, tag);
        GT_TRY(copy ? check_element(pass, copy + 1 + open->name.length, open) : gt_no_memory());
    }
    if (open->element != OBJECT && open->element != UNWRAPPED)
        return GPUTOPO_OK;
    /* A shared cache orders its cores, and memory or devices can be local to a cache. */
    if (parent->element == UNWRAPPED && (parent->children || open->kind >= GT_HWLOC_MEMORY))
        pass->needs_caches = true;
    return count(&parent->children, MAX_CHILDREN, "objects directly in one");
}

static gputopo_status close_element(struct pass *pass, struct span name)
{
    const struct open_tag *open = &pass->open[--pass->depth];
    if (open->name.length != name.length || memcmp(open->name.start, name.start, name.length) != 0)
        return gt_fail(GPUTOPO_BAD_INPUT, "<%.*s> of line %u is not closed", (int)open->name.length,
                       open->name.start, gt_line_number(pass->xml, open->name.start));
    if (open->element >= TOPOLOGY) {
        gt_text_append(pass->out, name.start - strlen("</"), strlen("</") + name.length);
        gt_text_append(pass->out, ">", 1);
    }
    return GPUTOPO_OK;
}

static gputopo_status take_tag(struct pass *pass, struct span tag)
{
    bool closes = tag.start[1] == '/', is_empty = tag.start[tag.length - 2] == '/';
    struct span name = {tag.start + 1 + closes, strcspn(tag.start + 1 + closes, " \t\r\n/>")};
    struct open_tag open = {name, TOPOLOGY, GT_HWLOC_TOP};
    if (!pass->depth && (is_empty || !is(name, "topology")))
        return gt_fail(GPUTOPO_BAD_INPUT, "expected <topology> with objects in it");
    if (closes)
        return close_element(pass, name);
    if (pass->depth == GT_MAX_NESTING)
        return gt_fail(GPUTOPO_OVER_LIMIT, "the XML nests deeper than the limit of %d",
                       GT_MAX_NESTING);
    GT_TRY(pass->depth ? put_element(pass, tag, &open) : put_root(pass, tag));
    if (!is_empty)
        pass->open[pass->depth++] = open;
    return GPUTOPO_OK;
}

/* The last character of the comment, declaration or tag that starts at `at`; NULL if cut off. */
static const char *end_of(const char *at)
{
    if (gt_starts_with(at, "<!--")) {
        const char *end = strstr(at, "-->");
        return end ? end + 2 : NULL;
    }
    return strchr(at, '>');
}

static gputopo_status rewrite(struct pass *pass)
{
    const char *xml = pass->xml;
    struct gt_text *out = pass->out;
    gt_text_puts(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    for (const char *done = xml, *at, *end; (at = strchr(done, '<')) && (end = end_of(at));
         done = end + 1) {
        if (pass->depth && pass->open[pass->depth - 1].element == NUMBERS)
            gt_text_append(out, done, (size_t)(at - done));
        gputopo_status status = GPUTOPO_OK;
        if (gt_starts_with(at, "<!") && !gt_starts_with(at, "<!--") &&
            memchr(at, '[', (size_t)(end - at)))
            status = gt_fail(GPUTOPO_BAD_INPUT,
                             "the XML declares entities or has CDATA, which hwloc never writes");
        else if (at[1] != '!' && at[1] != '?' && (pass->depth || gt_starts_with(at, "<topology")))
            status = take_tag(pass, (struct span){at, (size_t)(end + 1 - at)});
        if (status != GPUTOPO_OK)
            return gt_fail_in(status, "line %u", gt_line_number(xml, at));
        if ((pass->format && !pass->depth) || pass->needs_caches)
            return out->failed ? gt_no_memory() : GPUTOPO_OK;
    }
    return gt_fail(GPUTOPO_BAD_INPUT, "line %u: the XML is cut off before </topology>",
                   gt_line_number(xml, xml + strlen(xml)));
}

gputopo_status gt_hwloc_prepare_xml(const char *xml, struct gt_text *out)
{
    struct pass pass = {.xml = xml, .out = out};
    GT_TRY(rewrite(&pass));
    if (!pass.needs_caches)
        return GPUTOPO_OK;
    gt_text_release(out);
    pass = (struct pass){.xml = xml, .out = out, .keeps_caches = true};
    return rewrite(&pass);
}
