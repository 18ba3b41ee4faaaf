#include "source/nccl/element.h"

#include <expat.h>
#include <string.h>

#include "base/limits.h"
#include "base/text.h"

enum {
    MAX_ELEMENTS = 4 * GT_MAX_PCI_FUNCTIONS
};

struct builder {
    XML_Parser parser;
    struct gt_arena *arena;
    struct gt_element *root;
    struct gt_element *open;
    uint32_t lines_before;
    uint32_t depth;
    uint32_t count;
    bool is_stopped;
    gputopo_status status;
};

static uint32_t current_line(const struct builder *builder)
{
    return builder->lines_before + (uint32_t)XML_GetCurrentLineNumber(builder->parser);
}

static void stop(struct builder *builder, gputopo_status status)
{
    builder->is_stopped = true;
    builder->status = status == GPUTOPO_OK || status == GPUTOPO_NO_MEMORY
                          ? status
                          : gt_fail_in(status, "line %u", current_line(builder));
    XML_StopParser(builder->parser, XML_FALSE);
}

static const char *copy_of(struct gt_arena *arena, const char *string)
{
    size_t size = strlen(string) + 1;
    char *copy = GT_NEW(arena, char, size);
    return copy ? memcpy(copy, string, size) : NULL;
}

static gputopo_status open_element(struct builder *builder, const char *name,
                                   const char **attributes)
{
    if (++builder->depth > GT_MAX_NESTING)
        return gt_fail(GPUTOPO_OVER_LIMIT, "elements are nested deeper than the limit of %d",
                       GT_MAX_NESTING);
    if (++builder->count > MAX_ELEMENTS)
        return gt_fail(GPUTOPO_OVER_LIMIT, "more than the limit of %d elements", MAX_ELEMENTS);
    size_t count = 0;
    while (attributes[count])
        count++;
    struct gt_element *element = GT_NEW(builder->arena, struct gt_element, 1);
    const char **copies = GT_NEW(builder->arena, const char *, count + 1);
    if (!element || !copies)
        return GPUTOPO_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        copies[i] = copy_of(builder->arena, attributes[i]);
    struct gt_element *parent = builder->open;
    *element = (struct gt_element){.name = copy_of(builder->arena, name),
                                   .attributes = copies,
                                   .line = current_line(builder),
                                   .parent = parent};
    if (parent) {
        *(parent->last_child ? &parent->last_child->next : &parent->first_child) = element;
        parent->last_child = element;
    } else {
        builder->root = element;
    }
    builder->open = element;
    return builder->arena->failed ? GPUTOPO_NO_MEMORY : GPUTOPO_OK;
}

static void on_start(void *data, const char *name, const char **attributes)
{
    gputopo_status status = open_element(data, name, attributes);
    if (status != GPUTOPO_OK)
        stop(data, status);
}

static void on_end(void *data, const char *name)
{
    struct builder *builder = data;
    (void)name;
    if (builder->is_stopped)
        return;
    builder->open = builder->open->parent;
    /* What follows the root, such as a shell prompt, is not ours to judge. */
    if (--builder->depth == 0)
        stop(builder, GPUTOPO_OK);
}

static void on_entity(void *data, const char *name, int is_parameter, const char *value, int length,
                      const char *base, const char *system_id, const char *public_id,
                      const char *notation)
{
    (void)name, (void)is_parameter, (void)value, (void)length;
    (void)base, (void)system_id, (void)public_id, (void)notation;
    stop(data, gt_fail(GPUTOPO_BAD_INPUT, "entity declarations are not allowed; NCCL has none"));
}

static gputopo_status syntax_error(const struct builder *builder)
{
    enum XML_Error error = XML_GetErrorCode(builder->parser);
    if (error == XML_ERROR_NO_MEMORY)
        return gt_no_memory();
    if (builder->open && (error == XML_ERROR_NO_ELEMENTS || error == XML_ERROR_UNCLOSED_TOKEN))
        return gt_fail(GPUTOPO_BAD_INPUT,
                       "line %u: the file is cut off inside the <%.40s> of line %u; copy all of it",
                       current_line(builder), builder->open->name, builder->open->line);
    return gt_fail(GPUTOPO_BAD_INPUT, "line %u: the XML is damaged: %s", current_line(builder),
                   XML_ErrorString(error));
}

gputopo_status gt_element_parse(struct gt_arena *arena, const char *text, const char *start,
                                const struct gt_element **root)
{
    /* As Latin-1, no byte in a comment is an error; the values that matter are ASCII. */
    struct builder builder = {.parser = XML_ParserCreate("ISO-8859-1"),
                              .arena = arena,
                              .lines_before = gt_line_number(text, start) - 1};
    if (!builder.parser)
        return gt_no_memory();
    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, on_start, on_end);
    XML_SetEntityDeclHandler(builder.parser, on_entity);
    XML_Parse(builder.parser, start, (int)strlen(start), XML_TRUE);
    gputopo_status status = builder.is_stopped ? builder.status : syntax_error(&builder);
    XML_ParserFree(builder.parser);
    *root = builder.root;
    return status;
}

const char *gt_element_attribute(const struct gt_element *element, const char *name)
{
    for (const char **pair = element->attributes; *pair; pair += 2)
        if (strcmp(pair[0], name) == 0)
            return pair[1];
    return "";
}

bool gt_element_is(const struct gt_element *element, const char *name)
{
    return strcmp(element->name, name) == 0;
}

const struct gt_element *gt_element_child(const struct gt_element *element, const char *name)
{
    GT_EACH_CHILD (child, element)
        if (gt_element_is(child, name))
            return child;
    return NULL;
}
