/* The callgrind format. Its readers take a function's total to be the sum of the calls into it, so
 * a sample counts only for the call into the callee's outermost occurrence. An inlined function is
 * written as a call. The readers also split a function by source file, so each function is given
 * just one. */
#include "base/escape.h"
#include "output/report.h"

#include "base/memory.h"
#include "profile/calls.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct writer {
    const struct clf_view *view;
    FILE *stream;
    struct clf_intern objects, files, functions;
};

/* Writes a name in full, after `prefix`, the first time, and as its number from then on. */
static void write_name(FILE *stream, const char *key, struct clf_intern *known, const char *prefix,
                       const char *name)
{
    uint32_t count = known->count, number = clf_intern(known, &name, sizeof name);
    fprintf(stream, "%s=(%u)", key, number + 1);
    if (number == count) {
        char *escaped = clf_escape_also(name && *name ? name : "???", "", " ");
        fprintf(stream, " %s%s", prefix, escaped);
        free(escaped);
    }
    fputc('\n', stream);
}

static void write_function(struct writer *writer, const struct clf_function *function,
                           bool is_callee)
{
    /* callgrind_annotate strips its working directory from a function's file but not from a
     * callee's, and then shows two functions, with wrong totals. Starting the path with "/./" keeps
     * it from matching any directory. */
    const char *prefix = function->file && function->file[0] == '/' ? "/." : "";
    write_name(writer->stream, is_callee ? "cob" : "ob", &writer->objects, "", function->object);
    write_name(writer->stream, is_callee ? "cfi" : "fl", &writer->files, prefix, function->file);
    write_name(writer->stream, is_callee ? "cfn" : "fn", &writer->functions, "", function->name);
}

static uint32_t line_at(const struct clf_view *view, uint32_t number)
{
    const struct clf_location *location = clf_view_location(view, number);
    return location->file == view->functions[location->function].file ? location->line : 0;
}

static void write_cost(FILE *stream, uint32_t line, struct clf_weight weight)
{
    fprintf(stream, "%u %" PRIu64 " %" PRIu64 "\n", line, weight.period, weight.samples);
}

/* The number of calls is unknown, so the number of samples stands in. */
static void write_call(struct writer *writer, uint32_t line, uint32_t callee,
                       struct clf_weight weight)
{
    if (clf_weight_is_zero(weight))
        return;
    write_function(writer, &writer->view->functions[callee], true);
    fprintf(writer->stream, "calls=%" PRIu64 " 0\n", weight.samples ? weight.samples : 1);
    write_cost(writer->stream, line, weight);
}

static void write_header(const struct clf_report *report, FILE *stream)
{
    const struct clf_view *view = report->view;
    fputs("# callgrind format\nversion: 1\ncreator: clearfiber\ncmd: ", stream);
    clf_put_escaped(report->layout->title, stream);
    for (size_t i = 0; i < report->notes->count; i++) {
        fputs("\ndesc: Note: ", stream);
        clf_put_escaped(report->notes->lines[i], stream);
    }
    fputs("\npositions: line\nevent: Weight : ", stream);
    clf_put_escaped(view->event->name, stream);
    fputs(", in ", stream);
    clf_put_escaped(view->unit, stream);
    fprintf(stream, "\nevents: Weight Samples\nsummary: %" PRIu64 " %" PRIu64 "\n",
            view->total.period, view->total.samples);
}

void clf_write_callgrind(const struct clf_report *report, FILE *stream)
{
    const struct clf_view *view = report->view;
    struct writer writer = {.view = view, .stream = stream};
    struct clf_calls calls;
    clf_calls_init(&calls, view, true);
    /* Each function's locations, as a list through `next`, which holds numbers plus one. */
    uint32_t *first = clf_alloc(view->function_count, sizeof *first);
    uint32_t *next = clf_alloc(view->locations.count, sizeof *next);
    for (uint32_t at = view->locations.count; at-- > 0;) {
        next[at] = first[view->function_at[at]];
        first[view->function_at[at]] = at + 1;
    }

    write_header(report, stream);
    /* A root that is also called needs a made-up call for the samples in which it is the root. */
    if (calls.a_root_is_called) {
        fputc('\n', stream);
        write_function(&writer, &(struct clf_function){.name = "[all stacks]"}, false);
        for (uint32_t function = 0; function < view->function_count; function++)
            write_call(&writer, 0, function, calls.as_root[function]);
    }
    for (uint32_t function = 0; function < view->function_count; function++) {
        fputc('\n', stream);
        write_function(&writer, &view->functions[function], false);
        for (uint32_t at = first[function]; at > 0; at = next[at - 1])
            if (!clf_weight_is_zero(calls.self_at[at - 1]))
                write_cost(stream, line_at(view, at - 1), calls.self_at[at - 1]);
        for (uint32_t i = calls.first[function]; i < calls.first[function + 1]; i++)
            write_call(&writer, line_at(view, calls.calls[i].from), calls.calls[i].to,
                       calls.calls[i].entering);
    }
    free(first);
    free(next);
    clf_calls_deinit(&calls);
    clf_intern_deinit(&writer.objects);
    clf_intern_deinit(&writer.files);
    clf_intern_deinit(&writer.functions);
}
