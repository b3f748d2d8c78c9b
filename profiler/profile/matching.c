/* Each function first gets a symbol that is the same on both sides. Those of one symbol are then
 * divided by object, and those of one object by the file that defines them. */
#include "profile/matching.h"

#include "base/escape.h"
#include "base/memory.h"
#include "profile/namesakes.h"

#include <stdlib.h>
#include <string.h>

#define UNKNOWN_FILE UINT32_MAX
#define THREAD_NAME_MAX 15 /* the kernel keeps no more */

/* A function of one side. */
struct member {
    const struct clf_function *function;
    struct clf_match *match;
    int side;
    const char *symbol;
    uint32_t object, file; /* as far as they set it apart */
};

struct matcher {
    struct clf_matching *matching;
    const struct clf_view *const *views;
    struct clf_path_pairs files;
    struct member *members;
    size_t member_count;
    struct clf_intern symbols[CLF_SIDES]; /* those that each side has, as they came */
    /* Not so in pprof that we wrote, which gives every function to the whole object. */
    bool knows_files[CLF_SIDES];
    /* Release 1.0 stored a lambda's class as "{unnamed at LINE:COLUMN}". */
    bool places_lambdas[CLF_SIDES];
    bool *addresses_agree; /* for each object */
    struct clf_function *rows;
    uint32_t row_count;
};

static bool has_symbol(const struct matcher *matcher, int side, const char *symbol, size_t length)
{
    uint32_t number;
    return clf_intern_find(&matcher->symbols[side], symbol, length, &number);
}

static bool is_nameless(const struct clf_view *view, const struct clf_function *function)
{
    const char *symbol = function->symbol;
    if (function->kind == CLF_ROW_LABEL)
        return view->function_count == 1 && strcmp(symbol, CLF_NO_LABEL) == 0;
    if (function->kind != CLF_ROW_FUNCTION)
        return function->kind == CLF_ROW_NO_SOURCE;
    /* In folded stacks, other tools write a nameless frame as its object in brackets. */
    return view->options->by == CLF_BY_LINE || clf_address_in(symbol) ||
           strcmp(symbol, CLF_UNKNOWN) == 0 ||
           (!function->object && *symbol == '[' && symbol[strlen(symbol) - 1] == ']' &&
            strcmp(symbol, CLF_TRUNCATED) != 0);
}

static void add_members(struct matcher *matcher, int side)
{
    const struct clf_view *view = matcher->views[side];
    struct clf_match *matches = clf_alloc(view->function_count, sizeof *matches);
    matcher->matching->matches[side] = matches;
    for (uint32_t i = 0; i < view->function_count; i++) {
        const struct clf_function *function = &view->functions[i];
        bool is_function = function->kind == CLF_ROW_FUNCTION;
        matcher->knows_files[side] |=
            function->defined_in && strcmp(function->defined_in, CLF_WHOLE_OBJECT) != 0;
        matcher->places_lambdas[side] |= is_function && strstr(function->symbol, "{unnamed at ");
        matches[i].is_nameless = is_nameless(view, function);
        matches[i].object = clf_object_of(&matcher->matching->objects, side, function->object,
                                          is_function ? function->symbol : NULL);
        clf_intern(&matcher->symbols[side], function->symbol, strlen(function->symbol));
        matcher->members[matcher->member_count++] =
            (struct member){.function = function,
                            .match = &matches[i],
                            .side = side,
                            .object = is_function ? matches[i].object : CLF_NO_OBJECT};
    }
    /* Files that the filters left out are evidence of a move too. */
    for (uint32_t i = 0; i < view->profile->frames.count; i++) {
        const struct clf_frame *frame = clf_profile_frame(view->profile, i);
        if (frame->file)
            clf_path_pairs_add(&matcher->files, side, frame->file);
        if (frame->defined_in)
            clf_path_pairs_add(&matcher->files, side, frame->defined_in);
    }
}

static uint32_t file_of(struct matcher *matcher, int side, const char *path)
{
    uint32_t number = clf_path_pairs_add(&matcher->files, side, path);
    return matcher->files.paths[number].same_as;
}

static const char *address_of(const struct member *member)
{
    return member->function->kind == CLF_ROW_FUNCTION ? clf_address_in(member->function->symbol)
                                                      : NULL;
}

/* Arrays by object have one more entry, for addresses in none. */
static uint32_t slot_of(const struct matcher *matcher, uint32_t object)
{
    return object == CLF_NO_OBJECT ? matcher->matching->objects.paths.count : object;
}

enum build {
    SAME_BUILD,
    OTHER_BUILD,
    UNKNOWN_BUILD
};

static enum build compare_builds(const struct clf_object_pairs *objects, uint32_t object)
{
    if (object >= objects->paths.count)
        return UNKNOWN_BUILD;
    const char *a = objects->facts[CLF_BEFORE][object].build_id,
               *b = objects->facts[CLF_AFTER][object].build_id;
    return !a || !b ? UNKNOWN_BUILD : strcmp(a, b) == 0 ? SAME_BUILD : OTHER_BUILD;
}

/* A nameless function's address identifies it only within one build. Where no build-id settles
 * that, as in the kernel, which moves with each boot, most of the weight must recur by address. */
static void judge_addresses(struct matcher *matcher)
{
    const struct clf_object_pairs *objects = &matcher->matching->objects;
    uint32_t slots = objects->paths.count + 1;
    double(*recurring)[CLF_SIDES] = clf_alloc(slots, sizeof *recurring); /* less what does not */
    for (const struct member *each = matcher->members;
         each < matcher->members + matcher->member_count; each++) {
        const char *symbol = each->function->symbol;
        if (address_of(each))
            recurring[slot_of(matcher, each->object)][each->side] +=
                (has_symbol(matcher, clf_other_side(each->side), symbol, strlen(symbol)) ? 1 : -1) *
                (double)each->function->total.period;
    }
    matcher->addresses_agree = clf_alloc(slots, sizeof *matcher->addresses_agree);
    for (uint32_t i = 0; i < slots; i++) {
        enum build build = compare_builds(objects, i);
        if (build == SAME_BUILD && !objects->facts[CLF_AFTER][i].is_kernel)
            matcher->addresses_agree[i] =
                objects->facts[CLF_BEFORE][i].has_ranges == objects->facts[CLF_AFTER][i].has_ranges;
        else
            matcher->addresses_agree[i] = build != OTHER_BUILD && recurring[i][CLF_BEFORE] >= 0 &&
                                          recurring[i][CLF_AFTER] >= 0;
    }
    free(recurring);
}

/* Folded stacks and pprof that we wrote have names as they were shown, and the heaviest namesake's
 * has no addition. Unless the other side has the same additions, they tell nothing. */
static void find_unsettled_names(const struct matcher *matcher, struct clf_intern *unsettled)
{
    for (const struct member *each = matcher->members;
         each < matcher->members + matcher->member_count; each++) {
        const char *symbol = each->function->symbol;
        size_t length = clf_untagged_length(symbol);
        if (symbol[length] &&
            (has_symbol(matcher, CLF_BEFORE, symbol, length) ||
             has_symbol(matcher, CLF_AFTER, symbol, length)) &&
            !has_symbol(matcher, clf_other_side(each->side), symbol, strlen(symbol)))
            clf_intern(unsettled, symbol, length);
    }
}

/* It is the title without the id. A thread has its program's name unless it sets one, so it follows
 * a renamed program. */
char *clf_matching_thread_name(const struct clf_matching *matching, const char *title)
{
    const struct clf_path_pairs *objects = &matching->objects.paths;
    size_t length = clf_untagged_length(title);
    bool has_id = strspn(title + length, " [0123456789]") == strlen(title + length);
    char *name = clf_format("%.*s", (int)(has_id ? length : strlen(title)), title);
    for (uint32_t i = 0; i < objects->count; i++) {
        const struct clf_paired_path *path = &objects->paths[i];
        if (path->same_as != i && strncmp(basename(path->clean), name, THREAD_NAME_MAX) == 0) {
            free(name);
            return clf_format("%.*s", THREAD_NAME_MAX,
                              basename(objects->paths[path->same_as].clean));
        }
    }
    return name;
}

/* For the caller to free. Paths are as the later side has them. */
static char *common_symbol(struct matcher *matcher, const struct member *member,
                           const struct clf_intern *unsettled)
{
    const struct clf_function *function = member->function;
    const char *symbol = function->symbol, *address = address_of(member);
    uint32_t object = member->match->object, number;
    const char *path = object == CLF_NO_OBJECT
                           ? CLF_UNKNOWN
                           : matcher->matching->objects.paths.paths[object].spelling;
    size_t untagged = clf_untagged_length(symbol);
    switch (function->kind) {
    case CLF_ROW_FILE:
    case CLF_ROW_LINE:
        number = file_of(matcher, member->side, function->file);
        return clf_format("%s%s", matcher->files.paths[number].spelling,
                          function->kind == CLF_ROW_LINE ? strrchr(symbol, ':') : "");
    case CLF_ROW_NO_SOURCE:
        return clf_format(CLF_NO_SOURCE " %s", basename(path));
    case CLF_ROW_OBJECT:
        if (matcher->views[member->side]->options->by == CLF_BY_OBJECT || *path == '[')
            return clf_format("%s", path);
        return clf_format("[%s]", basename(path));
    case CLF_ROW_THREAD:
        return clf_matching_thread_name(matcher->matching, symbol);
    default:
        break;
    }
    member->match->is_pooled = address && !matcher->addresses_agree[slot_of(matcher, object)];
    if (member->match->is_pooled)
        return clf_format(CLF_NO_NAME " %s", basename(path));
    if (address && address > symbol)
        return clf_format("%s+%s", basename(path), address);
    bool is_unsettled =
        function->kind == CLF_ROW_FUNCTION && clf_intern_find(unsettled, symbol, untagged, &number);
    return clf_format("%.*s", (int)(is_unsettled ? untagged : strlen(symbol)), symbol);
}

/* Folded stacks that we wrote have escapes where other inputs have the bytes, as for the semicolons
 * in Java's and Rust's names. */
static const char *as_other_side_spells(struct matcher *matcher, int side, const char *symbol)
{
    char *raw = strstr(symbol, "\\x") ? clf_unescape(symbol) : NULL;
    bool is_raw_there = raw && has_symbol(matcher, clf_other_side(side), raw, strlen(raw));
    const char *kept = clf_intern_string(&matcher->matching->names, is_raw_there ? raw : symbol);
    free(raw);
    return kept;
}

/* Makes "{unnamed}" of every label that symbols/unnamed_type.h gives, or that release 1.0 gave. It
 * takes `symbol`, and the result is for the caller to free. */
static char *without_type_labels(char *symbol)
{
    for (size_t at = 0; symbol[at]; at++) {
        const char *label = symbol + at, *end;
        bool is_label = strncmp(label, "{lambda#", strlen("{lambda#")) == 0 ||
                        (strncmp(label, "{unnamed", strlen("{unnamed")) == 0 &&
                         strncmp(label, "{unnamed type#", strlen("{unnamed type#")) != 0);
        if (is_label && (end = strchr(label, '}'))) {
            char *plainer = clf_format("%.*s{unnamed%s", (int)at, symbol, end);
            free(symbol);
            symbol = plainer;
        }
    }
    return symbol;
}

static void find_common_symbols(struct matcher *matcher)
{
    struct clf_intern unsettled = {0};
    find_unsettled_names(matcher, &unsettled);
    for (struct member *each = matcher->members; each < matcher->members + matcher->member_count;
         each++) {
        char *symbol = common_symbol(matcher, each, &unsettled);
        if (matcher->places_lambdas[CLF_BEFORE] != matcher->places_lambdas[CLF_AFTER] &&
            each->function->kind == CLF_ROW_FUNCTION)
            symbol = without_type_labels(symbol);
        each->symbol = as_other_side_spells(matcher, each->side, symbol);
        free(symbol);
        const char *file = matcher->knows_files[each->side] ? each->function->defined_in : NULL;
        each->file =
            file && !each->match->is_pooled ? file_of(matcher, each->side, file) : UNKNOWN_FILE;
    }
    clf_intern_deinit(&unsettled);
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    if (a->symbol != b->symbol)
        return strcmp(a->symbol, b->symbol);
    if (a->object != b->object)
        return ORDER(a->object, b->object);
    return a->file != b->file ? ORDER(a->file, b->file) : ORDER(a->side, b->side);
}

/* What each side has of some members. */
struct census {
    uint32_t count[CLF_SIDES], with_object[CLF_SIDES], with_file[CLF_SIDES];
};

static struct census count_members(const struct member *first, const struct member *end)
{
    struct census census = {0};
    for (; first < end; first++) {
        census.count[first->side]++;
        census.with_object[first->side] += first->object != CLF_NO_OBJECT;
        census.with_file[first->side] += first->file != UNKNOWN_FILE;
    }
    return census;
}

/* Whether one side has members, and knows this of none of them. */
static bool a_side_cannot_tell(const struct census *census, const uint32_t knowing[CLF_SIDES])
{
    return (census->count[CLF_BEFORE] && !knowing[CLF_BEFORE]) ||
           (census->count[CLF_AFTER] && !knowing[CLF_AFTER]);
}

static void add_row(struct matcher *matcher, const struct member *first, const struct member *end)
{
    const struct member *shown = end - 1;
    for (const struct member *each = first; each < end; each++) {
        each->match->row = matcher->row_count;
        shown = each->side == CLF_AFTER ? each : shown;
    }
    matcher->rows = clf_grow(matcher->rows, matcher->row_count, sizeof *matcher->rows);
    struct clf_function *row = &matcher->rows[matcher->row_count++];
    *row = *shown->function;
    row->symbol = shown->symbol;
    row->total = row->self = (struct clf_weight){0};
    if (shown->match->object != CLF_NO_OBJECT && row->object)
        row->object = matcher->matching->objects.paths.paths[shown->match->object].spelling;
}

/* The members have one symbol and object. If each side has just one, and the builds may differ,
 * the function has moved to another file, or changed its linkage. */
static void divide_by_file(struct matcher *matcher, const struct member *first,
                           const struct member *end)
{
    struct census census = count_members(first, end);
    bool has_moved = census.count[CLF_BEFORE] == 1 && census.count[CLF_AFTER] == 1 &&
                     compare_builds(&matcher->matching->objects, first->object) != SAME_BUILD;
    bool is_one = has_moved || a_side_cannot_tell(&census, census.with_file);
    for (const struct member *next = first; first < end; first = next) {
        while (next < end && (is_one || next->file == first->file))
            next++;
        add_row(matcher, first, next);
    }
}

static void divide_by_object(struct matcher *matcher, struct member *first, struct member *end)
{
    struct census census = count_members(first, end);
    if (a_side_cannot_tell(&census, census.with_object)) {
        for (struct member *each = first; each < end; each++)
            each->object = CLF_NO_OBJECT;
        qsort(first, (size_t)(end - first), sizeof *first, compare_members);
    }
    for (struct member *next = first; first < end; first = next) {
        while (next < end && next->object == first->object)
            next++;
        divide_by_file(matcher, first, next);
    }
}

static void align_view(const struct matcher *matcher, int side)
{
    const struct clf_view *given = matcher->views[side];
    struct clf_view *view = &matcher->matching->views[side];
    *view = *given;
    view->function_count = matcher->row_count;
    view->functions = clf_alloc(matcher->row_count, sizeof *view->functions);
    memcpy(view->functions, matcher->rows, matcher->row_count * sizeof *view->functions);
    view->function_at = clf_alloc(given->locations.count, sizeof *view->function_at);
    for (uint32_t i = 0; i < given->locations.count; i++)
        view->function_at[i] = matcher->matching->matches[side][given->function_at[i]].row;
    clf_view_sum_functions(view);
}

/* Of namesakes, the heaviest on the later side keeps the plain name, as in a report of that side.
 */
static void name_rows(struct clf_matching *matching)
{
    const struct clf_view *after = &matching->views[CLF_AFTER];
    clf_name_functions(after->functions, after->function_count, &matching->names);
    clf_view_shorten_names(after, &matching->names);
    for (uint32_t i = 0; i < after->function_count; i++) {
        matching->views[CLF_BEFORE].functions[i].name = after->functions[i].name;
        matching->views[CLF_BEFORE].functions[i].short_name = after->functions[i].short_name;
    }
}

void clf_matching_init(struct clf_matching *matching, const struct clf_view *const views[CLF_SIDES])
{
    *matching = (struct clf_matching){0};
    const struct clf_profile *const profiles[] = {views[CLF_BEFORE]->profile,
                                                  views[CLF_AFTER]->profile};
    clf_object_pairs_init(&matching->objects, profiles);
    struct matcher matcher = {.matching = matching,
                              .views = views,
                              .members = clf_alloc((size_t)views[CLF_BEFORE]->function_count +
                                                       views[CLF_AFTER]->function_count,
                                                   sizeof *matcher.members),
                              .rows = clf_alloc(1, sizeof *matcher.rows)};
    for (int side = 0; side < CLF_SIDES; side++)
        add_members(&matcher, side);
    clf_path_pairs_match(&matcher.files);
    judge_addresses(&matcher);
    find_common_symbols(&matcher);

    qsort(matcher.members, matcher.member_count, sizeof *matcher.members, compare_members);
    struct member *end = matcher.members + matcher.member_count;
    for (struct member *first = matcher.members, *next = first; first < end; first = next) {
        while (next < end && next->symbol == first->symbol)
            next++;
        divide_by_object(&matcher, first, next);
    }
    for (int side = 0; side < CLF_SIDES; side++) {
        align_view(&matcher, side);
        clf_intern_deinit(&matcher.symbols[side]);
    }
    name_rows(matching);
    clf_path_pairs_deinit(&matcher.files);
    free(matcher.addresses_agree);
    free(matcher.members);
    free(matcher.rows);
}

void clf_matching_deinit(struct clf_matching *matching)
{
    for (int side = 0; side < CLF_SIDES; side++) {
        free(matching->views[side].functions);
        free(matching->views[side].function_at);
        free(matching->matches[side]);
    }
    clf_object_pairs_deinit(&matching->objects);
    clf_intern_deinit(&matching->names);
}
