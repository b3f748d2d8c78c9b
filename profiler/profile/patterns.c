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

void clf_matcher_init(struct clf_matcher *matcher, const struct clf_patterns *patterns,
                      struct clf_rows *rows)
{
    *matcher = (struct clf_matcher){patterns, rows, clf_alloc(patterns->count, sizeof(bool))};
    for (size_t i = 0; i < patterns->count; i++) {
        matcher->is_text[i] = is_shown(rows, patterns->items[i].text);
        if (!matcher->is_text[i] && patterns->items[i].problem)
            rows->view->bad_pattern = &patterns->items[i];
    }
}

void clf_matcher_deinit(struct clf_matcher *matcher)
{
    free(matcher->is_text);
}

bool clf_matches_frame(const struct clf_matcher *matcher, uint32_t frame)
{
    if (matcher->patterns->count == 0)
        return false;
    const char *symbol = clf_function_of_frame(matcher->rows, frame).symbol;
    for (size_t i = 0; i < matcher->patterns->count; i++) {
        const struct clf_pattern *pattern = &matcher->patterns->items[i];
        if (matcher->is_text[i]
                ? strstr(symbol, pattern->text) || names_frame(matcher->rows, pattern->text, frame)
                : !pattern->problem && regexec(&pattern->expression, symbol, 0, NULL, 0) == 0)
            return true;
    }
    return false;
}

bool clf_matches_marker(const struct clf_matcher *matcher, const char *marker)
{
    for (size_t i = 0; i < matcher->patterns->count; i++)
        if (strcmp(matcher->patterns->items[i].text, marker) == 0)
            return true;
    return false;
}
