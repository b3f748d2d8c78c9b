/* The report as one web page: html/page.html with its style and script, around the data as JSON.
 * The script does the sums again, since the reader may choose a thread or a label. */
#include "output/html_data.h"
#include "output/html_parts.h"
#include "output/report.h"

#include "base/memory.h"

#include <stdlib.h>

static void put_event(const struct clf_view *view, const struct clf_notes *notes,
                      struct clf_source_files *sources, FILE *stream)
{
    fputc('{', stream);
    clf_html_put_totals(view, stream);
    fputs(",\"notes\":[", stream);
    for (size_t i = 0; i < notes->count; i++) {
        fputs(i ? "," : "", stream);
        clf_html_put_note(notes->lines[i], clf_note_for_people(notes, i, view), stream);
    }
    fputc(']', stream);
    clf_html_put_functions(view, stream);
    fputs(",\n\"paths\":\"", stream);
    uint32_t *order = clf_html_path_order(view);
    clf_html_put_paths(view, order, stream);
    fputc('"', stream);
    clf_html_put_timeline(view, order, stream);
    clf_html_put_source(view, order, sources, stream);
    free(order);
    fputc('}', stream);
}

static void put_other_event(const struct clf_report *report, uint32_t event, FILE *stream)
{
    const struct clf_view *shown = report->view;
    struct clf_view_options options = *shown->options;
    struct clf_view view;
    struct clf_notes notes;
    options.event = event;
    clf_view_init(&view, shown->profile, &options);
    clf_notes_init(&notes, &view);
    put_event(&view, &notes, report->sources, stream);
    clf_notes_deinit(&notes);
    clf_view_deinit(&view);
}

void clf_write_html(const struct clf_report *report, FILE *stream)
{
    const struct clf_view *view = report->view;
    const struct clf_profile *profile = view->profile;
    clf_html_begin(report->layout->title, profile->partial != NULL, stream);
    fputs(",\"threads\":[", stream);
    for (uint32_t i = 0; i <= profile->threads.count; i++) {
        const struct clf_thread *thread = clf_profile_thread(profile, i);
        bool is_kept = clf_filter_keeps_thread(&view->options->filter, profile, i);
        char *title = clf_thread_title(thread);
        fputs(i ? ",[" : "[", stream);
        clf_html_put_string(is_kept ? title : NULL, stream);
        fputc(',', stream);
        clf_html_put_string(!is_kept ? NULL : thread->label ? thread->label : CLF_NO_LABEL, stream);
        fputc(']', stream);
        free(title);
    }
    fputs("],\n\"events\":[", stream);
    put_event(view, report->notes, report->sources, stream);
    for (uint32_t event = 0; event < profile->event_count; event++) {
        if (event != view->options->event && profile->events[event].samples > 0) {
            fputs(",\n", stream);
            put_other_event(report, event, stream);
        }
    }
    fputc(']', stream);
    clf_html_end(stream);
}
