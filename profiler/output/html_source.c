/* The source of the page's hot functions, which html/source.js reads. The page sums each line's
 * cost itself, since the reader may choose a thread, a label or a range of time. */
#include "output/html_parts.h"

#include "base/memory.h"
#include "output/listing.h"

#include <stdlib.h>

enum {
    HOT_FUNCTIONS = 150 /* by self, and again by total. docs/source.md states this. */
};

struct embedding {
    const struct clf_view *view;
    struct clf_line_costs costs;
    uint32_t *id_of; /* for each of the costs' lines: its number in the page, from 1; or 0 */
    uint32_t id_count;
};

static int compare_totals(const void *left, const void *right, void *functions)
{
    uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
    const struct clf_function *a = (struct clf_function *)functions + i;
    const struct clf_function *b = (struct clf_function *)functions + j;
    if (a->total.period != b->total.period)
        return a->total.period < b->total.period ? 1 : -1;
    return (i > j) - (i < j);
}

/* Marks the first functions in `order` that have lines, and returns how many. */
static uint32_t mark_first(const struct embedding *embedding, const uint32_t *order, bool *is_hot)
{
    const struct clf_line_costs *costs = &embedding->costs;
    uint32_t marked = 0;
    for (uint32_t i = 0; i < embedding->view->function_count && marked < HOT_FUNCTIONS; i++) {
        uint32_t first = costs->first_of[order[i]], end = costs->first_of[order[i] + 1];
        if (end > first && costs->lines[end - 1].file) {
            is_hot[order[i]] = true;
            marked++;
        }
    }
    return marked;
}

/* A part is its path, its state, the remark on that, and its rows. A row is its line, its text or
 * null, and its number in the page if it has samples. */
static void put_part(struct embedding *embedding, const struct clf_listing_part *part, FILE *stream)
{
    static const char *const states[] = {
        [CLF_SOURCE_ABSENT] = "absent",       [CLF_SOURCE_SAME] = "same",
        [CLF_SOURCE_UNCHECKED] = "unchecked", [CLF_SOURCE_NEWER] = "newer",
        [CLF_SOURCE_DIFFERENT] = "different",
    };
    fputc('[', stream);
    clf_html_put_string(part->path, stream);
    fprintf(stream, ",\"%s\",", states[part->state]);
    clf_html_put_string(part->remark, stream);
    fputs(",[", stream);
    for (const struct clf_listing_row *row = part->rows; row < part->rows + part->row_count;
         row++) {
        fprintf(stream, "%s[%u,", row > part->rows ? "," : "", row->line);
        if (row->text)
            clf_html_put_string(row->text, stream);
        else
            fputs("null", stream);
        if (row->cost) {
            embedding->id_of[row->cost - embedding->costs.lines] = ++embedding->id_count;
            fprintf(stream, ",%u", embedding->id_count);
        }
        fputc(']', stream);
    }
    fputs("]]", stream);
}

static void put_function(struct embedding *embedding, uint32_t function,
                         struct clf_source_files *files, FILE *stream)
{
    struct clf_listing listing;
    clf_listing_init(&listing, embedding->view, &embedding->costs, function, files,
                     CLF_TRUST_DEBUG_INFO);
    fprintf(stream, "%s\n\"%u\":[", embedding->id_count ? "," : "", function);
    for (size_t i = 0; i < listing.part_count; i++) {
        fputs(i ? "," : "", stream);
        put_part(embedding, &listing.parts[i], stream);
    }
    fputc(']', stream);
    clf_listing_deinit(&listing);
}

/* Writes which of the page's lines each path has, as a tree that grows with each path. A line that
 * recurs in a path is there once. The nodes are numbered from 1, after the root. Each path is these
 * numbers: how far below the newest node is the last that it shares with earlier paths; how many
 * more nodes it has; their lines; and its innermost line, or 0 if the page lacks that. */
static void put_paths(const struct embedding *embedding, const uint32_t *order, FILE *stream)
{
    const struct clf_view *view = embedding->view;
    struct clf_intern nodes = {0};
    uint32_t *seen_in = clf_alloc((size_t)embedding->id_count + 1, sizeof *seen_in);
    uint32_t *added = clf_alloc(embedding->id_count, sizeof *added);
    for (uint32_t number = 0; number < view->path_count; number++) {
        const struct clf_path *path = &view->paths[order[number]];
        uint32_t newest = nodes.count, node = 0, shared = 0, id = 0;
        for (uint32_t i = 0; i < path->depth; i++) {
            id = embedding->id_of[embedding->costs.line_at[path->locations[i]]];
            if (id == 0 || seen_in[id] == number + 1)
                continue;
            seen_in[id] = number + 1;
            const uint32_t key[] = {node, id};
            node = clf_intern(&nodes, key, sizeof key) + 1;
            if (node > newest)
                added[node - newest - 1] = id;
            else
                shared = node;
        }
        clf_html_put_number(newest - shared, stream);
        clf_html_put_number(nodes.count - newest, stream);
        for (uint32_t i = 0; i < nodes.count - newest; i++)
            clf_html_put_number(added[i], stream);
        clf_html_put_number(id, stream);
    }
    free(added);
    free(seen_in);
    clf_intern_deinit(&nodes);
}

void clf_html_put_source(const struct clf_view *view, const uint32_t *order,
                         struct clf_source_files *files, FILE *stream)
{
    if (!files || view->options->by != CLF_BY_FUNCTION)
        return;
    struct embedding embedding = {.view = view};
    clf_line_costs_init(&embedding.costs, view);
    embedding.id_of = clf_alloc(embedding.costs.count, sizeof *embedding.id_of);
    bool *is_hot = clf_alloc(view->function_count, sizeof *is_hot);
    uint32_t *functions = clf_view_functions_by_weight(view);
    if (mark_first(&embedding, functions, is_hot) > 0) {
        qsort_r(functions, view->function_count, sizeof *functions, compare_totals,
                view->functions);
        mark_first(&embedding, functions, is_hot);
        fputs(",\n\"source\":{\"functions\":{", stream);
        for (uint32_t i = 0; i < view->function_count; i++)
            if (is_hot[i])
                put_function(&embedding, i, files, stream);
        fprintf(stream, "},\n\"lineCount\":%u,\"paths\":\"", embedding.id_count);
        put_paths(&embedding, order, stream);
        fputs("\"}", stream);
    }
    free(functions);
    free(is_hot);
    free(embedding.id_of);
    clf_line_costs_deinit(&embedding.costs);
}
