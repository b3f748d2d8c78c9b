#include "profile/filter.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void clf_texts_add(struct clf_texts *texts, const char *text)
{
    texts->items = clf_grow(texts->items, texts->count, sizeof *texts->items);
    texts->items[texts->count++] = text;
}

bool clf_patterns_add(struct clf_patterns *patterns, const char *text, struct clf_error *error)
{
    patterns->items = clf_grow(patterns->items, patterns->count, sizeof *patterns->items);
    int problem = regcomp(&patterns->items[patterns->count], text, REG_EXTENDED | REG_NOSUB);
    if (!problem) {
        patterns->count++;
        return true;
    }
    char why[128];
    regerror(problem, &patterns->items[patterns->count], why, sizeof why);
    return clf_fail(error, "bad_usage", "'%.200s' is not a regular expression: %s", text, why);
}

bool clf_patterns_match(const struct clf_patterns *patterns, const char *name)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (regexec(&patterns->items[i], name, 0, NULL, 0) == 0)
            return true;
    return false;
}

/* An empty list allows anything. */
static bool allows(const struct clf_texts *texts, int32_t id, const char *name)
{
    char number[16];
    snprintf(number, sizeof number, "%d", id);
    for (size_t i = 0; i < texts->count; i++)
        if ((id >= 0 && strcmp(texts->items[i], number) == 0) ||
            (name && strcmp(texts->items[i], name) == 0))
            return true;
    return texts->count == 0;
}

bool clf_filter_keeps_thread(const struct clf_filter *filter, const struct clf_thread *thread)
{
    return allows(&filter->pids, thread->pid, NULL) &&
           allows(&filter->threads, thread->tid, thread->name) &&
           allows(&filter->labels, -1, thread->label);
}

/* The match must end where a word does: "libc" matches libc.so.6, but not
 * libcrypto.so or libclearfiber.so. */
static bool has_to_end_of_word(const char *name, const char *part)
{
    size_t length = strlen(part);
    for (const char *at = name; length > 0 && (at = strstr(at, part)); at++)
        if (!isalpha((unsigned char)at[length - 1]) || !isalpha((unsigned char)at[length]))
            return true;
    return false;
}

bool clf_names_object(const struct clf_texts *texts, const char *object)
{
    for (size_t i = 0; object && i < texts->count; i++)
        if (has_to_end_of_word(basename(object), texts->items[i]) ||
            strcmp(object, texts->items[i]) == 0)
            return true;
    return false;
}

static void free_patterns(struct clf_patterns *patterns)
{
    for (size_t i = 0; i < patterns->count; i++)
        regfree(&patterns->items[i]);
    free(patterns->items);
}

void clf_filter_deinit(struct clf_filter *filter)
{
    free(filter->pids.items);
    free(filter->threads.items);
    free(filter->labels.items);
    free(filter->hidden.items);
    free(filter->collapsed.items);
    free_patterns(&filter->focus);
    free_patterns(&filter->ignore);
}
