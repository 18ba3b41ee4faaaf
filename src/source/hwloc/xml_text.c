/* One cheap pass over hwloc XML; a full parse would double the time that loading takes. Without
 * libxml, hwloc rejects comments and CRLF and recurses without bound. */
#include <string.h>

#include "base/number.h"
#include "source/hwloc/hwloc.h"

enum {
    NEWEST_FORMAT = 3,
    /* Objects in a matrix: every device, tile and partition of a machine. */
    LARGEST_MATRIX = 2048
};

struct span {
    const char *start;
    size_t length;
};

struct pass {
    const char *xml;
    struct gt_text *out;
    struct span open[GT_MAX_NESTING];
    uint32_t depth;
    uint32_t format;
};

static bool is(struct span span, const char *word)
{
    return span.length == strlen(word) && memcmp(span.start, word, span.length) == 0;
}

/* The value of an attribute, named with its lead-in as in ` type="`; NULL if the tag has none. */
static const char *attribute(struct span tag, const char *lead_in)
{
    const char *found = memmem(tag.start, tag.length, lead_in, strlen(lead_in));
    return found ? found + strlen(lead_in) : NULL;
}

static bool is_below(const char *number, uint32_t limit)
{
    uint32_t value;
    return number && gt_scan_decimal(&number, &value) && value < limit;
}

static gputopo_status check_object(const struct pass *pass, struct span tag)
{
    const char *type = attribute(tag, " type=\"");
    if (!type)
        return gt_fail(GPUTOPO_BAD_INPUT, "an object has no type");
    bool is_root = gt_starts_with(type, "Machine\"") || gt_starts_with(type, "System\"");
    if (pass->depth == 1 && !is_root)
        return gt_fail(GPUTOPO_BAD_INPUT, "the first object is not a Machine");
    /* hwloc allocates a bit for every number up to the index. */
    bool is_cpu = gt_starts_with(type, "PU\""), is_node = gt_starts_with(type, "NUMANode\"");
    if ((is_cpu || is_node) && !is_below(attribute(tag, " os_index=\""), GT_MAX_CPUS))
        return gt_fail(GPUTOPO_OVER_LIMIT,
                       "the os_index of a CPU or NUMA node is missing or past the limit of %d",
                       GT_MAX_CPUS);
    bool has_cpus = attribute(tag, " cpuset=\"");
    if ((is_root || is_cpu || is_node) && !has_cpus)
        return gt_fail(GPUTOPO_BAD_INPUT, "an object lacks its cpuset");
    if (has_cpus && pass->format > 1 &&
        (!attribute(tag, " complete_cpuset=\"") || !attribute(tag, " nodeset=\"") ||
         !attribute(tag, " complete_nodeset=\"")))
        return gt_fail(
            GPUTOPO_BAD_INPUT,
            "an object with a cpuset needs complete_cpuset, nodeset and complete_nodeset too");
    return GPUTOPO_OK;
}

/* hwloc 2.9 refuses format 3 by its number alone: what we read of it has not changed. */
static gputopo_status put_root(struct pass *pass, struct span tag)
{
    const char *version = attribute(tag, " version=\"");
    pass->format = 1;
    if (version && (!gt_scan_decimal(&version, &pass->format) || !pass->format ||
                    pass->format > NEWEST_FORMAT))
        return gt_fail(GPUTOPO_UNSUPPORTED, "this hwloc XML format is not one of 1 to %d",
                       NEWEST_FORMAT);
    gt_text_puts(pass->out, pass->format > 1 ? "<topology version=\"2.0\">" : "<topology>");
    return GPUTOPO_OK;
}

/* Copies a tag with its line breaks and tabs as spaces, and gives the copy. */
static struct span put_tag(struct pass *pass, struct span tag)
{
    struct gt_text *out = pass->out;
    gt_text_append(out, tag.start, tag.length);
    if (out->failed)
        return tag;
    char *copy = out->data + out->length - tag.length;
    for (char *blank = copy; (blank = strpbrk(blank, "\t\r\n"));)
        *blank = ' ';
    return (struct span){copy, tag.length};
}

static gputopo_status take_tag(struct pass *pass, struct span tag)
{
    bool closes = tag.start[1] == '/', is_empty = tag.start[tag.length - 2] == '/';
    struct span name = {tag.start + 1 + closes, strcspn(tag.start + 1 + closes, " \t\r\n/>")};
    if (!pass->depth) {
        if (closes || is_empty || !is(name, "topology"))
            return gt_fail(GPUTOPO_BAD_INPUT, "expected <topology> with objects in it");
        GT_TRY(put_root(pass, tag));
    } else {
        tag = put_tag(pass, tag);
    }
    if (closes) {
        struct span open = pass->open[--pass->depth];
        if (open.length != name.length || memcmp(open.start, name.start, name.length) != 0)
            return gt_fail(GPUTOPO_BAD_INPUT, "<%.*s> of line %u is not closed", (int)open.length,
                           open.start, gt_line_number(pass->xml, open.start));
        return GPUTOPO_OK;
    }
    if (is(name, "object"))
        GT_TRY(check_object(pass, tag));
    if (gt_starts_with(name.start, "distances") &&
        !is_below(attribute(tag, " nbobjs=\""), LARGEST_MATRIX + 1))
        return gt_fail(GPUTOPO_OVER_LIMIT,
                       "a matrix has no size, or more than the limit of %d objects",
                       LARGEST_MATRIX);
    if (pass->depth == GT_MAX_NESTING)
        return gt_fail(GPUTOPO_OVER_LIMIT, "the XML nests deeper than the limit of %d",
                       GT_MAX_NESTING);
    if (!is_empty)
        pass->open[pass->depth++] = name;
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

gputopo_status gt_hwloc_prepare_xml(const char *xml, struct gt_text *out)
{
    struct pass pass = {.xml = xml, .out = out};
    gt_text_puts(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    for (const char *done = xml, *at, *end; (at = strchr(done, '<')) && (end = end_of(at));
         done = end + 1) {
        if (pass.depth && done + strspn(done, " \t\r\n") < at)
            gt_text_append(out, done, (size_t)(at - done));
        gputopo_status status = GPUTOPO_OK;
        if (gt_starts_with(at, "<!") && !gt_starts_with(at, "<!--") &&
            memchr(at, '[', (size_t)(end - at)))
            status = gt_fail(GPUTOPO_BAD_INPUT,
                             "the XML declares entities or has CDATA, which hwloc never writes");
        else if (at[1] != '!' && at[1] != '?' && (pass.depth || gt_starts_with(at, "<topology")))
            status = take_tag(&pass, (struct span){at, (size_t)(end + 1 - at)});
        if (status != GPUTOPO_OK)
            return gt_fail_in(status, "line %u", gt_line_number(xml, at));
        if (pass.format && !pass.depth)
            return out->failed ? gt_no_memory() : GPUTOPO_OK;
    }
    return gt_fail(GPUTOPO_BAD_INPUT, "line %u: the XML is cut off before </topology>",
                   gt_line_number(xml, xml + strlen(xml)));
}
