/* The report as one web page: html/page.html with its style and script, around the data as JSON.
 * The script does the sums again, since the reader may choose a thread or a label. */
#include "base/escape.h"
#include "output/report.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

#include "html_page.h" /* made by html/embed.cmake */

/* No '<' is written as itself, so no name can end the script element or open a comment in it. */
static void put_string(const char *raw, FILE *stream)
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

/* Writes a number in base64 digits of five bits each, lowest first. A digit from the second half of
 * the alphabet means that more follow. */
static void put_number(uint64_t number, FILE *stream)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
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

static int compare_paths(const void *left, const void *right, void *functions)
{
    const struct clf_path *a = left, *b = right;
    const uint32_t *function_at = functions;
    uint32_t depth = shared_depth(a, b, function_at);
    if (depth == a->depth || depth == b->depth)
        return (a->depth > b->depth) - (a->depth < b->depth);
    return function_at[a->locations[depth]] < function_at[b->locations[depth]] ? -1 : 1;
}

/* Writes the call paths, sorted so that they list a tree depth first. Each path is these numbers:
 * how many frames it shares with the previous path; how many more frames it has; their functions;
 * its thread; its samples; and its period plus one, or 0 if its period per sample is the previous
 * path's. */
static void put_paths(const struct clf_view *view, FILE *stream)
{
    struct clf_path *paths = clf_alloc(view->path_count, sizeof *paths);
    for (uint32_t i = 0; i < view->path_count; i++)
        paths[i] = view->paths[i];
    qsort_r(paths, view->path_count, sizeof *paths, compare_paths, view->function_at);
    uint64_t last_each = 0;
    for (const struct clf_path *path = paths; path < paths + view->path_count; path++) {
        uint32_t shared = path > paths ? shared_depth(path - 1, path, view->function_at) : 0;
        put_number(shared, stream);
        put_number(path->depth - shared, stream);
        for (uint32_t i = shared; i < path->depth; i++)
            put_number(view->function_at[path->locations[i]], stream);
        put_number(path->thread, stream);
        uint64_t samples = path->weight.samples, period = path->weight.period;
        uint64_t each = samples && period % samples == 0 ? period / samples : 0;
        put_number(samples, stream);
        put_number(each && each == last_each ? 0 : period + 1, stream);
        last_each = each;
    }
    free(paths);
}

static void put_event(const struct clf_view *view, const struct clf_notes *notes, FILE *stream)
{
    fputs("{\"name\":", stream);
    put_string(view->event->name, stream);
    fputs(",\"unit\":", stream);
    put_string(view->unit, stream);
    struct clf_weight cut = clf_view_cut(view);
    fprintf(stream,
            ",\"samples\":%" PRIu64 ",\"period\":%" PRIu64 ",\"wholeSamples\":%" PRIu64
            ",\"cutSamples\":%" PRIu64 ",\"cutPeriod\":%" PRIu64 ",\"notes\":[",
            view->total.samples, view->total.period, view->by_verdict[CLF_STACK_WHOLE].samples,
            cut.samples, cut.period);
    for (size_t i = 0; i < notes->count; i++) {
        fputs(i ? "," : "", stream);
        put_string(notes->lines[i], stream);
    }

    /* A function is its name, the indexes in "files" of its object and its source file, whether
     * it is in the kernel, and its short name if that differs. */
    struct clf_intern files = {0};
    fputs("],\n\"functions\":[", stream);
    for (uint32_t i = 0; i < view->function_count; i++) {
        const struct clf_function *function = &view->functions[i];
        fputs(i ? ",[" : "[", stream);
        put_string(function->name, stream);
        uint32_t object = clf_intern(&files, &function->object, sizeof function->object);
        uint32_t file = clf_intern(&files, &function->file, sizeof function->file);
        fprintf(stream, ",%u,%u,%d", object, file, function->is_kernel);
        if (function->short_name != function->name) {
            fputc(',', stream);
            put_string(function->short_name, stream);
        }
        fputc(']', stream);
    }
    fputs("],\n\"files\":[", stream);
    for (uint32_t i = 0; i < files.count; i++) {
        fputs(i ? "," : "", stream);
        put_string(*(const char **)files.entries[i].key, stream);
    }
    clf_intern_deinit(&files);
    fputs("],\n\"paths\":\"", stream);
    put_paths(view, stream);
    fputs("\"}", stream);
}

static void put_other_event(const struct clf_view *shown, uint32_t event, FILE *stream)
{
    struct clf_view_options options = *shown->options;
    struct clf_view view;
    struct clf_notes notes;
    options.event = event;
    clf_view_init(&view, shown->profile, &options);
    clf_notes_init(&notes, &view);
    put_event(&view, &notes, stream);
    clf_notes_deinit(&notes);
    clf_view_deinit(&view);
}

void clf_write_html(const struct clf_report *report, FILE *stream)
{
    const struct clf_view *view = report->view;
    const struct clf_profile *profile = view->profile;
    fwrite(page_head, 1, sizeof page_head, stream);
    fputs("{\"title\":", stream);
    put_string(report->layout->title, stream);
    fprintf(stream, ",\"isPartial\":%s,\"threads\":[", profile->partial ? "true" : "false");
    for (uint32_t i = 0; i <= profile->threads.count; i++) {
        const struct clf_thread *thread = clf_profile_thread(profile, i);
        bool is_kept = clf_filter_keeps_thread(&view->options->filter, profile, i);
        char *title = clf_thread_title(thread);
        fputs(i ? ",[" : "[", stream);
        put_string(is_kept ? title : NULL, stream);
        fputc(',', stream);
        put_string(!is_kept ? NULL : thread->label ? thread->label : CLF_NO_LABEL, stream);
        fputc(']', stream);
        free(title);
    }
    fputs("],\n\"events\":[", stream);
    put_event(view, report->notes, stream);
    for (uint32_t event = 0; event < profile->event_count; event++) {
        if (event != view->options->event && profile->events[event].samples > 0) {
            fputs(",\n", stream);
            put_other_event(view, event, stream);
        }
    }
    fputs("]}", stream);
    fwrite(page_tail, 1, sizeof page_tail, stream);
}
