#include "input/folded_stacks.h"

#include "base/memory.h"
#include "input/folded_columns.h"
#include "input/lines.h"

#include <inttypes.h>
#include <stdlib.h>

/* Tools write either counts of samples or their periods. This many samples would take hours. */
#define PLAUSIBLE_SAMPLES 10000000

struct folded {
    struct clf_lines lines;
    struct clf_profile *profile;
    struct clf_intern names;
    uint32_t *frame_of_name;
    uint32_t *frames; /* filled from the end, so that the leaf comes first */
    uint32_t event;
    bool has_rounded;
    struct clf_folded_columns columns;
    uint64_t hashed, first_hashed; /* lines that begin with # */
};

/* The last word, or NULL if no blank comes before it. */
static const char *last_word(const char *line, size_t length)
{
    while (length > 0 && !clf_is_blank(line[length - 1]))
        length--;
    return length > 0 ? line + length : NULL;
}

/* Some tools write fractions, and awk writes large sums as 1.5e+09. */
static bool parse_weight(const char *word, uint64_t *weight, bool *is_rounded)
{
    const char *at = word;
    if (!clf_scan_decimal(&at, weight) || *weight > INT64_MAX)
        return false;
    if (!*at)
        return true;
    char *end;
    double value = strtod(word, &end);
    if (*end || !strchr(".eE", *at) || value >= 0x1p63)
        return false;
    *weight = (uint64_t)value;
    double fraction = value - (double)*weight;
    *weight += fraction >= 0.5;
    *is_rounded |= fraction > 0;
    return true;
}

bool clf_is_folded_line(const char *line)
{
    const char *word = last_word(line, strlen(line));
    return word && clf_is_digit(word[*word == '-']) && !word[strspn(word, "0123456789.,eE+-")];
}

/* Prose has a blank after a semicolon, and more words than a lone frame with its weight. */
bool clf_is_hashed_stack(const char *line)
{
    if (!clf_is_folded_line(line))
        return false;
    const char *semicolon = strchr(line, ';');
    if (semicolon)
        return !clf_is_blank(semicolon[1]);
    size_t first_word = strcspn(line, " \t");
    return first_word > strspn(line, "#") &&
           line + first_word + clf_count_blanks(line + first_word) == last_word(line, strlen(line));
}

static uint32_t frame_named(struct folded *folded, const char *name, size_t length)
{
    uint32_t known = folded->names.count, number = clf_intern(&folded->names, name, length);
    if (number == known) {
        folded->frame_of_name = clf_grow(folded->frame_of_name, known, sizeof(uint32_t));
        folded->frame_of_name[number] = clf_profile_add_frame(
            folded->profile, &(struct clf_frame){.symbol = length ? name : NULL});
    }
    return folded->frame_of_name[number];
}

static void read_stack(struct folded *folded, char *name)
{
    struct clf_lines *lines = &folded->lines;
    const char *word = last_word(lines->text, lines->length);
    uint64_t weight;
    if (!word || !parse_weight(word, &weight, &folded->has_rounded)) {
        if (lines->is_unended && lines->number > 1 && !clf_is_folded_line(name))
            clf_lines_mark_cut(lines);
        else
            clf_lines_fail(lines,
                           "a folded stack ends in a space and a weight from 0 to 2^63 - 1, "
                           "not in '%.60s'",
                           word ? word : name);
        return;
    }
    char *end = name + (word - name);
    while (end > name && clf_is_blank(end[-1]))
        end--;
    clf_folded_columns_add(&folded->columns, name, (size_t)(end - name), weight, lines->number);
    if (*name == '#' && folded->hashed++ == 0)
        folded->first_hashed = lines->number;
    struct clf_stack stack = {.event = folded->event, .samples = weight, .period = weight};
    for (char *stop; name <= end; name = stop + 1) {
        if (stack.depth == CLF_STACK_DEPTH_MAX) {
            clf_lines_fail(lines, "the stack is deeper than the limit of %d frames",
                           CLF_STACK_DEPTH_MAX);
            return;
        }
        if (!(stop = memchr(name, ';', (size_t)(end - name))))
            stop = end;
        *stop = '\0';
        folded->frames[CLF_STACK_DEPTH_MAX - ++stack.depth] =
            frame_named(folded, name, (size_t)(stop - name));
    }
    stack.frames = folded->frames + CLF_STACK_DEPTH_MAX - stack.depth;
    if (weight > 0)
        clf_profile_add_stack(folded->profile, &stack);
}

static void judge_ambiguous_lines(struct folded *folded)
{
    const char *name = clf_stream_name(folded->lines.reading->stream);
    const struct clf_folded_columns *columns = &folded->columns;
    if (clf_folded_columns_are_two(columns)) {
        folded->lines.number = columns->first_with_number;
        clf_lines_fail(&folded->lines,
                       "every stack has two counts, as in a differential file; give `clearfiber "
                       "diff` the two profiles, or keep one column. If the first number is part of "
                       "a name, put a tab before the weight");
    } else if (2 * columns->with_number > columns->stacks) {
        clf_profile_warn(folded->profile,
                         "%s, line %" PRIu64 ": most stacks end in two numbers, and the first is "
                         "read as part of a name",
                         name, columns->first_with_number);
    }
    if (folded->hashed > 0)
        clf_profile_warn(folded->profile,
                         "%s, line %" PRIu64 ": it begins with #, but is read as a stack (%" PRIu64
                         " in all)",
                         name, folded->first_hashed, folded->hashed);
}

bool clf_read_folded(const struct clf_reading *reading, struct clf_error *error)
{
    struct folded folded = {.profile = reading->profile,
                            .frames = clf_resize(NULL, CLF_STACK_DEPTH_MAX, sizeof(uint32_t)),
                            .event = clf_profile_add_event(reading->profile, "samples", "samples")};
    clf_lines_init(&folded.lines, reading, error);
    while (clf_lines_next(&folded.lines)) {
        char *text = folded.lines.text + clf_count_blanks(folded.lines.text);
        if (*text && (*text != '#' || clf_is_hashed_stack(text)))
            read_stack(&folded, text);
    }
    judge_ambiguous_lines(&folded);
    if (folded.has_rounded)
        clf_profile_warn(reading->profile,
                         "%s has weights with a decimal point, which were rounded to whole numbers",
                         clf_stream_name(reading->stream));
    struct clf_event *event = &reading->profile->events[folded.event];
    bool has_weights = folded.has_rounded || event->samples > PLAUSIBLE_SAMPLES;
    event->counts = has_weights ? CLF_COUNTS_ABSENT : CLF_COUNTS_ASSUMED;
    clf_folded_columns_deinit(&folded.columns);
    clf_intern_deinit(&folded.names);
    free(folded.frame_of_name);
    free(folded.frames);
    return clf_lines_deinit(&folded.lines);
}
