/* Which samples and frames a report keeps. A zeroed filter keeps all, and every format obeys it. */
#ifndef CLF_PROFILE_FILTER_H
#define CLF_PROFILE_FILTER_H

#include "base/error.h"
#include "profile/profile.h"

#include <regex.h>

/* The values of a repeated option. It is enough for one to match. */
struct clf_texts {
    const char **items;
    size_t count;
};

struct clf_patterns {
    regex_t *items;
    size_t count;
};

struct clf_filter {
    struct clf_texts pids, threads, labels; /* a thread is given by its id or its name */
    struct clf_patterns focus, ignore;  /* keep, or drop, the samples that have such a function */
    struct clf_texts hidden, collapsed; /* parts of objects' file names */
    bool without_kernel, without_inlines;
};

void clf_texts_add(struct clf_texts *texts, const char *text);

/* `text` is an extended regular expression. */
bool clf_patterns_add(struct clf_patterns *patterns, const char *text, struct clf_error *error);
bool clf_patterns_match(const struct clf_patterns *patterns, const char *name);

bool clf_filter_keeps_thread(const struct clf_filter *filter, const struct clf_thread *thread);

/* Whether one of `texts` is in the object's file name, up to the end of a word, or is its whole
 * path. */
bool clf_names_object(const struct clf_texts *texts, const char *object);

void clf_filter_deinit(struct clf_filter *filter);

#endif
