#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"

struct allocation {
    struct allocation *previous;
    max_align_t bytes[];
};

static struct allocation *allocations;
static FILE *held;
static char *held_text;
static size_t held_size;
static cJSON *json;
static cJSON *notes;

void cli_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("gputopo: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(CLI_FAILED);
}

void cli_check(gputopo_status status)
{
    if (status != GPUTOPO_OK)
        cli_fail("%s", gputopo_last_error());
}

bool cli_known(gputopo_status status)
{
    if (status != GPUTOPO_UNKNOWN)
        cli_check(status);
    return status == GPUTOPO_OK;
}

void *cli_alloc(size_t count, size_t size)
{
    struct allocation *allocation =
        size && count > SIZE_MAX / 2 / size ? NULL : calloc(1, sizeof *allocation + count * size);
    if (!allocation)
        cli_fail("out of memory");
    allocation->previous = allocations;
    allocations = allocation;
    return allocation->bytes;
}

void cli_print(const char *format, ...)
{
    held = held ? held : open_memstream(&held_text, &held_size);
    va_list arguments;
    va_start(arguments, format);
    bool failed = !held || vfprintf(held, format, arguments) < 0;
    va_end(arguments);
    if (failed)
        cli_fail("out of memory");
}

void cli_print_text(char *text)
{
    cli_print("%s", text);
    gputopo_text_free(text);
}

void cli_note(const char *format, ...)
{
    char note[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    fprintf(stderr, "note: %s\n", note);
    notes = notes ? notes : cJSON_CreateArray();
    cli_json_string(notes, NULL, note);
}

bool cli_wants_json(void)
{
    static const char *const formats[] = {"normal", "json", NULL};
    return cli_choice("--fmt", formats, 0) == 1;
}

cJSON *cli_json(void)
{
    json = json ? json : cJSON_CreateObject();
    if (!json)
        cli_fail("out of memory");
    return json;
}

static void print_json(void)
{
    cJSON *list = cli_json_array(json, "notes");
    const cJSON *note;
    cJSON_ArrayForEach (note, notes)
        cli_json_string(list, NULL, note->valuestring);
    char *text = cJSON_Print(json);
    if (!text)
        cli_fail("out of memory");
    cli_print("%s\n", text);
    cJSON_free(text);
}

static bool write_held(FILE *stream)
{
    return stream && (!held_size || fwrite(held_text, 1, held_size, stream) == held_size) &&
           fflush(stream) == 0;
}

/* Writes beside the file and renames, so that a failure leaves what was there. */
static bool replace_file(const char *path, mode_t mode)
{
    char target[PATH_MAX], temporary[PATH_MAX + sizeof ".XXXXXX"];
    if (realpath(path, target))
        path = target;
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int descriptor = mkstemp(temporary);
    if (descriptor < 0)
        return false;
    FILE *file = fdopen(descriptor, "w");
    bool written = write_held(file) && fchmod(descriptor, mode) == 0 && fsync(descriptor) == 0;
    written = file && fclose(file) == 0 && written && rename(temporary, path) == 0;
    int cause = errno;
    if (!written)
        unlink(temporary);
    errno = cause;
    return written;
}

static bool write_file(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0) {
        mode_t mask = umask(0);
        umask(mask);
        return replace_file(path, 0666 & ~mask);
    }
    if (S_ISREG(file.st_mode))
        return replace_file(path, file.st_mode & 0777);
    FILE *device = fopen(path, "we");
    return write_held(device) && fclose(device) == 0;
}

void cli_finish(void)
{
    const char *path = cli_value("-o");
    if (json)
        print_json();
    if (held && fclose(held) != 0)
        cli_fail("out of memory");
    bool to_file = path && strcmp(path, "-") != 0;
    if (!(to_file ? write_file(path) : write_held(stdout)))
        cli_fail("cannot write %s: %s", to_file ? path : "the output", strerror(errno));
    free(held_text);
    cJSON_Delete(json);
    cJSON_Delete(notes);
    while (allocations) {
        struct allocation *previous = allocations->previous;
        free(allocations);
        allocations = previous;
    }
}
