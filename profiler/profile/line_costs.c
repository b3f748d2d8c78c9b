#include "profile/line_costs.h"

#include "base/memory.h"
#include "base/path.h"

#include <stdlib.h>
#include <string.h>

/* Each unit may reach a header by another path. One of those is kept as it is, since cleaning a
 * path that passes through a symbolic link may change its meaning. */
struct spellings {
    struct clf_intern given, cleaned;
    const char **of_given, **of_cleaned;
};

static const char *one_spelling(struct spellings *spellings, const char *file)
{
    uint32_t known = spellings->given.count;
    uint32_t given = clf_intern(&spellings->given, &file, sizeof file);
    if (given == known) {
        char *clean = clf_path_clean(file);
        uint32_t cleaned = clf_intern(&spellings->cleaned, clean, strlen(clean));
        free(clean);
        if (!spellings->of_cleaned[cleaned])
            spellings->of_cleaned[cleaned] = file;
        spellings->of_given[given] = spellings->of_cleaned[cleaned];
    }
    return spellings->of_given[given];
}

/* Returns a weightless line for each location, for the caller to free. */
static struct clf_line_cost *lines_of_locations(const struct clf_view *view)
{
    uint32_t count = view->locations.count;
    struct clf_line_cost *lines = clf_alloc(count, sizeof *lines);
    struct spellings spellings = {.of_given = clf_alloc(count, sizeof(char *)),
                                  .of_cleaned = clf_alloc(count, sizeof(char *))};
    for (uint32_t i = 0; i < count; i++) {
        const struct clf_location *location = clf_view_location(view, i);
        lines[i].function = location->function;
        if (location->file && location->line) {
            lines[i].line = location->line;
            lines[i].file = one_spelling(&spellings, location->file);
        }
    }
    clf_intern_deinit(&spellings.given);
    clf_intern_deinit(&spellings.cleaned);
    free(spellings.of_given);
    free(spellings.of_cleaned);
    return lines;
}

static int compare_locations(const void *left, const void *right, void *lines)
{
    const struct clf_line_cost *a = (struct clf_line_cost *)lines + *(const uint32_t *)left;
    const struct clf_line_cost *b = (struct clf_line_cost *)lines + *(const uint32_t *)right;
    if (a->function != b->function)
        return a->function < b->function ? -1 : 1;
    if (a->file != b->file)
        return !a->file ? -1 : !b->file ? 1 : strcmp(a->file, b->file);
    return (a->line > b->line) - (a->line < b->line);
}

static void list_lines(struct clf_line_costs *costs, const struct clf_view *view)
{
    uint32_t count = view->locations.count, *order = clf_alloc(count, sizeof *order);
    struct clf_line_cost *lines = lines_of_locations(view);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_locations, lines);
    for (uint32_t i = 0; i < count; i++) {
        if (i == 0 || compare_locations(&order[i - 1], &order[i], lines) != 0)
            costs->lines[costs->count++] = lines[order[i]];
        costs->line_at[order[i]] = costs->count - 1;
    }
    for (uint32_t function = 0, at = 0; function <= view->function_count; function++) {
        while (at < costs->count && costs->lines[at].function < function)
            at++;
        costs->first_of[function] = at;
    }
    free(lines);
    free(order);
}

void clf_line_costs_init(struct clf_line_costs *costs, const struct clf_view *view)
{
    *costs = (struct clf_line_costs){
        .lines = clf_alloc(view->locations.count, sizeof *costs->lines),
        .first_of = clf_alloc((size_t)view->function_count + 1, sizeof *costs->first_of),
        .line_at = clf_alloc(view->locations.count, sizeof *costs->line_at)};
    list_lines(costs, view);
    struct clf_row_sum *sums = clf_view_sum_rows(view, costs->line_at, costs->count);
    for (uint32_t i = 0; i < costs->count; i++) {
        costs->lines[i].self = sums[i].self;
        costs->lines[i].total = sums[i].total;
    }
    free(sums);
}

void clf_line_costs_deinit(struct clf_line_costs *costs)
{
    free(costs->lines);
    free(costs->first_of);
    free(costs->line_at);
}
