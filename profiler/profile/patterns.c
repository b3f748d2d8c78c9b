#include "profile/patterns.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static bool names_frame(struct clf_rows *rows, const char *text, uint32_t frame)
{
    struct clf_function row = clf_row_of_frame(rows, frame);
    if (clf_is_name_of(text, &row))
        return true;
    if (row.kind == CLF_ROW_FUNCTION)
        return false;
    row = clf_function_of_frame(rows, frame);
    return clf_is_name_of(text, &row);
}

static bool is_shown(struct clf_rows *rows, const char *text)
{
    if (strcmp(text, CLF_TRUNCATED) == 0 || strcmp(text, CLF_NO_FRAMES) == 0 ||
        strcmp(text, CLF_UNKNOWN) == 0)
        return true;
    for (uint32_t frame = 0; frame < rows->view->profile->frames.count; frame++)
        if (names_frame(rows, text, frame))
            return true;
    return false;
}

static void shorten_frames(struct clf_matcher *matcher)
{
    struct clf_view *view = matcher->rows->view;
    uint32_t count = view->profile->frames.count;
    matcher->names = clf_alloc(count, sizeof *matcher->names);
    for (uint32_t frame = 0; frame < count; frame++)
        matcher->names[frame].full = clf_function_of_frame(matcher->rows, frame).symbol;
    clf_shorten_names(matcher->names, count, &view->names);
}

static bool is_cut_name_of(const struct clf_matcher *matcher, const char *text, uint32_t frame)
{
    struct clf_function function = clf_function_of_frame(matcher->rows, frame);
    function.symbol = matcher->names[frame].shortened;
    return clf_is_name_of(text, &function);
}

static enum clf_reading reading_of(struct clf_matcher *matcher, const char *text)
{
    if (strstr(text, CLF_CUT_MARK)) {
        if (!matcher->names)
            shorten_frames(matcher);
        for (uint32_t frame = 0; frame < matcher->rows->view->profile->frames.count; frame++)
            if (is_cut_name_of(matcher, text, frame))
                return CLF_AS_CUT_NAME;
    }
    return is_shown(matcher->rows, text) ? CLF_AS_TEXT : CLF_AS_EXPRESSION;
}

void clf_matcher_init(struct clf_matcher *matcher, const struct clf_patterns *patterns,
                      struct clf_rows *rows)
{
    *matcher =
        (struct clf_matcher){.patterns = patterns,
                             .rows = rows,
                             .readings = clf_alloc(patterns->count, sizeof(enum clf_reading))};
    for (size_t i = 0; i < patterns->count; i++) {
        matcher->readings[i] = reading_of(matcher, patterns->items[i].text);
        if (matcher->readings[i] == CLF_AS_EXPRESSION && patterns->items[i].problem)
            rows->view->bad_pattern = &patterns->items[i];
    }
}

void clf_matcher_deinit(struct clf_matcher *matcher)
{
    free(matcher->readings);
    free(matcher->names);
}

static bool matches(const struct clf_matcher *matcher, size_t number, uint32_t frame)
{
    const struct clf_pattern *pattern = &matcher->patterns->items[number];
    if (matcher->readings[number] == CLF_AS_CUT_NAME)
        return is_cut_name_of(matcher, pattern->text, frame);
    const char *symbol = clf_function_of_frame(matcher->rows, frame).symbol;
    if (matcher->readings[number] == CLF_AS_TEXT)
        return strstr(symbol, pattern->text) || names_frame(matcher->rows, pattern->text, frame);
    return !pattern->problem && regexec(&pattern->expression, symbol, 0, NULL, 0) == 0;
}

bool clf_matches_frame(const struct clf_matcher *matcher, uint32_t frame)
{
    for (size_t i = 0; i < matcher->patterns->count; i++)
        if (matches(matcher, i, frame))
            return true;
    return false;
}

bool clf_matches_marker(const struct clf_matcher *matcher, const char *marker)
{
    for (size_t i = 0; i < matcher->patterns->count; i++)
        if (strcmp(matcher->patterns->items[i].text, marker) == 0)
            return true;
    return false;
}
