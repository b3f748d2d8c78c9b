#include "input/detect.h"

#include "base/memory.h"
#include "input/folded_stacks.h"
#include "input/foreign.h"
#include "input/gperftools.h"
#include "input/lines.h"
#include "input/perf/perf_data.h"
#include "input/pprof.h"
#include "input/script/script_line.h"
#include "input/script/script_text.h"

#include <stdlib.h>

/* Enough to get past the warnings that perf prints before its samples. */
enum {
    LINES_TO_EXAMINE = 40
};

enum text_kind {
    NOT_TEXT,
    TEXT_BLANK, /* only blank lines and comments */
    TEXT_OTHER,
    TEXT_SCRIPT,
    TEXT_FOLDED,
};

/* Whether the first line is free of control characters. */
static bool starts_as_text(const char *text, size_t size)
{
    for (size_t i = strspn(text, "\r\n"); i < size && text[i] != '\n'; i++)
        if ((unsigned char)text[i] < ' ' && !clf_is_blank(text[i]) && text[i] != '\033')
            return false;
    return true;
}

/* The text formats have no signature, and one line may suit both. So they are judged together, by
 * the first line that can only be one of them, or else by the majority. This overwrites `text`. */
static enum text_kind classify_lines(char *text, bool is_whole)
{
    bool is_perf_header = strstr(text, "# ========") || strstr(text, "# captured on");
    int count = 0, folded = 0;
    for (char *line; count < LINES_TO_EXAMINE && (line = strsep(&text, "\r\n"));) {
        for (size_t length = strlen(line); length > 0 && clf_is_blank(line[length - 1]);)
            line[--length] = '\0';
        char first = line[clf_count_blanks(line)];
        if (!first || first == '#')
            continue;
        if (clf_is_script_line(line))
            return TEXT_SCRIPT;
        /* The head may end before a deep stack's weight. */
        bool is_folded = clf_is_folded_line(line) || (!text && !is_whole && count == 0);
        if (is_folded && strchr(line, ';'))
            return TEXT_FOLDED;
        folded += is_folded;
        count++;
    }
    if (count > 0)
        return 2 * folded >= count ? TEXT_FOLDED : TEXT_OTHER;
    if (is_whole)
        return TEXT_BLANK;
    return is_perf_header ? TEXT_SCRIPT : TEXT_FOLDED;
}

static enum text_kind classify_text(struct clf_cursor head)
{
    size_t size;
    char *text = clf_head_as_text(head, &size);
    bool is_whole = clf_cursor_left(&head) < CLF_PEEK_SIZE;
    enum text_kind kind = starts_as_text(text, size) ? classify_lines(text, is_whole) : NOT_TEXT;
    free(text);
    return kind;
}

static bool is_script_text(struct clf_cursor head)
{
    return classify_text(head) == TEXT_SCRIPT;
}

static bool is_folded_text(struct clf_cursor head)
{
    return classify_text(head) == TEXT_FOLDED;
}

/* The first format that recognises an input reads it. */
static const struct format {
    const char *name; /* as a message lists it */
    bool (*recognises)(struct clf_cursor head);
    bool (*read)(const struct clf_reading *reading, struct clf_error *error);
    bool has_signature; /* else recognising it is a guess, which a foreign signature overrules */
    bool is_text, has_times;
} formats[] = {
    {"perf.data", clf_is_perf_data, clf_read_perf_data, .has_signature = true, .has_times = true},
    {"pprof", clf_is_pprof, clf_read_pprof, .has_signature = false},
    {"a gperftools CPU profile", clf_is_gperftools, clf_read_gperftools, .has_signature = true},
    {"`perf script` output", is_script_text, clf_read_script_text, .is_text = true,
     .has_times = true},
    {"folded stacks (\"main;work 12\")", is_folded_text, clf_read_folded, .is_text = true},
};

/* Names the text formats or the binary ones as "A, B nor C", for the caller to free. */
static char *list_formats(bool is_text)
{
    char *list = NULL;
    const char *separator = " nor ";
    for (size_t i = CLF_COUNT_OF(formats); i-- > 0;) {
        if (formats[i].is_text != is_text)
            continue;
        char *rest = list;
        list = clf_format("%s%s%s", formats[i].name, rest ? separator : "", rest ? rest : "");
        if (rest)
            separator = ", ";
        free(rest);
    }
    return list;
}

static bool refuse(const struct clf_stream *stream, const char *foreign, struct clf_error *error)
{
    const char *name = clf_stream_name(stream);
    if (foreign)
        return clf_fail(error, "bad_input",
                        "%s is not a profile that can be read: it seems to be %s", name, foreign);
    bool is_cut;
    const char *problem = clf_stream_problem(stream, &is_cut);
    if (problem)
        return clf_fail(error, "bad_input", "cannot read %s: %s", name, problem);
    struct clf_cursor head = clf_stream_head(stream);
    enum text_kind kind = classify_text(head);
    if (kind == TEXT_BLANK)
        return clf_fail(error, "bad_input", "%s is empty%s", name,
                        clf_cursor_left(&head) > 0 ? ", but for blank lines and comments" : "");
    char *list = list_formats(kind != NOT_TEXT);
    clf_fail(error, "bad_input", "%s is not a profile: it is %s, but neither %s", name,
             kind != NOT_TEXT ? "text" : "binary", list);
    free(list);
    return false;
}

bool clf_read_any_format(const struct clf_reading *reading, struct clf_error *error)
{
    struct clf_cursor head = clf_stream_head(reading->stream);
    const char *foreign = clf_foreign_kind(head);
    for (size_t i = 0; i < CLF_COUNT_OF(formats); i++) {
        const struct format *format = &formats[i];
        if ((foreign && !format->has_signature) || !format->recognises(head))
            continue;
        if (reading->by_time && !format->has_times)
            return clf_fail(error, "bad_usage", "%s has no times, so a time range cannot apply",
                            clf_stream_name(reading->stream));
        return format->read(reading, error);
    }
    return refuse(reading->stream, foreign, error);
}
