#include <stdlib.h>

#include "cli/cli.h"

static cJSON *add(cJSON *parent, const char *key, cJSON *item)
{
    if (!(key ? cJSON_AddItemToObject(parent, key, item) : cJSON_AddItemToArray(parent, item)))
        cli_fail("out of memory");
    return item;
}

cJSON *cli_json_object(cJSON *parent, const char *key)
{
    return add(parent, key, cJSON_CreateObject());
}

cJSON *cli_json_array(cJSON *parent, const char *key)
{
    return add(parent, key, cJSON_CreateArray());
}

void cli_json_pack(cJSON *row)
{
    row->valuestring = cJSON_Print(row);
    if (!row->valuestring)
        cli_fail("out of memory");
    cJSON_Delete(row->child);
    row->child = NULL;
    row->type = cJSON_Raw;
}

void cli_json_string(cJSON *parent, const char *key, const char *value)
{
    add(parent, key, value ? cJSON_CreateString(value) : cJSON_CreateNull());
}

void cli_json_strings(cJSON *parent, const char *key, const char *const *values)
{
    for (cJSON *array = cli_json_array(parent, key); *values; values++)
        cli_json_string(array, NULL, *values);
}

void cli_json_id(cJSON *parent, const char *key, uint32_t value)
{
    add(parent, key, value == GPUTOPO_NONE ? cJSON_CreateNull() : cJSON_CreateNumber(value));
}

void cli_json_bool(cJSON *parent, const char *key, bool value)
{
    add(parent, key, cJSON_CreateBool(value));
}

void cli_json_answer(cJSON *parent, const char *key, gputopo_answer value)
{
    add(parent, key, value ? cJSON_CreateBool(value == GPUTOPO_ANSWER_YES) : cJSON_CreateNull());
}

void cli_json_number(cJSON *parent, const char *key, double value)
{
    /* Sizes and counts are whole, and stay exact. */
    char digits[32];
    snprintf(digits, sizeof digits, "%.6g", value);
    bool is_whole = value > -1e18 && value < 1e18 && value == (double)(int64_t)value;
    add(parent, key, cJSON_CreateNumber(is_whole ? value : strtod(digits, NULL)));
}

void cli_json_figure(cJSON *parent, const char *key, double value)
{
    if (value > 0)
        cli_json_number(parent, key, value);
    else
        cli_json_string(parent, key, NULL);
}
