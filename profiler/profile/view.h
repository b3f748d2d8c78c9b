/* What a report shows: one event's stacks, named, with inline frames expanded, root first.
 * Each such stack is a path. Stacks that differ only in their addresses become one path. */
#ifndef CLF_PROFILE_VIEW_H
#define CLF_PROFILE_VIEW_H

#include "profile/filter.h"

/* The root given to cut stacks, so that none is mistaken for a whole one. */
#define CLF_TRUNCATED "[truncated]"

#define CLF_NO_SOURCE "[no source]"
#define CLF_NO_FRAMES "[no frames]"

struct clf_weight {
    uint64_t samples, period;
};

enum clf_row_kind {
    CLF_ROW_FUNCTION,
    CLF_ROW_LINE,
    CLF_ROW_FILE,
    CLF_ROW_NO_SOURCE, /* in a view by file, an object's code that has none */
    CLF_ROW_OBJECT,
    CLF_ROW_THREAD,
    CLF_ROW_LABEL,
    CLF_ROW_MARKER, /* such as CLF_TRUNCATED */
};

/* A function's inlined copies count with it. No two functions have one name: see namesakes.h.
 * In a view by line, file, object or thread, each of those takes the place of a function. */
struct clf_function {
    const char *name;       /* the symbol, and what tells it from a namesake */
    const char *short_name; /* for people, and as distinct: see short_names.h */
    const char *symbol;     /* or "object+0x1234", or "[unknown]" */
    const char *defined_in; /* as in clf_frame */
    const char *object;     /* or NULL */
    const char *file;       /* or NULL */
    enum clf_row_kind kind;
    bool is_kernel;
    /* A sample counts once in a total, however deep it recurses. */
    struct clf_weight self, total;
};

/* A source line in a function. */
struct clf_location {
    uint32_t function;
    uint32_t line;       /* or 0 */
    const char *file;    /* or NULL */
    uint64_t is_inlined; /* into the location before it; 64 bits, so no padding is hashed */
};

struct clf_path {
    const uint32_t *locations; /* root first, and never empty */
    uint32_t depth;
    uint32_t thread;
    struct clf_weight weight;
    double squares; /* the sum of the squares of its samples' periods */
};

enum clf_grouping {
    CLF_BY_FUNCTION,
    CLF_BY_LINE,
    CLF_BY_FILE,
    CLF_BY_OBJECT,
    CLF_BY_THREAD,
    CLF_BY_LABEL,
};

struct clf_view_options {
    uint32_t event;
    bool counts_samples; /* every period is then 1 */
    bool threads_are_roots;
    bool full_names;  /* each short name is then the name */
    bool whole_notes; /* show people the notes' lines, and not their captions */
    enum clf_grouping by;
    struct clf_filter filter;
};

/* The stacks that end in one root. */
struct clf_view_root {
    const char *name, *object;
    enum clf_root kind;
    struct clf_weight weight;
};

struct clf_view {
    const struct clf_profile *profile;
    const struct clf_event *event;
    const struct clf_view_options *options;
    const char *unit;        /* of the periods here */
    struct clf_weight total; /* of what the filter kept, which is 100% */
    struct clf_weight by_verdict[CLF_STACK_VERDICTS];
    struct clf_view_root *roots; /* heaviest first */
    uint32_t root_count;
    uint64_t bytes_wanted; /* the most that a stack needed, of those cut by too small a copy */
    /* For each of the profile's symbol gaps: the samples with a nameless frame in that object. */
    struct clf_weight *gaps;
    /* One of the filter's patterns that is neither a regular expression nor a name; or NULL. */
    const struct clf_pattern *bad_pattern;

    struct clf_function *functions;
    uint32_t function_count;
    uint32_t *function_at;  /* for each location */
    struct clf_path *paths; /* never NULL, though there may be none */
    uint32_t path_count;
    /* If the profile logs times: for each of its stacks, the path's number plus one, or 0. */
    uint32_t *path_of_stack;

    struct clf_intern names, function_keys, locations, path_keys;
};

void clf_view_init(struct clf_view *view, const struct clf_profile *profile,
                   const struct clf_view_options *options);
void clf_view_deinit(struct clf_view *view);

static inline const struct clf_location *clf_view_location(const struct clf_view *view,
                                                           uint32_t number)
{
    return view->locations.entries[number].key;
}

static inline void clf_weight_add(struct clf_weight *sum, struct clf_weight more)
{
    sum->samples += more.samples;
    sum->period += more.period;
}

static inline bool clf_weight_is_zero(struct clf_weight weight)
{
    return weight.samples == 0 && weight.period == 0;
}

struct clf_row_sum {
    struct clf_weight self, total;
};

/* Sums the paths by row, where `row_at` gives each location's. A path counts once in a row's total,
 * however often it passes through it. The caller frees the result. */
struct clf_row_sum *clf_view_sum_rows(const struct clf_view *view, const uint32_t *row_at,
                                      uint32_t row_count);

/* Adds the weight of each path to its functions' self and total. */
void clf_view_sum_functions(struct clf_view *view);

/* Gives the functions, which must have their names, their short names. `strings` owns those. */
void clf_view_shorten_names(const struct clf_view *view, struct clf_intern *strings);

/* Finds a function by its name or its short name. Failing that, it is the heaviest that `name` is
 * short for. Returns function_count if there is none. */
uint32_t clf_view_find_function(const struct clf_view *view, const char *name);

/* The functions' numbers, heaviest self first, for the caller to free. */
uint32_t *clf_view_functions_by_weight(const struct clf_view *view);

/* The weight of the stacks that are cut, for whatever reason. */
struct clf_weight clf_view_cut(const struct clf_view *view);

/* Such as "stack_copy_too_small". */
const char *clf_stack_verdict_name(enum clf_stack_verdict verdict);

#endif
