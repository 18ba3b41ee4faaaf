/* Undoes what terminals, logs, JSON strings and web pages do to a table. */
#include <string.h>

#include "base/text.h"
#include "source/printout/words.h"

struct replacement {
    const char *from;
    char to; /* 0 for nothing */
};

static const struct replacement replacements[] = {
    {"\r\n", '\n'},
    {"\r", '\n'},
    /* Escapes of JSON, Python, syslog and Markdown. */
    {"\\t", '\t'},
    {"\\n", GT_ESCAPED_BREAK},
    {"\\r", 0},
    {"\\_", '_'},
    {"\\-", '-'},
    {"#011", '\t'},
    {"#012", GT_ESCAPED_BREAK},
    {"**", 0},
    /* What is left of the escape character before a colour code. */
    {"\x1b", 0},
    {"^[", 0},
    {"\\u001b", 0},
    {"\\x1b", 0},
    {"\\033", 0},
    {"#033", 0},
    {"\\e", 0},
    {u8"\u241b", 0},
    {u8"\u2190", 0},
    {u8"\ufffd", 0},
    /* HTML. */
    {"&nbsp;", ' '},
    {"&gt;", '>'},
    {"&quot;", '"'},
    {"&#9;", '\t'},
    {"&#x9;", '\t'},
    {"&#160;", ' '},
    /* Typography. */
    {u8"\u00a0", ' '},
    {u8"\u2002", ' '},
    {u8"\u2003", ' '},
    {u8"\u202f", ' '},
    {u8"\u3000", ' '},
    {u8"\u200b", 0},
    {u8"\ufeff", 0},
    {u8"\u2011", '-'},
    {u8"\u2013", '-'},
    {u8"\u2212", '-'},
    {u8"\u2026", '.'},
    {u8"\uff0c", ','},
    {u8"\uff1a", ':'},
    {u8"\u2502", '|'},
    {u8"\u2503", '|'},
    {u8"\u2551", '|'},
};

/* HTML tags, which may have attributes. */
static const struct replacement tags[] = {
    {"br", GT_ESCAPED_BREAK},
    {"p", 0},
    {"/p", GT_ESCAPED_BREAK},
    {"tr", GT_ESCAPED_BREAK},
    {"/tr", 0},
    {"td", '|'},
    {"/td", 0},
    {"th", '|'},
    {"/th", 0},
    {"span", 0},
    {"/span", 0},
    {"b", 0},
    {"/b", 0},
    {"strong", 0},
    {"/strong", 0},
    {"code", 0},
    {"/code", 0},
};

static const struct replacement *tag_at(const char *at, size_t *length)
{
    for (size_t i = 0; *at == '<' && i < GT_COUNT(tags); i++) {
        if (!gt_starts_with(at + 1, tags[i].from) || gt_is_letter(at[1 + strlen(tags[i].from)]))
            continue;
        *length = 2 + strcspn(at + 1, "<>\r\n");
        return at[*length - 1] == '>' ? &tags[i] : NULL;
    }
    return NULL;
}

static const struct replacement *replacement_at(const char *at, size_t *length)
{
    if (*at == ' ' || gt_is_letter(*at) || gt_is_digit(*at))
        return NULL;
    for (size_t i = 0; i < GT_COUNT(replacements); i++)
        if (*at == *replacements[i].from && gt_starts_with(at, replacements[i].from)) {
            *length = strlen(replacements[i].from);
            return &replacements[i];
        }
    return tag_at(at, length);
}

/* The length of a code such as "[4m", which often outlives its escape character; or 0. */
static size_t colour_code_at(const char *at, bool follows_escape)
{
    size_t length = *at == '?';
    if (at[length++] != '[')
        return 0;
    length += strspn(at + length, "0123456789;?");
    return at[length] == 'm' || (follows_escape && gt_is_letter(at[length])) ? length + 1 : 0;
}

/* Whether this is the blank that people put into a CPU list, as in "0-15, 32-47". */
static bool parts_ranges(const char *text, const char *at)
{
    if (*at != ' ' || at - text < 2 || at[-1] != ',' || !gt_is_digit(at[-2]))
        return false;
    size_t digits = strspn(at + 1, "0123456789");
    return digits && (at[1 + digits] == '-' || gt_starts_with(at + 1 + digits, u8"\u2013"));
}

char *gt_paste_clean(struct gt_arena *arena, const char *text)
{
    char *clean = GT_NEW(arena, char, strlen(text) + 1);
    if (!clean)
        return NULL;
    char *out = clean;
    for (const char *at = text; *at;) {
        size_t code = colour_code_at(at, at > text && at[-1] == '\x1b'), length = 0;
        const struct replacement *replacement = code ? NULL : replacement_at(at, &length);
        if (code) {
            at += code;
        } else if (parts_ranges(text, at)) {
            at++;
        } else if (replacement) {
            at += length;
            if (replacement->to)
                *out++ = replacement->to;
        } else {
            *out++ = *at++;
        }
    }
    return clean;
}
