/* Matches frames against --focus or --ignore. A pattern that is some frame's name as a report shows
 * it, such as operator[](int), is taken as text, and any other as a regular expression. */
#ifndef CLF_PROFILE_PATTERNS_H
#define CLF_PROFILE_PATTERNS_H

#include "profile/rows.h"
#include "profile/short_names.h"

enum clf_reading {
    CLF_AS_EXPRESSION,
    CLF_AS_TEXT,
    CLF_AS_CUT_NAME, /* a short name with cut marks, which would fit too many full names */
};

struct clf_matcher {
    const struct clf_patterns *patterns;
    struct clf_rows *rows;
    enum clf_reading *readings; /* for each pattern */
    struct clf_name *names;     /* for each frame, if a pattern has a cut mark; or NULL */
};

/* Sets the view's bad_pattern if it finds one. */
void clf_matcher_init(struct clf_matcher *matcher, const struct clf_patterns *patterns,
                      struct clf_rows *rows);
void clf_matcher_deinit(struct clf_matcher *matcher);

bool clf_matches_frame(const struct clf_matcher *matcher, uint32_t frame);

/* A marker, such as CLF_TRUNCATED, is matched only by its whole name. */
bool clf_matches_marker(const struct clf_matcher *matcher, const char *marker);

#endif
