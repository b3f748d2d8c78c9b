#include "input/script/script_line.h"

#include "input/folded_stacks.h"
#include "input/lines.h"

enum {
    WORDS_MAX = 24,     /* before the event: a thread's name has at most 15 bytes */
    PERIOD_WIDTH = 10,  /* perf prints "%10lu " */
    ADDRESS_WIDTH = 17, /* and " %16lx" */
};

struct word {
    const char *start, *end;
    size_t width; /* with the blanks before it */
};

static bool next_word(const char **at, struct word *word)
{
    word->start = word->end = *at + clf_count_blanks(*at);
    while (*word->end && !clf_is_blank(*word->end))
        word->end++;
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

static bool is_address(struct word word)
{
    return word.width >= ADDRESS_WIDTH && is_hex(word);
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

/* Reads "COMM PID/TID [CPU] MISC" from the right. */
static void parse_thread(const struct word *words, size_t count, struct clf_script_heading *heading)
{
    if (count > 1 && is_field(words[count - 2]) &&
        words[count - 1].start + strspn(words[count - 1].start, "KUHGgMESp") ==
            words[count - 1].end)
        count--;
    if (count > 0 && is_cpu(words[count - 1]))
        count--;
    if (count > 0 && is_ids(words[count - 1], &heading->pid, &heading->tid))
        count--;
    if (count > 0) {
        heading->comm = words[0].start;
        heading->comm_length = (size_t)(words[count - 1].end - words[0].start);
    }
}

/* The sampled address is the last on the line: `-F +addr` puts a data address before it. */
static const char *find_frame(const char *at)
{
    const char *frame = NULL;
    struct word word;
    for (bool first = true; next_word(&at, &word); first = false)
        if (is_address(word) || (first && is_hex(word) && *at && at[strlen(at) - 1] == ')'))
            frame = word.start;
    return frame;
}

static bool is_record(struct word word, struct clf_script_heading *heading)
{
    if (*word.start == 'P' && strncmp(word.start, "PERF_RECORD_", 12) == 0)
        heading->record = word.start + 12;
    return heading->record;
}

static void set_event(struct word word, struct clf_script_heading *heading)
{
    heading->event = word.start;
    heading->event_length = (size_t)(word.end - word.start) - 1;
}

static void parse_after_time(const char *rest, struct clf_script_heading *heading)
{
    const char *at = rest;
    struct word word;
    if (!next_word(&at, &word) || is_record(word, heading))
        return;
    if (word.width < ADDRESS_WIDTH && is_number(word, &heading->period)) {
        heading->has_period = true;
        rest = at;
        if (!next_word(&at, &word))
            return;
    }
    if (word.end[-1] == ':') {
        set_event(word, heading);
        rest = at;
    }
    heading->frame = find_frame(rest);
}

/* Sets the heading's period, event and frame. Returns how many words come before them. */
static size_t parse_untimed(const struct word *words, size_t count,
                            struct clf_script_heading *heading)
{
    size_t end = 0, event = count;
    for (; end < count && !is_address(words[end]); end++) {
        if (is_record(words[end], heading))
            return 0;
        if (words[end].end[-1] != ':')
            continue;
        event = end;
        if (end > 0 && is_field(words[end - 1]))
            break;
    }
    if (event < count) {
        set_event(words[event], heading);
        heading->frame = find_frame(words[event].end);
        end = event;
    } else if (end < count) {
        heading->frame = words[end].start;
    }
    heading->has_period = end > 0 && words[end - 1].width >= PERIOD_WIDTH + (size_t)(end > 1) &&
                          is_number(words[end - 1], &heading->period);
    return end - heading->has_period;
}

void clf_parse_script_heading(const char *line, struct clf_script_heading *heading)
{
    *heading = (struct clf_script_heading){.pid = -1, .tid = -1};
    struct word words[WORDS_MAX];
    size_t count = 0;
    while (count < WORDS_MAX && next_word(&line, &words[count]) &&
           !(heading->has_time = is_time(words[count], &heading->time)))
        count++;
    if (heading->has_time)
        parse_after_time(line, heading);
    else
        count = parse_untimed(words, count, heading);
    parse_thread(words, count, heading);
}

bool clf_is_script_frame(const char *line, size_t length)
{
    const char *at = line;
    struct word word;
    return next_word(&at, &word) && is_hex(word) &&
           (*line == '\t' || word.width >= ADDRESS_WIDTH - 1 || line[length - 1] == ')');
}

bool clf_is_script_line(const char *line)
{
    struct clf_script_heading heading;
    clf_parse_script_heading(line, &heading);
    if (heading.has_time && (heading.event || heading.frame || heading.tid >= 0))
        return true;
    /* A folded stack's weight may stand in a wide column too. */
    if (clf_is_folded_line(line) && (strchr(line, ';') || (heading.comm && heading.tid < 0)))
        return false;
    return heading.frame || (heading.event && heading.tid >= 0 && line[strlen(line) - 1] == ':') ||
           (clf_is_blank(*line) && clf_is_script_frame(line, strlen(line)));
}

bool clf_strip_inlined(char *text)
{
    static const char mark[] = " (inlined)";
    size_t length = strlen(text), size = sizeof mark - 1;
    if (length < size || strcmp(text + length - size, mark) != 0)
        return false;
    text[length - size] = '\0';
    return true;
}

static void strip_offset(char *text)
{
    char *plus = strrchr(text, '+');
    if (plus && plus > text && strncmp(plus, "+0x", 3) == 0 &&
        !plus[3 + strspn(plus + 3, "0123456789abcdef")])
        *plus = '\0';
}

/* Both a symbol and a path may contain parentheses, and those in a path need not be balanced. */
static char *find_object(char *text)
{
    size_t length = strlen(text), open = 0;
    if (length == 0 || text[length - 1] != ')')
        return NULL;
    char *path = strstr(text, " (/");
    if (path)
        return path + 1;
    for (size_t i = length; i-- > 1;)
        if ((open += (size_t)(text[i] == ')') - (text[i] == '(')) == 0)
            return text[i - 1] == ' ' ? text + i : NULL;
    return NULL;
}

bool clf_ends_with_object(char *text)
{
    const char *object = find_object(text);
    int open = 0;
    for (const char *at = object; at && *at; at++)
        open += (*at == '(') - (*at == ')');
    return object && open == 0;
}

/* Older perf prints kernel addresses as offsets, so a kernel frame is also known by its object. */
static bool is_kernel_object(const char *object)
{
    const char *name = basename(object), *suffix = strstr(name, ".ko");
    return strncmp(name, "[kernel.", 8) == 0 || strncmp(name, "vmlinux", 7) == 0 ||
           (suffix && (suffix[3] == '\0' || suffix[3] == '.'));
}

struct clf_frame clf_parse_script_frame(char *text)
{
    struct clf_frame frame = {.is_inlined = clf_strip_inlined(text)};
    const char *at = text + clf_count_blanks(text);
    clf_scan_hex(&at, &frame.offset);
    text += at - text;
    char *object = find_object(text);
    if (object) {
        object[strlen(object) - 1] = object[-1] = '\0';
        strip_offset(++object);
        frame.object = object;
    }
    text += clf_count_blanks(text);
    strip_offset(text);
    frame.symbol = *text ? text : NULL;
    frame.is_kernel = frame.offset >> 56 == 0xff || (object && is_kernel_object(object));
    return frame;
}
