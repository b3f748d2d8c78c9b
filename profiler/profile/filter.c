#include "profile/filter.h"

#include "base/memory.h"
#include "profile/short_names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void clf_texts_add(struct clf_texts *texts, const char *text)
{
    texts->items = clf_grow(texts->items, texts->count, sizeof *texts->items);
    texts->items[texts->count++] = text;
}

void clf_patterns_add(struct clf_patterns *patterns, const char *text)
{
    patterns->items = clf_grow(patterns->items, patterns->count, sizeof *patterns->items);
    struct clf_pattern *pattern = &patterns->items[patterns->count++];
    pattern->text = text;
    pattern->problem = regcomp(&pattern->expression, text, REG_EXTENDED | REG_NOSUB);
}

bool clf_pattern_fail(const struct clf_pattern *pattern, struct clf_error *error)
{
    char why[128];
    regerror(pattern->problem, &pattern->expression, why, sizeof why);
    return clf_fail(error, "bad_usage",
                    "'%.200s' is not a regular expression, nor any function's name: %s",
                    pattern->text, why);
}

char *clf_thread_title(const struct clf_thread *thread)
{
    const char *name = thread->name ? thread->name : CLF_UNKNOWN_THREAD;
    return thread->tid < 0 ? clf_format("%s", name) : clf_format("%s [%d]", name, thread->tid);
}

/* An empty list allows anything. */
static bool allows(const struct clf_texts *texts, const char *name)
{
    for (size_t i = 0; name && i < texts->count; i++)
        if (clf_is_cut_from(texts->items[i], name))
            return true;
    return texts->count == 0;
}

static bool allows_id(const struct clf_texts *texts, int32_t id)
{
    char number[16];
    snprintf(number, sizeof number, "%d", id);
    return allows(texts, id >= 0 ? number : NULL);
}

static bool allows_thread(const struct clf_texts *texts, const struct clf_thread *thread)
{
    if (allows_id(texts, thread->tid) ||
        allows(texts, thread->name ? thread->name : CLF_UNKNOWN_THREAD))
        return true;
    char *title = clf_thread_title(thread);
    bool is_allowed = allows(texts, title);
    free(title);
    return is_allowed;
}

bool clf_filter_keeps_thread(const struct clf_filter *filter, const struct clf_profile *profile,
                             uint32_t number)
{
    const struct clf_thread *thread = clf_profile_thread(profile, number);
    return allows_id(&filter->pids, thread->pid) &&
           (allows_thread(&filter->threads, thread) ||
            allows(&filter->threads, clf_profile_former_name(profile, number))) &&
           allows(&filter->labels, thread->label ? thread->label : CLF_NO_LABEL);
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
    bool is_named = false;
    for (size_t i = 0; !is_named && i < texts->count; i++) {
        const char *text = texts->items[i];
        if (!object) {
            is_named = strcmp(text, CLF_UNKNOWN) == 0;
            continue;
        }
        char *collapsed = clf_format("[%s]", basename(object));
        is_named = has_to_end_of_word(basename(object), text) || clf_is_cut_from(text, object) ||
                   clf_is_cut_from(text, basename(object)) || clf_is_cut_from(text, collapsed);
        free(collapsed);
    }
    return is_named;
}

static void free_patterns(struct clf_patterns *patterns)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (!patterns->items[i].problem)
            regfree(&patterns->items[i].expression);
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
