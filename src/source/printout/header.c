/* Finding a table by its header: a run of labels, the first of which also starts a row below. */
#include <string.h>

#include "source/printout/printout.h"

enum {
    LINES_BEFORE_FIRST_ROW = 3, /* a rule, or a log's own lines */
    WORDS_BEFORE_LABEL = 32     /* of a log prefix */
};

static bool is_sure_label(struct gt_word word)
{
    struct gt_pci_address address;
    return gt_word_stem(word) || gt_word_address(word, &address);
}

/* Whether a line is the rest of a header that a mailer wrapped: labels, then headings. */
static bool continues_header(struct gt_word word)
{
    while (gt_word_is_label(word) && !gt_word_is_known_cell(word)) {
        word = gt_word_next(word);
        if (!gt_word_in_line(word))
            return true;
    }
    return gt_word_take_heading(&word) != NULL;
}

/* Passes over labels, up to the repeat of the first that starts the rows. */
static void scan_labels(struct gt_header *header)
{
    struct gt_word word = gt_word_next(header->first_label);
    header->label_count = 1;
    while (gt_word_is_label(word) && !gt_word_equal(word, header->first_label)) {
        bool is_sure = is_sure_label(header->first_label);
        if (word.starts_line && !(is_sure && continues_header(word)))
            break;
        if (!is_sure && is_sure_label(word)) {
            /* What came before was a host name or the like. */
            header->start = header->first_label = word;
            header->label_count = 0;
        }
        header->label_count++;
        word = gt_word_next(word);
    }
    header->end = word;
}

/* Whether the word after the first label's repeat could be on the diagonal of a table. */
static bool is_first_cell(struct gt_word cell, const struct gt_header *header)
{
    struct gt_word end = header->end;
    bool is_number = gt_is_digit(*cell.text) && gt_word_is_cell(cell);
    if (!gt_word_in_line(cell) || !(is_number || gt_word_is_known_cell(cell)))
        return false;
    bool has_heading = gt_word_take_heading(&end) != NULL;
    if (!is_sure_label(header->first_label))
        return gt_word_is(cell, "X") && (header->label_count > 1 || has_heading);
    /* A lone label over a lone number is how logs look, too. */
    return header->label_count > 1 || has_heading ||
           ((!is_number || gt_word_is(cell, "0")) && !gt_word_in_line(gt_word_next(cell)));
}

static bool is_header(const struct gt_header *header)
{
    struct gt_word word = header->end;
    if (gt_word_in_line(word) && gt_word_is_known_cell(word))
        return false;
    for (uint32_t lines = 0, words = 0; word.length; word = gt_word_next(word)) {
        lines += word.starts_line;
        words = word.starts_line ? 0 : words + 1;
        if (lines > LINES_BEFORE_FIRST_ROW || words > WORDS_BEFORE_LABEL)
            return false;
        if (gt_word_equal(word, header->first_label))
            return is_first_cell(gt_word_next(word), header);
    }
    return false;
}

bool gt_header_find(struct gt_word word, struct gt_header *out)
{
    struct gt_word start = word;
    while (word.length) {
        if (word.starts_line)
            start = word;
        if (gt_word_take_heading(&word))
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
    for (const struct gt_stem_row *stem = gt_stem_rows; stem < gt_stem_rows + gt_stem_row_count;
         stem++)
        if (gt_starts_with_nocase(label.text, stem->text) &&
            !gt_is_letter(label.text[strlen(stem->text)]))
            return gt_name_index(gt_device_kind_names, stem->kind);
    bool is_like_first = strncmp(label.text, first.text, strcspn(first.text, "0123456789")) == 0;
    return is_like_first && !memchr(first.text, '_', first.length) ? GPUTOPO_DEVICE_ACCELERATOR
                                                                   : GPUTOPO_DEVICE_NIC;
}

static void read_headings(struct gt_table *table, struct gt_word *word)
{
    while (table->heading_count < GT_MAX_HEADINGS) {
        struct gt_heading heading = {.column = word->column};
        heading.row = gt_word_take_heading(word);
        if (!heading.row)
            return;
        table->headings[table->heading_count++] = heading;
    }
}

gputopo_status gt_header_read(struct gt_printout *printout, const struct gt_header *header,
                              struct gt_table *table)
{
    if (header->label_count > GT_MAX_DEVICES)
        return gt_fail(GPUTOPO_OVER_LIMIT,
                       "line %u: the table has more than the limit of %d devices",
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

const char *gt_find_fragment(struct gt_word word)
{
    for (; word.length; word = gt_word_next(word)) {
        if (!is_sure_label(word))
            continue;
        struct gt_word next = gt_word_next(word);
        if (gt_word_starts_paths(word) || (gt_word_in_line(next) && gt_word_take_heading(&next)))
            return word.text;
    }
    return NULL;
}
