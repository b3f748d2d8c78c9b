#include "output/html_data.h"

#include "base/escape.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

#include "html_page.h" /* made by html/embed.cmake */

void clf_html_put_string(const char *raw, FILE *stream)
{
    char *escaped = clf_escape(raw ? raw : "");
    putc_unlocked('"', stream);
    for (const char *c = escaped; *c; c++) {
        if (*c == '"' || *c == '\\')
            putc_unlocked('\\', stream);
        if (*c == '<')
            fputs("\\u003c", stream);
        else
            putc_unlocked(*c, stream);
    }
    putc_unlocked('"', stream);
    free(escaped);
}

void clf_html_put_note(const char *whole, const char *brief, FILE *stream)
{
    fputc('[', stream);
    clf_html_put_string(whole, stream);
    fputc(',', stream);
    clf_html_put_string(brief, stream);
    fputc(']', stream);
}

void clf_html_put_number(uint64_t number, FILE *stream)
{
    static const char digits[] = CLF_HTML_DIGITS;
    for (; number >= 32; number >>= 5)
        putc_unlocked(digits[32 + number % 32], stream);
    putc_unlocked(digits[number], stream);
}

static uint32_t shared_depth(const struct clf_path *a, const struct clf_path *b,
                             const uint32_t *function_at)
{
    uint32_t depth = 0, most = a->depth < b->depth ? a->depth : b->depth;
    while (depth < most && (a->locations[depth] == b->locations[depth] ||
                            function_at[a->locations[depth]] == function_at[b->locations[depth]]))
        depth++;
    return depth;
}

static int compare_paths(const void *left, const void *right, void *context)
{
    const struct clf_view *view = *(const struct clf_view **)context;
    const struct clf_path *a = &view->paths[*(const uint32_t *)left];
    const struct clf_path *b = &view->paths[*(const uint32_t *)right];
    const uint32_t *function_at = view->function_at;
    uint32_t depth = shared_depth(a, b, function_at);
    if (depth == a->depth || depth == b->depth)
        return (a->depth > b->depth) - (a->depth < b->depth);
    return function_at[a->locations[depth]] < function_at[b->locations[depth]] ? -1 : 1;
}

uint32_t *clf_html_path_order(const struct clf_view *view)
{
    uint32_t *order = clf_alloc(view->path_count, sizeof *order);
    for (uint32_t i = 0; i < view->path_count; i++)
        order[i] = i;
    qsort_r(order, view->path_count, sizeof *order, compare_paths, &view);
    return order;
}

void clf_html_put_paths(const struct clf_view *view, const uint32_t *order, FILE *stream)
{
    uint64_t last_each = 0;
    for (uint32_t n = 0; n < view->path_count; n++) {
        const struct clf_path *path = &view->paths[order[n]];
        uint32_t shared = n ? shared_depth(&view->paths[order[n - 1]], path, view->function_at) : 0;
        clf_html_put_number(shared, stream);
        clf_html_put_number(path->depth - shared, stream);
        for (uint32_t i = shared; i < path->depth; i++)
            clf_html_put_number(view->function_at[path->locations[i]], stream);
        clf_html_put_number(path->thread, stream);
        uint64_t samples = path->weight.samples, period = path->weight.period;
        uint64_t each = samples && period % samples == 0 ? period / samples : 0;
        clf_html_put_number(samples, stream);
        clf_html_put_number(each && each == last_each ? 0 : period + 1, stream);
        last_each = each;
    }
}

void clf_html_begin(const char *title, bool is_partial, FILE *stream)
{
    fwrite(page_head, 1, sizeof page_head, stream);
    fputs("{\"title\":", stream);
    clf_html_put_string(title, stream);
    fprintf(stream, ",\"isPartial\":%s", is_partial ? "true" : "false");
}

void clf_html_end(FILE *stream)
{
    fputc('}', stream);
    fwrite(page_tail, 1, sizeof page_tail, stream);
}

void clf_html_put_totals(const struct clf_view *view, FILE *stream)
{
    fputs("\"name\":", stream);
    clf_html_put_string(view->event->name, stream);
    fputs(",\"unit\":", stream);
    clf_html_put_string(view->unit, stream);
    struct clf_weight cut = clf_view_cut(view);
    fprintf(stream,
            ",\"samples\":%" PRIu64 ",\"period\":%" PRIu64 ",\"wholeSamples\":%" PRIu64
            ",\"cutSamples\":%" PRIu64 ",\"cutPeriod\":%" PRIu64,
            view->total.samples, view->total.period, view->by_verdict[CLF_STACK_WHOLE].samples,
            cut.samples, cut.period);
}

void clf_html_put_functions(const struct clf_view *view, FILE *stream)
{
    struct clf_intern files = {0};
    fputs(",\n\"functions\":[", stream);
    for (uint32_t i = 0; i < view->function_count; i++) {
        const struct clf_function *function = &view->functions[i];
        fputs(i ? ",[" : "[", stream);
        clf_html_put_string(function->name, stream);
        uint32_t object = clf_intern(&files, &function->object, sizeof function->object);
        uint32_t file = clf_intern(&files, &function->file, sizeof function->file);
        fprintf(stream, ",%u,%u,%d", object, file, function->is_kernel);
        if (function->short_name != function->name) {
            fputc(',', stream);
            clf_html_put_string(function->short_name, stream);
        }
        fputc(']', stream);
    }
    fputs("],\n\"files\":[", stream);
    for (uint32_t i = 0; i < files.count; i++) {
        fputs(i ? "," : "", stream);
        clf_html_put_string(*(const char **)files.entries[i].key, stream);
    }
    clf_intern_deinit(&files);
    fputc(']', stream);
}
