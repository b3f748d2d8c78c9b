/* A comparison as the report's web page. Each event has the paths of both recordings, and each
 * thread belongs to one of them. html/change.js sums the two apart. */
#include "output/diff_output.h"

#include "base/memory.h"
#include "output/html_data.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The unit in which a path's uneven periods are written. html/change.js has the same. */
#define UNEVENNESS_UNIT 0x1p-20

struct page_thread {
    const char *name, *label; /* interned */
    uint64_t side;            /* 64 bits, so no padding is hashed */
};

/* All the events share these. */
struct page_threads {
    struct clf_intern threads, strings;
};

/* Of `view`, only the functions and paths are of use. A location is its function's number. */
struct both_sides {
    struct clf_view view;
    struct clf_intern path_keys;
    struct page_threads *page;
};

static uint32_t add_thread(struct page_threads *page, const struct clf_matching *matching, int side,
                           uint32_t number)
{
    const struct clf_thread *thread = clf_profile_thread(matching->views[side].profile, number);
    char *title = clf_thread_title(thread), *name = clf_matching_thread_name(matching, title);
    struct page_thread key = {
        clf_intern_string(&page->strings, name),
        clf_intern_string(&page->strings, thread->label ? thread->label : CLF_NO_LABEL),
        (uint64_t)side};
    free(name);
    free(title);
    return clf_intern(&page->threads, &key, sizeof key);
}

static void add_side(struct both_sides *both, const struct clf_matching *matching, int side)
{
    const struct clf_view *own = &matching->views[side];
    struct clf_view *view = &both->view;
    /* For each of the profile's threads, its number on the page plus one. */
    uint32_t *thread_of = clf_alloc(own->profile->threads.count + 1, sizeof *thread_of);
    for (const struct clf_path *path = own->paths; path < own->paths + own->path_count; path++) {
        if (!thread_of[path->thread])
            thread_of[path->thread] = add_thread(both->page, matching, side, path->thread) + 1;
        uint32_t *key = clf_alloc(path->depth + 1, sizeof *key);
        for (uint32_t i = 0; i < path->depth; i++)
            key[i] = own->function_at[path->locations[i]];
        key[path->depth] = thread_of[path->thread] - 1;
        uint32_t number = clf_intern(&both->path_keys, key, (path->depth + 1) * sizeof *key);
        if (number == view->path_count) {
            view->paths = clf_grow(view->paths, view->path_count++, sizeof *view->paths);
            view->paths[number] =
                (struct clf_path){.locations = both->path_keys.entries[number].key,
                                  .depth = path->depth,
                                  .thread = key[path->depth]};
        }
        clf_weight_add(&view->paths[number].weight, path->weight);
        view->paths[number].squares += path->squares;
        free(key);
    }
    free(thread_of);
}

static void both_sides_init(struct both_sides *both, const struct clf_matching *matching,
                            struct page_threads *page)
{
    const struct clf_view *after = &matching->views[CLF_AFTER];
    *both = (struct both_sides){
        .view = {.functions = after->functions,
                 .function_count = after->function_count,
                 .function_at = clf_alloc(after->function_count, sizeof *after->function_at)},
        .page = page};
    for (uint32_t i = 0; i < after->function_count; i++)
        both->view.function_at[i] = i;
    for (int side = 0; side < CLF_SIDES; side++)
        add_side(both, matching, side);
}

static void both_sides_deinit(struct both_sides *both)
{
    free(both->view.function_at);
    free(both->view.paths);
    clf_intern_deinit(&both->path_keys);
}

static void put_threads(const struct clf_intern *threads, FILE *stream)
{
    fputs(",\"threads\":[", stream);
    for (uint32_t i = 0; i < threads->count; i++) {
        const struct page_thread *thread = threads->entries[i].key;
        fputs(i ? ",[" : "[", stream);
        clf_html_put_string(thread->name, stream);
        fputc(',', stream);
        clf_html_put_string(thread->label, stream);
        fprintf(stream, ",\"%s\"]", clf_side_name((int)thread->side));
    }
    fputc(']', stream);
}

/* By how much each path's sum of squared periods exceeds what equal periods would give. */
static void put_unevenness(const struct clf_view *view, const uint32_t *order, FILE *stream)
{
    for (uint32_t i = 0; i < view->path_count; i++) {
        const struct clf_path *path = &view->paths[order[i]];
        double period = (double)path->weight.period;
        double ratio =
            period > 0 ? path->squares / period * (double)path->weight.samples / period : 1;
        clf_html_put_number((uint64_t)fmin(round(fmax(ratio - 1, 0) / UNEVENNESS_UNIT), 0x1p52),
                            stream);
    }
}

static void put_note(const char *about, const char *whole, const char *brief,
                     const char **separator, FILE *stream)
{
    char *whole_line = clf_format("%s: %s", about, whole);
    char *brief_line = brief ? clf_format("%s: %s", about, brief) : NULL;
    fputs(*separator, stream);
    *separator = ",";
    clf_html_put_note(whole_line, brief_line, stream);
    free(whole_line);
    free(brief_line);
}

static void put_notes(const struct clf_diff_report *report, FILE *stream)
{
    const struct clf_gate *gate = report->gate;
    const char *separator = "";
    if (gate->reason)
        put_note(gate->verdict == CLF_GATE_FAILED   ? "The gate failed"
                 : gate->verdict == CLF_GATE_PASSED ? "The gate passed"
                                                    : "The gate could not judge",
                 gate->reason, gate->reason, &separator, stream);
    for (size_t i = 0; i < gate->warning_count; i++)
        put_note("Warning", gate->warnings[i], gate->warnings[i], &separator, stream);
    for (int side = 0; side < CLF_SIDES; side++) {
        const struct clf_notes *notes = report->notes[side];
        for (size_t i = 0; i < notes->count; i++)
            put_note(side == CLF_BEFORE ? "Before" : "After", notes->lines[i],
                     clf_note_for_people(notes, i, &report->diff->matching.views[side]), &separator,
                     stream);
    }
}

static void put_comparison(const struct clf_diff_report *report, const struct clf_view *both,
                           const uint32_t *order, FILE *stream)
{
    const struct clf_diff *diff = report->diff;
    fprintf(stream,
            ",\n\"comparison\":{\"knowsNoise\":%s,\"leastSamples\":%d,\"drift\":%.9g,\"sides\":[",
            diff->knows_noise ? "true" : "false", CLF_DIFF_SAMPLES_MIN, diff->drift / 100);
    for (int side = 0; side < CLF_SIDES; side++) {
        fputs(side ? ",{" : "{", stream);
        clf_html_put_totals(&diff->matching.views[side], stream);
        fputc('}', stream);
    }
    fputs("],\"unevenness\":\"", stream);
    put_unevenness(both, order, stream);
    fputs("\"}", stream);
}

static void put_event(const struct clf_diff_report *report, struct page_threads *page, FILE *stream)
{
    struct both_sides both;
    both_sides_init(&both, &report->diff->matching, page);
    uint32_t *order = clf_html_path_order(&both.view);
    fputc('{', stream);
    clf_html_put_totals(&report->diff->matching.views[CLF_AFTER], stream);
    put_comparison(report, &both.view, order, stream);
    fputs(",\"notes\":[", stream);
    put_notes(report, stream);
    fputc(']', stream);
    clf_html_put_functions(&both.view, stream);
    fputs(",\n\"paths\":\"", stream);
    clf_html_put_paths(&both.view, order, stream);
    fputs("\"}", stream);
    free(order);
    both_sides_deinit(&both);
}

/* Writes nothing unless the filters leave some weight on both sides. The gate judges only the event
 * that was chosen, so this one has its warnings and no verdict. */
static void put_other_event(const struct clf_diff_report *shown, const uint32_t events[CLF_SIDES],
                            struct page_threads *page, FILE *stream)
{
    struct clf_view_options options[CLF_SIDES];
    struct clf_view views[CLF_SIDES];
    struct clf_notes notes[CLF_SIDES];
    struct clf_diff_report report = *shown;
    for (int side = 0; side < CLF_SIDES; side++) {
        const struct clf_view *view = &shown->diff->matching.views[side];
        options[side] = *view->options;
        options[side].event = events[side];
        clf_view_init(&views[side], view->profile, &options[side]);
        clf_notes_init(&notes[side], &views[side]);
        report.notes[side] = &notes[side];
    }
    if (views[CLF_BEFORE].total.period > 0 && views[CLF_AFTER].total.period > 0) {
        struct clf_diff diff;
        struct clf_gate gate;
        clf_diff_init(&diff, &views[CLF_BEFORE], &views[CLF_AFTER]);
        clf_gate_init(&gate, &diff, -1, report.names);
        report.diff = &diff;
        report.gate = &gate;
        fputs(",\n", stream);
        put_event(&report, page, stream);
        clf_gate_deinit(&gate);
        clf_diff_deinit(&diff);
    }
    for (int side = 0; side < CLF_SIDES; side++) {
        clf_notes_deinit(&notes[side]);
        clf_view_deinit(&views[side]);
    }
}

/* Those that have the same name in both recordings. */
static void put_other_events(const struct clf_diff_report *report, struct page_threads *page,
                             FILE *stream)
{
    const struct clf_view *before = &report->diff->matching.views[CLF_BEFORE];
    const struct clf_view *after = &report->diff->matching.views[CLF_AFTER];
    for (uint32_t j = 0; j < after->profile->event_count; j++)
        for (uint32_t i = 0; i < before->profile->event_count; i++)
            if (i != before->options->event && j != after->options->event &&
                strcmp(before->profile->events[i].name, after->profile->events[j].name) == 0)
                put_other_event(report, (const uint32_t[]){i, j}, page, stream);
}

void clf_write_diff_html(const struct clf_diff_report *report, FILE *stream)
{
    const struct clf_view *views = report->diff->matching.views;
    struct page_threads page = {0};
    char *title = clf_format("%s \u2192 %s", report->names[CLF_BEFORE], report->names[CLF_AFTER]);
    clf_html_begin(title, views[CLF_BEFORE].profile->partial || views[CLF_AFTER].profile->partial,
                   stream);
    fputs(",\n\"events\":[", stream);
    put_event(report, &page, stream);
    put_other_events(report, &page, stream);
    fputc(']', stream);
    put_threads(&page.threads, stream);
    clf_html_end(stream);
    free(title);
    clf_intern_deinit(&page.threads);
    clf_intern_deinit(&page.strings);
}
