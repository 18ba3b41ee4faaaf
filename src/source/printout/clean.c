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
    {"<br>", GT_ESCAPED_BREAK},
    {"<br/>", GT_ESCAPED_BREAK},
    {"<br />", GT_ESCAPED_BREAK},
    {"<p>", 0},
    {"</p>", GT_ESCAPED_BREAK},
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
    {u8"\u2502", '|'},
};

static const struct replacement *replacement_at(const char *at)
{
    if (*at == ' ' || gt_is_letter(*at) || gt_is_digit(*at))
        return NULL;
    for (size_t i = 0; i < GT_COUNT(replacements); i++)
        if (*at == *replacements[i].from && gt_starts_with(at, replacements[i].from))
            return &replacements[i];
    return NULL;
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

char *gt_paste_clean(struct gt_arena *arena, const char *text)
{
    char *clean = GT_NEW(arena, char, strlen(text) + 1);
    if (!clean)
        return NULL;
    char *out = clean;
    for (const char *at = text; *at;) {
        size_t code = colour_code_at(at, at > text && at[-1] == '\x1b');
        const struct replacement *replacement = code ? NULL : replacement_at(at);
        if (code) {
            at += code;
        } else if (replacement) {
            at += strlen(replacement->from);
            if (replacement->to)
                *out++ = replacement->to;
        } else {
            *out++ = *at++;
        }
    }
    return clean;
}
