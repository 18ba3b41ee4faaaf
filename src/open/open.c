#include "open/open.h"

#include <stdlib.h>

#include "base/input.h"
#include "model/model.h"
#include "source/source.h"

struct buffer {
    const void *data;
    size_t size;
};

static gputopo_status build(gputopo_topology *topology, gt_filler fill, const void *source,
                            const gputopo_options *options)
{
    struct gt_machine *machine = &topology->machine;
    if (options->catalog_path)
        GT_TRY(gt_catalog_override(&machine->catalog, &machine->arena, options->catalog_path));
    gputopo_status status = fill(machine, options, source);
    if (status == GPUTOPO_OK) {
        GT_TRY(gt_options_apply(machine, options));
        status = gt_topology_freeze(topology);
    }
    if (status != GPUTOPO_OK)
        return options->source_name ? gt_fail_in(status, "%s", options->source_name) : status;
    return gt_model_prepare(topology);
}

static gputopo_status open_named(gt_filler fill, const void *source, const char *name,
                                 const gputopo_options *options, gputopo_topology **out)
{
    gputopo_options ours;
    gputopo_topology *topology;
    if (!out)
        return gt_fail(GPUTOPO_INVALID_ARGUMENT, "the pointer for the new topology is NULL");
    *out = NULL;
    if (!source)
        return gt_fail(GPUTOPO_INVALID_ARGUMENT, "the path, name or data to open is NULL");
    GT_TRY(gt_options_read(&ours, options));
    ours.source_name = ours.source_name ? ours.source_name : name;
    GT_TRY(gt_topology_new(&topology));
    gputopo_status status = build(topology, fill, source, &ours);
    if (topology->machine.arena.failed)
        status = gt_no_memory();
    if (status == GPUTOPO_OK)
        *out = topology;
    else
        gputopo_close(topology);
    return status;
}

gputopo_status gt_open(gt_filler fill, const void *source, const gputopo_options *options,
                       gputopo_topology **out)
{
    return open_named(fill, source, NULL, options, out);
}

static gputopo_status read_and_free(struct gt_machine *machine, char *text)
{
    gputopo_status status = gt_read_any_format(machine, text);
    free(text);
    return status;
}

static gputopo_status fill_from_file(struct gt_machine *machine, const gputopo_options *options,
                                     const void *path)
{
    char *text;
    (void)options;
    GT_TRY(gt_input_from_file(path, &text));
    return read_and_free(machine, text);
}

static gputopo_status fill_from_buffer(struct gt_machine *machine, const gputopo_options *options,
                                       const void *source)
{
    const struct buffer *buffer = source;
    char *text;
    (void)options;
    GT_TRY(gt_input_from_buffer(buffer->data, buffer->size, &text));
    return read_and_free(machine, text);
}

static gputopo_status fill_from_system(struct gt_machine *machine, const gputopo_options *options,
                                       const void *name)
{
    const struct gt_system_row *system = gt_catalog_system(name);
    (void)options;
    machine->source = "built-in system";
    if (system)
        return gt_snapshot_read(machine, system->snapshot);
    gt_error_set("no built-in system is called \"%.80s\"", (const char *)name);
    for (uint32_t i = 0; i < gt_system_row_count; i++)
        gt_error_set("%s%s%s", gputopo_last_error(), i ? ", " : "; they are ",
                     gt_system_rows[i].name);
    return GPUTOPO_NOT_FOUND;
}

static gputopo_status fill_from_host(struct gt_machine *machine, const gputopo_options *options,
                                     const void *unused)
{
    (void)unused;
    return gt_host_read(machine, !(options->flags & GPUTOPO_OPEN_NO_DRIVERS));
}

gputopo_status gputopo_open_host(const gputopo_options *options, gputopo_topology **out)
{
    return gt_open(fill_from_host, "", options, out);
}

gputopo_status gputopo_open_file(const char *path, const gputopo_options *options,
                                 gputopo_topology **out)
{
    return open_named(fill_from_file, path, path, options, out);
}

gputopo_status gputopo_open_buffer(const void *data, size_t size, const gputopo_options *options,
                                   gputopo_topology **out)
{
    struct buffer buffer = {data, size};
    return gt_open(fill_from_buffer, data ? &buffer : NULL, options, out);
}

gputopo_status gputopo_open_system(const char *name, const gputopo_options *options,
                                   gputopo_topology **out)
{
    return gt_open(fill_from_system, name, options, out);
}
