/* Which samples and frames a report keeps. A zeroed filter keeps all, and every format obeys it. */
#ifndef CLF_PROFILE_FILTER_H
#define CLF_PROFILE_FILTER_H

#include "base/error.h"
#include "profile/profile.h"

#include <regex.h>

#define CLF_NO_LABEL "[no label]"
#define CLF_UNKNOWN_THREAD "[unknown thread]"
#define CLF_UNKNOWN "[unknown]"

/* The values of a repeated option. It is enough for one to match. */
struct clf_texts {
    const char **items;
    size_t count;
};

/* An extended regular expression, or a name as a report shows it. */
struct clf_pattern {
    const char *text;
    regex_t expression;
    int problem; /* from regcomp */
};

struct clf_patterns {
    struct clf_pattern *items;
    size_t count;
};

struct clf_filter {
    struct clf_texts pids, threads, labels; /* a thread is given by its id, name or title */
    struct clf_patterns focus, ignore;  /* keep, or drop, the samples that have such a function */
    struct clf_texts hidden, collapsed; /* parts of objects' file names */
    bool without_kernel, without_inlines;
};

void clf_texts_add(struct clf_texts *texts, const char *text);

void clf_patterns_add(struct clf_patterns *patterns, const char *text);

/* Says why the pattern is no regular expression, and returns false. */
bool clf_pattern_fail(const struct clf_pattern *pattern, struct clf_error *error);

/* Such as "server [4242]". For the caller to free. */
char *clf_thread_title(const struct clf_thread *thread);

bool clf_filter_keeps_thread(const struct clf_filter *filter, const struct clf_profile *profile,
                             uint32_t number);

/* Whether one of `texts` is in the object's file name, up to the end of a word, or is its whole
 * path, or the name of its row in a report. `object` may be NULL. */
bool clf_names_object(const struct clf_texts *texts, const char *object);

void clf_filter_deinit(struct clf_filter *filter);

#endif
