#include "input/script/script_line.h"

#include "input/folded_stacks.h"
#include "input/lines.h"
#include "input/script/script_frame.h"

enum {
    WORDS_MAX = 24,    /* before the event: a thread's name has at most 8 */
    PERIOD_WIDTH = 10, /* perf prints "%10lu " */
    ID_WIDTH = 6,      /* and at least " %5d" */
    CPU_WIDTH = 4,     /* and, with -L, " %3d" */
};

struct word {
    const char *start, *end;
    size_t width; /* with the blanks before it */
};

static inline bool next_word(const char **at, struct word *word)
{
    const char *next = *at;
    while (*next == ' ') /* perf's padding, which is half of a line */
        next++;
    word->start = next += clf_count_blanks(next);
    while ((unsigned char)*next > ' ' || (*next && !clf_is_blank(*next)))
        next++;
    word->end = next;
    word->width = (size_t)(word->end - *at);
    *at = word->end;
    return word->start < word->end;
}

static bool is_number(struct word word, uint64_t *value)
{
    return clf_scan_decimal(&word.start, value) && word.start == word.end;
}

static bool is_hex(struct word word)
{
    uint64_t value;
    return clf_scan_hex(&word.start, &value) && word.start == word.end;
}

/* perf pads an address with blanks, never with zeros. */
static bool is_address(struct word word)
{
    return word.width >= CLF_ADDRESS_WIDTH && is_hex(word) &&
           (*word.start != '0' || word.end == word.start + 1);
}

static bool is_time(struct word word, uint64_t *time)
{
    uint64_t seconds;
    const char *at = word.start;
    if (word.end[-1] != ':' || !clf_scan_decimal(&at, &seconds) || *at++ != '.')
        return false;
    *time = seconds * 1000000000;
    for (uint64_t place = 100000000; clf_is_digit(*at); place /= 10)
        *time += place * (uint64_t)(*at++ - '0');
    return at + 1 == word.end;
}

static bool is_cpu(struct word word)
{
    return *word.start == '[' && word.end[-1] == ']' &&
           word.start + 1 + strspn(word.start + 1, "-0123456789") == word.end - 1;
}

static bool scan_id(const char **at, int32_t *id)
{
    uint64_t value;
    bool is_negative = **at == '-';
    *at += is_negative;
    if (!clf_scan_decimal(at, &value) || value > INT32_MAX)
        return false;
    *id = is_negative ? -1 : (int32_t)value;
    return true;
}

static bool is_ids(struct word word, int32_t *pid, int32_t *tid)
{
    int32_t first = -1, second;
    if (!scan_id(&word.start, &second))
        return false;
    if (*word.start == '/') {
        word.start++;
        first = second;
        if (!scan_id(&word.start, &second))
            return false;
    }
    if (word.start != word.end)
        return false;
    *pid = first;
    *tid = second;
    return true;
}

/* Whether the word is one that may come before an event: a number, a CPU, or PID/TID. */
static bool is_field(struct word word)
{
    uint64_t value;
    int32_t id;
    return is_number(word, &value) || is_cpu(word) || is_ids(word, &id, &id);
}

static bool is_made_of(struct word word, const char *characters)
{
    return strchr(characters, *word.start) &&
           word.start + strspn(word.start, characters) >= word.end;
}

static bool is_misc(struct word word)
{
    return is_made_of(word, "KUHGgMESp");
}

/* The field `tod` is two such words: "2024-05-01 12:00:00.000000". */
static bool is_date_or_clock(struct word word)
{
    return word.end - word.start >= 10 && (word.start[4] == '-' || word.start[2] == ':') &&
           is_made_of(word, "0123456789-:.");
}

/* Whether the word could be part of a thread's name, which perf may pad to 16 columns. */
static bool is_in_name_columns(const char *line, struct word word)
{
    return word.end - line <= CLF_THREAD_NAME_MAX + (*line == ' ');
}

/* Reads "COMM PID/TID [CPU] MISC DATE" from the right. */
static void parse_thread(const struct word *words, size_t count, struct clf_script_heading *heading)
{
    int32_t id;
    if (count > 1 && is_date_or_clock(words[count - 2]) && is_date_or_clock(words[count - 1]))
        count -= 2;
    if (count > 1 && is_field(words[count - 2]) && is_misc(words[count - 1]))
        count--;
    bool has_bare_cpu = count > 2 && words[count - 1].width == CPU_WIDTH &&
                        is_field(words[count - 1]) && words[count - 2].width >= ID_WIDTH &&
                        is_ids(words[count - 2], &id, &id);
    if (has_bare_cpu || (count > 0 && is_cpu(words[count - 1])))
        count--;
    if (count > 0 && (heading->has_ids = is_ids(words[count - 1], &heading->pid, &heading->tid)))
        count--;
    if (count > 0) {
        heading->comm = words[0].start;
        heading->comm_length = (size_t)(words[count - 1].end - words[0].start);
    }
}

static bool has_trailing_field(const char *at, const char *end)
{
    if (clf_has_branch_flags(at, (size_t)(end - at)))
        return true;
    for (struct word word; next_word(&at, &word) && word.start < end;)
        if (clf_is_trailing_field(word.start))
            return true;
    return false;
}

/* The sampled address is the last before any trailing field: `-F +addr` and `+weight` put numbers
 * of the same width before it. */
static const char *find_frame(const char *at)
{
    const char *frame = NULL;
    struct word word;
    for (bool first = true; next_word(&at, &word); first = false) {
        if (!is_address(word) && !(first && is_hex(word) && strstr(at, " (")))
            continue;
        if (frame && has_trailing_field(frame, word.start))
            break;
        frame = word.start;
    }
    return frame;
}

static bool is_record(struct word word, struct clf_script_heading *heading)
{
    if (*word.start == 'P' && strncmp(word.start, "PERF_RECORD_", 12) == 0)
        heading->record = word.start + 12;
    return heading->record;
}

static bool is_event(struct word word)
{
    return word.end[-1] == ':' && !is_made_of(word, "0123456789.:") &&
           !clf_is_trailing_field(word.start);
}

static void set_event(const char *line, struct word word, struct clf_script_heading *heading)
{
    heading->event = word.start;
    heading->event_length = (size_t)(word.end - word.start) - 1;
    heading->is_metric = word.start > line && strncmp(word.start - 1, "\tmetric:", 8) == 0;
}

static void parse_after_time(const char *line, const char *rest, struct clf_script_heading *heading)
{
    const char *at = rest;
    struct word word;
    if (!next_word(&at, &word) || is_record(word, heading))
        return;
    if (word.width < CLF_ADDRESS_WIDTH && is_number(word, &heading->period)) {
        heading->has_period = true;
        rest = at;
        if (!next_word(&at, &word))
            return;
    }
    if (is_event(word)) {
        set_event(line, word, heading);
        rest = at;
    }
    heading->frame = find_frame(rest);
}

/* Sets the heading's period, event and frame. Returns how many words come before them. */
static size_t parse_untimed(const char *line, const struct word *words, size_t count,
                            struct clf_script_heading *heading)
{
    size_t end = 0, event = count;
    bool follows_field = false;
    for (; end < count && !is_address(words[end]); end++) {
        bool may_be_name = is_in_name_columns(line, words[end]);
        if (!may_be_name && is_record(words[end], heading))
            return 0;
        bool is_after_field = end > 0 && is_field(words[end - 1]);
        if (is_event(words[end]) && (is_after_field || !follows_field)) {
            event = end;
            follows_field = is_after_field;
        }
        if (!may_be_name && follows_field && (event == end || !is_field(words[end])))
            break;
    }
    /* A name such as "db: writer", in a layout without events, is followed by fields alone. */
    if (event + 1 < end && is_in_name_columns(line, words[event]) && is_field(words[end - 1]) &&
        (end == count || is_address(words[end])))
        event = count;
    if (event < count) {
        set_event(line, words[event], heading);
        heading->frame = find_frame(words[event].end);
        end = event;
    } else if (end < count) {
        heading->frame = find_frame(words[end].end - words[end].width);
    }
    heading->has_period = end > 0 && words[end - 1].width >= PERIOD_WIDTH + (size_t)(end > 1) &&
                          is_number(words[end - 1], &heading->period);
    return end - heading->has_period;
}

/* Whether the word is a thread ID in perf's own columns, after a name. */
static bool ends_name(const char *line, const struct word *words, size_t count, size_t at)
{
    int32_t id;
    if (!is_in_name_columns(line, words[at - 1]) || !is_ids(words[at], &id, &id) ||
        words[at].width < ID_WIDTH)
        return false;
    bool is_padded = words[at].width > 1 + (size_t)(words[at].end - words[at].start);
    if (is_padded)
        return words[at].width < PERIOD_WIDTH ||
               memchr(words[at].start, '/', (size_t)(words[at].end - words[at].start));
    /* With its spaces collapsed, a period follows a time, and an address follows an event. */
    uint64_t time;
    return words[at - 1].end[-1] != ':' || at + 1 == count || is_field(words[at + 1]) ||
           is_address(words[at + 1]) || (is_event(words[at + 1]) && !is_time(words[at - 1], &time));
}

/* Whether a time in the columns of a thread's name, with no later one, is part of that name. A real
 * time has six or nine decimals, or else follows an ID; and no ID follows it. */
static bool is_time_in_name(const char *line, const struct word *words, size_t count, size_t at)
{
    for (size_t later = at + 1; later < count; later++)
        if (ends_name(line, words, count, later))
            return true;
    return words[at].end - strchr(words[at].start, '.') < 8 &&
           (at == 0 || !(is_field(words[at - 1]) || is_misc(words[at - 1])));
}

void clf_parse_script_heading(const char *line, struct clf_script_heading *heading)
{
    *heading = (struct clf_script_heading){.pid = -1, .tid = -1};
    struct word words[WORDS_MAX];
    size_t count = 0, time_at = 0;
    bool is_past_fields = false;
    for (const char *at = line; count < WORDS_MAX && next_word(&at, &words[count]);) {
        struct word word = words[count++];
        bool may_be_name = is_in_name_columns(line, word);
        uint64_t time;
        if (!is_past_fields && is_time(word, &time)) {
            heading->has_time = true;
            heading->time = time;
            time_at = count - 1;
            if (!may_be_name)
                break;
        } else if (!may_be_name && (heading->has_time || is_address(word))) {
            /* Before either, any word may be a name's: other tools write longer ones than perf. */
            is_past_fields |= !is_field(word) && !is_misc(word) && !is_date_or_clock(word);
        }
    }
    if (heading->has_time && is_in_name_columns(line, words[time_at]))
        heading->has_time = !is_time_in_name(line, words, count, time_at);
    if (heading->has_time)
        parse_after_time(line, words[time_at].end, heading);
    parse_thread(words, heading->has_time ? time_at : parse_untimed(line, words, count, heading),
                 heading);
}

bool clf_is_trace_error(const char *line)
{
    static const char start[] = " instruction trace error type ";
    return strncmp(line, start, sizeof start - 1) == 0;
}

bool clf_is_script_line(const char *line)
{
    struct clf_script_heading heading;
    clf_parse_script_heading(line, &heading);
    if (clf_is_trace_error(line) ||
        (heading.has_time && (heading.event || heading.frame || heading.has_ids)))
        return true;
    /* A folded stack's weight may stand in a wide column too. */
    if (clf_is_folded_line(line) && (strchr(line, ';') || (heading.comm && !heading.has_ids)) &&
        (!heading.frame || !strchr(heading.frame, ' ')))
        return false;
    return heading.frame || (heading.event && heading.has_ids && line[strlen(line) - 1] == ':') ||
           (clf_is_blank(*line) && clf_is_script_frame(line, strlen(line)));
}
