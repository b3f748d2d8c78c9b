#include "input/detect.h"

#include "base/memory.h"
#include "input/folded_stacks.h"
#include "input/foreign.h"
#include "input/gperftools.h"
#include "input/lines.h"
#include "input/perf/perf_data.h"
#include "input/pprof.h"
#include "input/script/script_frame.h"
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

/* What the lines of an input's head look like. Comments and blank lines are not counted. */
struct tally {
    int lines, folded;
    enum text_kind first_sure; /* of the first line that seems to suit only one format */
    bool starts_surely;        /* as only a profile in text does */
    bool has_perf_columns;
};

static bool is_comment(const char *line, const struct clf_script_heading *heading)
{
    const char *start = line + clf_count_blanks(line);
    bool is_heading = heading->comm_length <= CLF_THREAD_NAME_MAX &&
                      (heading->has_time || heading->frame) && clf_is_script_line(line);
    return *start == '#' && !is_heading && !clf_is_hashed_stack(start);
}

/* `may_be_cut` is for the head's last line, which may end before a deep stack's weight. */
static void count_line(struct tally *tally, const char *line, bool may_be_cut)
{
    struct clf_script_heading heading;
    clf_parse_script_heading(line, &heading);
    if (is_comment(line, &heading))
        return;
    bool is_script = clf_is_script_line(line), is_folded = clf_is_folded_line(line);
    bool is_stack = (is_folded || (may_be_cut && tally->lines == 0)) && strchr(line, ';');
    if (tally->first_sure == TEXT_OTHER && (is_script || is_stack))
        tally->first_sure = is_script ? TEXT_SCRIPT : TEXT_FOLDED;
    if (tally->lines == 0)
        tally->starts_surely =
            (is_folded && is_stack) ||
            (is_script && heading.has_ids && heading.comm_length <= CLF_THREAD_NAME_MAX);
    if (tally->lines <= 1 && clf_is_wide_script_frame(line, strlen(line))) {
        tally->first_sure = TEXT_SCRIPT;
        tally->starts_surely = true;
    }
    tally->has_perf_columns |=
        is_script && (heading.frame || !heading.has_time || (heading.event && !strchr(line, ';')));
    tally->folded += is_folded || (may_be_cut && tally->folded == tally->lines);
    tally->lines++;
}

/* The text formats have no signature, and a name in one may look like the other's syntax. So they
 * are judged together, over many lines. Sets *starts_surely if the first line shows the format. */
static enum text_kind classify_text(struct clf_cursor head, bool *starts_surely)
{
    size_t size;
    char *text = clf_head_as_text(head, &size);
    bool is_whole = clf_cursor_left(&head) < CLF_PEEK_SIZE;
    bool is_perf_header = strstr(text, "# ========") || strstr(text, "# captured on");
    bool is_text = starts_as_text(text, size), has_nul = strlen(text) < size;
    struct tally tally = {.first_sure = TEXT_OTHER};
    for (char *rest = text, *line;
         tally.lines < LINES_TO_EXAMINE && (line = clf_next_head_line(&rest));)
        if (*line)
            count_line(&tally, line, !rest && !is_whole);
    free(text);

    *starts_surely = tally.starts_surely && !has_nul;
    if (!is_text && !*starts_surely)
        return NOT_TEXT;
    if (tally.lines == 0)
        return is_whole ? TEXT_BLANK : is_perf_header ? TEXT_SCRIPT : TEXT_FOLDED;
    if (tally.folded == tally.lines && !tally.has_perf_columns)
        return TEXT_FOLDED;
    if (tally.first_sure != TEXT_OTHER)
        return tally.first_sure;
    return 2 * tally.folded >= tally.lines ? TEXT_FOLDED : TEXT_OTHER;
}

static enum text_kind text_kind(struct clf_cursor head)
{
    bool starts_surely;
    return classify_text(head, &starts_surely);
}

static bool is_script_text(struct clf_cursor head)
{
    return text_kind(head) == TEXT_SCRIPT;
}

static bool is_folded_text(struct clf_cursor head)
{
    return text_kind(head) == TEXT_FOLDED;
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
    enum text_kind kind = text_kind(head);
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
    /* A text may begin with a name, and a name may look like any signature. */
    bool is_surely_text;
    classify_text(head, &is_surely_text);
    const char *foreign = is_surely_text ? NULL : clf_foreign_kind(head);
    for (size_t i = 0; i < CLF_COUNT_OF(formats); i++) {
        const struct format *format = &formats[i];
        if ((is_surely_text && !format->is_text) || (foreign && !format->has_signature) ||
            !format->recognises(head))
            continue;
        if (reading->by_time && !format->has_times)
            return clf_fail(error, "bad_usage", "%s has no times, so a time range cannot apply",
                            clf_stream_name(reading->stream));
        return format->read(reading, error);
    }
    return refuse(reading->stream, foreign, error);
}
