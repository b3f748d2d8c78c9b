#include "profile/namesakes.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* Whether the file is a translation unit. Lines from a header or a generated table may lie in any
 * function, and so do not tell where it was defined. */
static bool is_compiled_alone(const char *file)
{
    const char *dot = file ? strrchr(file, '.') : NULL;
    return dot && (strcmp(dot, ".c") == 0 || strcmp(dot, ".cc") == 0 || strcmp(dot, ".cpp") == 0 ||
                   strcmp(dot, ".cxx") == 0);
}

const char **clf_find_defining_files(const struct clf_profile *profile)
{
    uint32_t count = profile->frames.count;
    const char **files = clf_alloc(count, sizeof *files);
    struct {
        const char *file;
        bool has_several;
    } *names = clf_alloc(count, sizeof *names);
    uint32_t *name_of = clf_alloc(count, sizeof *name_of);
    struct clf_intern keys = {0};
    for (uint32_t i = 0; i < count; i++) {
        const struct clf_frame *frame = clf_profile_frame(profile, i);
        if (!frame->symbol || !is_compiled_alone(frame->file))
            continue;
        const char *key[] = {frame->symbol, frame->object};
        uint32_t name = name_of[i] = clf_intern(&keys, key, sizeof key);
        files[i] = frame->file;
        /* One file may be reached by several paths. */
        names[name].has_several |=
            names[name].file && strcmp(basename(names[name].file), basename(frame->file)) != 0;
        names[name].file = frame->file;
    }
    for (uint32_t i = 0; i < count; i++)
        if (files[i] && !names[name_of[i]].has_several)
            files[i] = NULL;
    clf_intern_deinit(&keys);
    free(names);
    free(name_of);
    return files;
}

static const char *unused_name(struct clf_view *view, const struct clf_function *function,
                               const struct clf_function *heaviest)
{
    const char *where = function->object == heaviest->object ? function->file : function->object;
    for (unsigned attempt = 1;; attempt++) {
        char *name = attempt == 1 ? clf_format("%s [%s]", function->name,
                                               where ? basename(where) : "elsewhere")
                                  : clf_format("%s [%s #%u]", function->name,
                                               where ? basename(where) : "elsewhere", attempt);
        uint32_t known = view->names.count,
                 number = clf_intern(&view->names, name, strlen(name) + 1);
        free(name);
        if (number == known)
            return view->names.entries[number].key;
    }
}

static uint32_t name_number(struct clf_view *view, const struct clf_function *function)
{
    return clf_intern(&view->names, function->name, strlen(function->name) + 1);
}

void clf_rename_namesakes(struct clf_view *view)
{
    if (view->names.count == view->function_count)
        return;
    const struct clf_function **heaviest = clf_alloc(view->names.count, sizeof *heaviest);
    struct clf_function *end = view->functions + view->function_count;
    for (struct clf_function *each = view->functions; each < end; each++) {
        const struct clf_function **best = &heaviest[name_number(view, each)];
        if (!*best || each->total.period > (*best)->total.period)
            *best = each;
    }
    for (struct clf_function *each = view->functions; each < end; each++) {
        const struct clf_function *best = heaviest[name_number(view, each)];
        if (best && best != each)
            each->name = unused_name(view, each, best);
    }
    free(heaviest);
}
