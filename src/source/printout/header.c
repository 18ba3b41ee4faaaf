/* Finding a table by its header: a run of labels, the first of which also starts a row below. */
#include <string.h>

#include "source/printout/printout.h"

enum {
    LINES_BEFORE_FIRST_ROW = 3, /* a rule, or a log's own lines */
    WORDS_BEFORE_LABEL = 32     /* of a log prefix */
};

/* The heading that starts at *word, which then moves past it; or NULL. */
static const struct gt_heading_row *take_heading(struct gt_word *word)
{
    for (uint32_t i = 0; i < gt_heading_row_count; i++) {
        const char *rest = gt_heading_rows[i].text;
        struct gt_word at = *word;
        while (*rest && strcspn(rest, " ") == at.length) {
            uint32_t same = 0;
            while (same < at.length && gt_to_lower(rest[same]) == gt_to_lower(at.text[same]))
                same++;
            if (same < at.length)
                break;
            rest += same + (rest[same] == ' ');
            at = gt_word_next(at);
        }
        if (!*rest) {
            *word = at;
            return &gt_heading_rows[i];
        }
    }
    return NULL;
}

/* Whether a line is the rest of a header that a mailer wrapped: labels, then headings. */
static bool continues_header(struct gt_word word)
{
    while (gt_word_is_label(word) && !gt_word_is_known_cell(word)) {
        word = gt_word_next(word);
        if (!gt_word_in_line(word))
            return true;
    }
    return take_heading(&word) != NULL;
}

/* Passes over labels, up to the repeat of the first that starts the rows. */
static void scan_labels(struct gt_header *header)
{
    struct gt_word word = gt_word_next(header->first_label);
    header->label_count = 1;
    while (gt_word_is_label(word) && !gt_word_equal(word, header->first_label)) {
        bool has_stem = gt_word_stem(header->first_label) != NULL;
        if (word.starts_line && !(has_stem && continues_header(word)))
            break;
        if (!has_stem && gt_word_stem(word)) {
            /* What came before was a host name or the like. */
            header->start = header->first_label = word;
            header->label_count = 0;
        }
        header->label_count++;
        word = gt_word_next(word);
    }
    header->end = word;
}

static bool starts_first_row(struct gt_word word, const struct gt_header *header)
{
    if (!gt_word_equal(word, header->first_label))
        return false;
    struct gt_word cell = gt_word_next(word);
    if (!gt_word_in_line(cell) || !gt_word_is_cell(cell))
        return false;
    /* One label over one cell is too little to go by, unless both are well known. */
    struct gt_pci_address address;
    if (gt_word_stem(word) || gt_word_address(word, &address))
        return header->label_count > 1 || gt_word_is(cell, "X") || gt_word_is(cell, "SELF") ||
               ((gt_word_is(cell, "0") || gt_term_of(cell)) &&
                !gt_word_in_line(gt_word_next(cell)));
    return header->label_count > 1 && gt_word_is(cell, "X");
}

static bool has_first_row(const struct gt_header *header)
{
    struct gt_word word = header->end;
    for (uint32_t lines = 0, words = 0; word.length; word = gt_word_next(word)) {
        lines += word.starts_line;
        words = word.starts_line ? 0 : words + 1;
        if (lines > LINES_BEFORE_FIRST_ROW || words > WORDS_BEFORE_LABEL + header->label_count)
            return false;
        if (starts_first_row(word, header))
            return true;
    }
    return false;
}

/* Whether the labels head columns, and are not part of a sentence or of a longer header. */
static bool is_header(const struct gt_header *header)
{
    struct gt_word end = header->end;
    bool has_stem = gt_word_stem(header->first_label) != NULL;
    if (take_heading(&end))
        return has_stem || has_first_row(header);
    bool is_alone = !gt_word_in_line(end);
    if (!is_alone && (header->label_count == 1 || gt_word_is_known_cell(end)))
        return false;
    if (!has_first_row(header))
        return false;
    /* A title such as "Topology of GPU0" is no header, if the real one follows. */
    struct gt_header next = {.first_label = is_alone ? end : gt_word_next_line(end)};
    return !gt_word_equal(next.first_label, header->first_label) ||
           starts_first_row(next.first_label, header);
}

bool gt_header_find(struct gt_word word, struct gt_header *out)
{
    struct gt_word start = word;
    while (word.length) {
        if (word.starts_line)
            start = word;
        if (take_heading(&word))
            continue;
        if (gt_word_is_label(word)) {
            *out = (struct gt_header){.start = start, .first_label = word};
            scan_labels(out);
            if (is_header(out))
                return true;
            word = out->end;
        } else {
            word = gt_word_next(word);
        }
        start = word;
    }
    return false;
}

/* Labels without a known stem are accelerators while they resemble the first, and then NICs. */
static gputopo_device_kind kind_of(struct gt_word label, struct gt_word first)
{
    const struct gt_stem_row *stem = gt_word_stem(label);
    if (stem)
        return gt_name_index(gt_device_kind_names, stem->kind);
    bool is_like_first = strncmp(label.text, first.text, strcspn(first.text, "0123456789")) == 0;
    return is_like_first && *first.text < 'a' ? GPUTOPO_DEVICE_ACCELERATOR : GPUTOPO_DEVICE_NIC;
}

static void read_headings(struct gt_table *table, struct gt_word *word)
{
    while (table->heading_count < GT_MAX_HEADINGS) {
        struct gt_heading heading = {.column = word->column};
        heading.row = take_heading(word);
        if (!heading.row)
            return;
        table->headings[table->heading_count++] = heading;
    }
}

gputopo_status gt_header_read(struct gt_printout *printout, const struct gt_header *header,
                              struct gt_table *table)
{
    if (header->label_count > GT_MAX_DEVICES)
        return gt_fail(GPUTOPO_OVER_LIMIT, "line %u: the table has more than the limit of %d devices",
                       gt_line_number(printout->text, header->start.text), GT_MAX_DEVICES);
    struct gt_word word = header->start;
    table->start = word.text;
    read_headings(table, &word);
    table->leading_count = table->heading_count;
    for (word = header->first_label; word.text < header->end.text; word = gt_word_next(word)) {
        struct gt_row *row = GT_APPEND(&printout->scratch, table->rows);
        if (!row)
            return GPUTOPO_NO_MEMORY;
        *row = (struct gt_row){.label = word, .node = GPUTOPO_NONE, .memory_node = GPUTOPO_NONE};
        row->kind = gt_word_address(word, &row->address) ? GPUTOPO_DEVICE_GPU
                                                         : kind_of(word, header->first_label);
    }
    read_headings(table, &word);
    table->has_unknown_headings =
        gt_word_in_line(word) && !gt_word_equal(word, header->first_label);
    return GPUTOPO_OK;
}

const char *gt_find_stray_row(struct gt_word word)
{
    for (; word.length; word = gt_word_next(word)) {
        if (!gt_word_stem(word))
            continue;
        struct gt_word first = gt_word_next(word), second = gt_word_next(first);
        if (gt_word_in_line(first) && gt_word_in_line(second) && gt_word_is_known_cell(first) &&
            gt_word_is_known_cell(second))
            return word.text;
    }
    return NULL;
}
