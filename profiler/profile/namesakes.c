#include "profile/namesakes.h"

#include "base/memory.h"
#include "base/path.h"
#include "profile/short_names.h"

#include <stdlib.h>
#include <string.h>

/* What the frames of one name say of one part of its origin. */
struct testimony {
    const char *value;
    bool conflicts;
};

static void testify(struct testimony *testimony, const char *value)
{
    testimony->conflicts |= value && testimony->value && testimony->value != value;
    testimony->value = value ? value : testimony->value;
}

static const char *agreed(struct testimony testimony)
{
    return testimony.conflicts ? NULL : testimony.value;
}

/* perf's text has no object for a frame that it calls inlined. */
static void find_objects(const struct clf_profile *profile, struct clf_origin *origins)
{
    uint32_t count = profile->frames.count, number;
    struct clf_intern homeless = {0};
    for (uint32_t i = 0; i < count; i++) {
        const struct clf_frame *frame = clf_profile_frame(profile, i);
        origins[i].object = frame->object;
        if (frame->symbol && !frame->object)
            clf_intern(&homeless, &frame->symbol, sizeof frame->symbol);
    }
    struct testimony *objects = clf_alloc(homeless.count, sizeof *objects);
    for (int is_taking = 0; homeless.count > 0 && is_taking < 2; is_taking++) {
        for (uint32_t i = 0; i < count; i++) {
            const struct clf_frame *frame = clf_profile_frame(profile, i);
            if (!clf_intern_find(&homeless, &frame->symbol, sizeof frame->symbol, &number))
                continue;
            if (!is_taking && !frame->is_kernel)
                testify(&objects[number], frame->object);
            else if (is_taking && !frame->object && !frame->is_kernel)
                origins[i].object = agreed(objects[number]);
        }
    }
    free(objects);
    clf_intern_deinit(&homeless);
}

/* One file may be reached by several paths, which are each cleaned once. */
struct cleaner {
    struct clf_intern *paths, raw;
    const char **clean;
};

static const char *cleaned(struct cleaner *cleaner, const char *path)
{
    uint32_t known = cleaner->raw.count, number = clf_intern(&cleaner->raw, &path, sizeof path);
    if (number == known) {
        char *clean = clf_path_clean(path);
        cleaner->clean = clf_grow(cleaner->clean, known, sizeof *cleaner->clean);
        cleaner->clean[number] = clf_intern_string(cleaner->paths, clean);
        free(clean);
    }
    return cleaner->clean[number];
}

/* Sets of one name's source files and start addresses that are known to be of one function. */
struct evidence {
    struct clf_intern keys;
    struct clue {
        uint32_t parent;
        const char *file; /* the first in the set, by name; valid at its root */
    } * clues;
};

static uint32_t find_set(struct evidence *evidence, uint32_t name, const char *file, uint64_t start)
{
    const uint64_t key[] = {name, (uintptr_t)file, start};
    uint32_t known = evidence->keys.count, at = clf_intern(&evidence->keys, key, sizeof key);
    if (at == known) {
        evidence->clues = clf_grow(evidence->clues, known, sizeof *evidence->clues);
        evidence->clues[at] = (struct clue){at, file};
    }
    struct clue *clues = evidence->clues;
    while (clues[at].parent != at)
        at = clues[at].parent = clues[clues[at].parent].parent;
    return at;
}

static void link_file(struct evidence *evidence, uint32_t name, const char *file, uint64_t start)
{
    uint32_t a = find_set(evidence, name, file, 0), b = find_set(evidence, name, NULL, start);
    struct clue *clues = evidence->clues;
    if (clues[b].file && strcmp(clues[b].file, clues[a].file) < 0)
        clues[a].parent = b;
    else
        clues[b].parent = a;
}

/* An input that has only lines does not say where a function is defined, and the file of the line
 * stands in, unless it is a header. Files that share a function's start address are one function's.
 */
static void find_definitions(const struct clf_profile *profile, struct clf_origin *origins,
                             struct clf_intern *paths)
{
    uint32_t count = profile->frames.count;
    uint32_t *name_of = clf_alloc(count, sizeof *name_of); /* a key's number plus one */
    struct clf_intern keys = {0};
    struct cleaner cleaner = {.paths = paths};
    struct evidence evidence = {.clues = clf_alloc(1, sizeof *evidence.clues)};
    for (uint32_t i = 0; i < count; i++) {
        const struct clf_frame *frame = clf_profile_frame(profile, i);
        if (!frame->symbol)
            continue;
        const char *key[] = {frame->symbol, origins[i].object};
        name_of[i] = clf_intern(&keys, key, sizeof key) + 1;
        if (frame->defined_in || clf_is_translation_unit(frame->file))
            origins[i].defined_in =
                cleaned(&cleaner, frame->defined_in ? frame->defined_in : frame->file);
        if (origins[i].defined_in && frame->function_offset)
            link_file(&evidence, name_of[i], origins[i].defined_in, frame->function_offset);
    }
    struct testimony *files = clf_alloc(keys.count + 1, sizeof *files);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t start = clf_profile_frame(profile, i)->function_offset;
        const char *file = origins[i].defined_in;
        if (name_of[i] && evidence.keys.count > 0 && (file || start)) {
            uint32_t set = find_set(&evidence, name_of[i], file, file ? 0 : start);
            origins[i].defined_in = evidence.clues[set].file;
        }
        testify(&files[name_of[i]], origins[i].defined_in);
    }
    for (uint32_t i = 0; i < count; i++)
        if (!origins[i].defined_in)
            origins[i].defined_in = agreed(files[name_of[i]]);
    clf_intern_deinit(&evidence.keys);
    free(evidence.clues);
    clf_intern_deinit(&cleaner.raw);
    free(cleaner.clean);
    clf_intern_deinit(&keys);
    free(files);
    free(name_of);
}

struct clf_origin *clf_find_origins(const struct clf_profile *profile, struct clf_intern *paths)
{
    struct clf_origin *origins = clf_alloc(profile->frames.count, sizeof *origins);
    find_objects(profile, origins);
    find_definitions(profile, origins, paths);
    return origins;
}

static const char *source_of(const struct clf_function *function)
{
    return function->defined_in && *function->defined_in ? function->defined_in : function->file;
}

static bool is_same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* An object such as [vdso] brings its own brackets. */
static bool is_bracketed(const char *tag)
{
    size_t length = strlen(tag);
    return length > 2 && *tag == '[' && strpbrk(tag + 1, "[]") == tag + length - 1 &&
           tag[length - 1] == ']';
}

/* The addition is as much of a path's end as differs from the heaviest's, and from those in use. */
static const char *unused_name(struct clf_intern *names, struct clf_intern *used,
                               const struct clf_function *function,
                               const struct clf_function *heaviest)
{
    bool by_source = is_same(function->object, heaviest->object);
    const char *path = by_source ? source_of(function) : function->object;
    const char *other = by_source ? source_of(heaviest) : heaviest->object;
    size_t parts =
        1 + (path && other && !is_same(path, other) ? clf_path_common_parts(path, other) : 0);
    path = path ? path : by_source && function->object ? basename(function->object) : "elsewhere";
    for (unsigned copy = 1;; parts++) {
        const char *tail = clf_path_tail(path, parts);
        int brackets = is_bracketed(tail), length = (int)strlen(tail) - 2 * brackets;
        char *text = copy == 1 ? clf_format("%s [%.*s]", function->symbol, length, tail + brackets)
                               : clf_format("%s [%.*s #%u]", function->symbol, length,
                                            tail + brackets, copy);
        const char *name = clf_intern_string(names, text);
        free(text);
        uint32_t known = used->count;
        if (clf_intern(used, &name, sizeof name) == known)
            return name;
        copy += tail == path;
    }
}

void clf_name_functions(struct clf_function *functions, uint32_t count, struct clf_intern *names)
{
    struct clf_intern used = {0};
    uint32_t *heaviest = clf_alloc(count, sizeof *heaviest); /* for each symbol */
    for (uint32_t i = 0; i < count; i++) {
        functions[i].name = functions[i].symbol;
        uint32_t known = used.count;
        uint32_t symbol = clf_intern(&used, &functions[i].symbol, sizeof functions[i].symbol);
        if (symbol == known || functions[i].total.period > functions[heaviest[symbol]].total.period)
            heaviest[symbol] = i;
    }
    bool has_namesakes = used.count < count;
    for (uint32_t i = 0; has_namesakes && i < count; i++) {
        uint32_t best =
            heaviest[clf_intern(&used, &functions[i].symbol, sizeof functions[i].symbol)];
        if (best != i)
            functions[i].name = unused_name(names, &used, &functions[i], &functions[best]);
    }
    free(heaviest);
    clf_intern_deinit(&used);
}

size_t clf_untagged_length(const char *name)
{
    size_t length = strlen(name), depth = 0;
    for (size_t at = length; at > 1 && name[length - 1] == ']';) {
        at--;
        depth += (size_t)(name[at] == ']') - (name[at] == '[');
        if (depth == 0)
            return name[at - 1] == ' ' ? at - 1 : length;
    }
    return length;
}

static bool ends_path(const char *text, const char *path)
{
    for (const char *at = path; at; at = strchr(at, '/'), at = at ? at + 1 : NULL)
        if (clf_is_cut_from(text, at))
            return true;
    return false;
}

bool clf_is_name_of(const char *text, const struct clf_function *function)
{
    if (clf_is_short_for(text, function->symbol))
        return true;
    size_t length = clf_untagged_length(text);
    if (!text[length])
        return false;
    char *symbol = clf_format("%.*s", (int)(strlen(text) - 1), text), *tag = symbol + length + 2;
    symbol[length] = '\0';
    bool is_name = (ends_path(tag, function->object) || ends_path(tag, source_of(function)) ||
                    ends_path(text + length + 1, function->object) ||
                    (strcmp(tag, "elsewhere") == 0 && !function->object)) &&
                   clf_is_short_for(symbol, function->symbol);
    free(symbol);
    return is_name;
}
