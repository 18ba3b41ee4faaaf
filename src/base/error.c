#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"

enum {
    MESSAGE_SIZE = 1024
};

static _Thread_local char message[MESSAGE_SIZE];

void gt_error_set(const char *format, ...)
{
    /* An argument may be the current message. */
    char next[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    gt_vformat(next, sizeof next, format, arguments);
    va_end(arguments);
    gt_make_printable(next);
    memcpy(message, next, strlen(next) + 1);
}

void gt_error_locate(const char *format, ...)
{
    char where[MESSAGE_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    gt_vformat(where, sizeof where, format, arguments);
    va_end(arguments);
    gt_error_set("%s: %s", where, message);
}

const char *gputopo_last_error(void)
{
    return message;
}
