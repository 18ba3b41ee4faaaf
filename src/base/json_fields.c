/* The table-driven half of json.h. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/cpuset.h"
#include "base/json.h"
#include "base/number.h"
#include "base/pci.h"

/* Far above any rate, size or FLOP/s figure in the units that the files use. */
#define LARGEST_REAL 1e12
/* Far below any, and large enough that a time stays finite. */
#define SMALLEST_REAL 1e-9

static gputopo_status expected(const char *what)
{
    return gt_fail(GPUTOPO_BAD_INPUT, "expected %s", what);
}

static gputopo_status read_string(struct gt_arena *arena, const cJSON *value, const char **out)
{
    if (!cJSON_IsString(value))
        return expected("text in quotes");
    if (strlen(value->valuestring) > GT_MAX_NAME_BYTES)
        return gt_fail(GPUTOPO_OVER_LIMIT, "the text is longer than the limit of %d bytes",
                       GT_MAX_NAME_BYTES);
    *out = gt_arena_string(arena, value->valuestring);
    return arena->failed ? gt_no_memory() : GPUTOPO_OK;
}

static gputopo_status read_strings(struct gt_arena *arena, const cJSON *value,
                                   const char *const **out)
{
    if (!cJSON_IsArray(value))
        return expected("a list of texts");
    const char **strings = GT_NEW(arena, const char *, (size_t)cJSON_GetArraySize(value) + 1);
    if (!strings)
        return GPUTOPO_NO_MEMORY;
    *out = strings;
    for (const cJSON *item = value->child; item; item = item->next) {
        GT_TRY(read_string(arena, item, strings));
        strings += *strings != NULL;
    }
    return GPUTOPO_OK;
}

static gputopo_status read_whole(const cJSON *value, uint32_t most, uint32_t *out)
{
    double number = value->valuedouble;
    if (!cJSON_IsNumber(value) || number < 0 || number != floor(number))
        return expected("a whole number, 0 or more");
    most = most ? most : GPUTOPO_NONE - 1;
    if (number > most)
        return gt_fail(GPUTOPO_OVER_LIMIT, "%g is past the limit of %u", number, most);
    *out = (uint32_t)number;
    return GPUTOPO_OK;
}

static gputopo_status read_real(const cJSON *value, bool giga, double *out)
{
    if (!cJSON_IsNumber(value) || !(value->valuedouble >= 0 && value->valuedouble <= LARGEST_REAL))
        return expected("a finite number, 0 or more");
    if (value->valuedouble > 0 && value->valuedouble < SMALLEST_REAL)
        return expected("0, or a number of at least 1e-9");
    *out = giga ? round(value->valuedouble * 1e9) : value->valuedouble;
    return GPUTOPO_OK;
}

static gputopo_status read_choice(const char *word, const char *const *choices, int32_t *out)
{
    char all[256] = "";
    for (int32_t i = 0; word && choices[i]; i++) {
        if (gt_equal_nocase(word, choices[i])) {
            *out = i;
            return GPUTOPO_OK;
        }
    }
    for (size_t i = 1, used = 0; choices[i] && used < sizeof all; i++)
        used +=
            (size_t)snprintf(all + used, sizeof all - used, "%s%s", used ? ", " : "", choices[i]);
    return gt_fail(GPUTOPO_BAD_INPUT, "expected one of %s", all);
}

static gputopo_status read_cpus(struct gt_arena *arena, const char *list,
                                const struct gt_cpuset **out)
{
    struct gt_cpuset set;
    GT_TRY(gt_cpuset_parse(&set, list));
    *out = gt_cpuset_keep(arena, &set);
    return *out ? GPUTOPO_OK : GPUTOPO_NO_MEMORY;
}

static gputopo_status read_pcie_mode(const char *word, struct gt_pcie_mode *mode)
{
    *mode = (struct gt_pcie_mode){0};
    bool valid = gt_scan_decimal(&word, &mode->generation);
    if (*word == 'x') {
        word++;
        valid = gt_scan_decimal(&word, &mode->width);
    }
    if (!valid || *word || mode->generation > GT_MAX_PCIE_GENERATION ||
        mode->width > GT_MAX_PCIE_WIDTH)
        return expected("a PCIe generation and width such as \"4x16\"");
    return GPUTOPO_OK;
}

static gputopo_status read_field(struct gt_arena *arena, const cJSON *value,
                                 const struct gt_json_field *field, void *member)
{
    const char *word = cJSON_IsString(value) ? value->valuestring : "";
    switch (field->type) {
    case GT_JSON_STRING:
        return read_string(arena, value, member);
    case GT_JSON_STRINGS:
        return read_strings(arena, value, member);
    case GT_JSON_BOOL:
        *(bool *)member = cJSON_IsTrue(value);
        return cJSON_IsBool(value) ? GPUTOPO_OK : expected("true or false");
    case GT_JSON_ANSWER:
        *(gputopo_answer *)member = cJSON_IsTrue(value) ? GPUTOPO_ANSWER_YES : GPUTOPO_ANSWER_NO;
        return cJSON_IsBool(value) ? GPUTOPO_OK : expected("true or false");
    case GT_JSON_COUNT:
    case GT_JSON_ID:
        return read_whole(value, field->most, member);
    case GT_JSON_HEX:
        return gt_scan_hex(&word, member) && !*word ? GPUTOPO_OK
                                                    : expected("hexadecimal digits in quotes");
    case GT_JSON_REAL:
    case GT_JSON_GIGA:
        return read_real(value, field->type == GT_JSON_GIGA, member);
    case GT_JSON_CHOICE:
        return read_choice(gt_arena_string(arena, word), field->choices, member);
    case GT_JSON_CPUS:
        return cJSON_IsString(value) ? read_cpus(arena, word, member)
                                     : expected("a CPU list in quotes, such as \"0-15\"");
    case GT_JSON_ADDRESS:
        return gt_pci_address_parse(word, member)
                   ? GPUTOPO_OK
                   : expected("a PCI address such as \"0000:07:00.0\"");
    case GT_JSON_PCIE_MODE:
        return read_pcie_mode(word, member);
    case GT_JSON_OTHER:
        break;
    }
    return GPUTOPO_OK;
}

gputopo_status gt_json_read_fields(struct gt_arena *arena, const cJSON *object,
                                   const struct gt_json_field *fields, void *out,
                                   const char **unknown_key)
{
    uint64_t seen = 0;
    if (!cJSON_IsObject(object))
        return expected("an object in curly brackets");
    for (const cJSON *value = object->child; value; value = value->next) {
        const struct gt_json_field *field = fields;
        while (field->key &&
               (*field->key != *value->string || strcmp(field->key, value->string) != 0))
            field++;
        if (!field->key) {
            if (!unknown_key)
                return gt_fail(GPUTOPO_BAD_INPUT, "unknown key \"%.60s\"", value->string);
            if (!*unknown_key)
                *unknown_key = value->string;
            continue;
        }
        uint64_t bit = UINT64_C(1) << (field - fields);
        if (seen & bit)
            return gt_fail(GPUTOPO_BAD_INPUT, "the key \"%s\" is given twice", field->key);
        seen |= bit;
        if (cJSON_IsNull(value))
            continue;
        gputopo_status status = read_field(arena, value, field, (char *)out + field->offset);
        if (status != GPUTOPO_OK)
            return gt_fail_in(status, "%s", field->key);
    }
    return GPUTOPO_OK;
}

/* Leaves `text` empty for a member that is zero or is not written as a string. */
static void print_as_string(struct gt_text *text, const struct gt_json_field *field,
                            const void *member)
{
    char address[GT_PCI_ADDRESS_SIZE];
    const struct gt_pcie_mode *mode = field->type == GT_JSON_PCIE_MODE ? member : NULL;
    if (field->type == GT_JSON_STRING && *(const char *const *)member)
        gt_text_puts(text, *(const char *const *)member);
    if (field->type == GT_JSON_HEX && *(const uint32_t *)member)
        gt_text_printf(text, "%04x", *(const uint32_t *)member);
    if (field->type == GT_JSON_CHOICE && *(const int32_t *)member)
        gt_text_puts(text, field->choices[*(const int32_t *)member]);
    if (field->type == GT_JSON_CPUS && *(const struct gt_cpuset *const *)member)
        gt_cpuset_print(text, *(const struct gt_cpuset *const *)member);
    if (field->type == GT_JSON_ADDRESS && ((const struct gt_pci_address *)member)->known)
        gt_text_puts(text, gt_pci_address_format(*(const struct gt_pci_address *)member, address));
    if (mode && mode->generation)
        gt_text_printf(text, "%u", mode->generation);
    if (mode && mode->width)
        gt_text_printf(text, "x%u", mode->width);
}

static bool write_field(cJSON *object, const struct gt_json_field *field, const void *member)
{
    const char *key = field->key;
    switch (field->type) {
    case GT_JSON_BOOL:
        return !*(const bool *)member || cJSON_AddTrueToObject(object, key);
    case GT_JSON_ANSWER: {
        gputopo_answer answer = *(const gputopo_answer *)member;
        return !answer || cJSON_AddBoolToObject(object, key, answer == GPUTOPO_ANSWER_YES);
    }
    case GT_JSON_COUNT:
    case GT_JSON_ID: {
        uint32_t number = *(const uint32_t *)member;
        return number == (field->type == GT_JSON_ID ? GPUTOPO_NONE : 0) ||
               cJSON_AddNumberToObject(object, key, number);
    }
    case GT_JSON_REAL:
    case GT_JSON_GIGA: {
        double number = *(const double *)member;
        number = field->type == GT_JSON_GIGA ? round(number) / 1e9 : number;
        return number == 0 || cJSON_AddNumberToObject(object, key, number);
    }
    default: {
        struct gt_text text = {0};
        print_as_string(&text, field, member);
        bool written =
            !text.failed && (!text.length || cJSON_AddStringToObject(object, key, text.data));
        gt_text_release(&text);
        return written;
    }
    }
}

bool gt_json_write_fields(cJSON *object, const struct gt_json_field *fields, const void *in)
{
    bool written = object != NULL;
    for (const struct gt_json_field *field = fields; written && field->key; field++)
        written = write_field(object, field, (const char *)in + field->offset);
    return written;
}
