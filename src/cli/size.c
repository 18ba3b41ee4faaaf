#include "cli/size.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Moves *cursor past a unit, and gives its bytes. */
static uint64_t scan_unit(const char **cursor)
{
    static const char prefixes[] = "KkMmGgTt";
    const char *prefix = **cursor ? strchr(prefixes, **cursor) : NULL;
    const char *rest = *cursor + (prefix != NULL);
    bool is_decimal = strncasecmp(rest, "B", 1) == 0;
    uint64_t bytes = 1;
    for (const char *each = prefixes; prefix && each <= prefix; each += 2)
        bytes *= is_decimal ? 1000 : 1024;
    *cursor = is_decimal ? rest + 1 : prefix && strncasecmp(rest, "iB", 2) == 0 ? rest + 2 : rest;
    return bytes;
}

bool cli_scan_size(const char **cursor, uint64_t *size)
{
    char *end;
    if (!strspn(*cursor, "0123456789"))
        return false;
    long double number = strtold(*cursor, &end);
    *cursor = end + strspn(end, " ");
    uint64_t unit = scan_unit(cursor);
    long double bytes = number * (long double)unit;
    if (bytes >= 0x1p64L)
        return false;
    *size = (uint64_t)bytes;
    long double fraction = bytes - (long double)*size;
    *size += fraction >= 0.5L;
    return unit > 1 || fraction == 0;
}
