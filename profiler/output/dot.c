/* A call graph for Graphviz, coloured as gprof2dot does: from dark blue through green to red as the
 * share grows. A node's total is its self weight plus its outgoing edges, of which the lightest may
 * be left out. */
#include "base/escape.h"
#include "output/report.h"

#include "base/memory.h"
#include "profile/calls.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    COLUMNS = 100,      /* in a line of a label; Graphviz fails on a very wide node */
    STRING_BYTES = 4000 /* Graphviz limits one quoted string, but can join several */
};

/* Writes a label inside a quoted string. */
static void put_label(const char *raw, FILE *stream)
{
    char *text = clf_escape(raw);
    size_t column = 0, bytes = 0;
    for (const char *c = text; *c; c++, bytes++) {
        bool begins_character = (*c & 0xc0) != 0x80;
        /* A word that does not fit goes to the next line, unless no line could hold it. */
        size_t word = column > 0 && c[-1] == ' ' ? strcspn(c, " ") : 0;
        if (begins_character &&
            (column++ == COLUMNS || (word <= COLUMNS && column + word > COLUMNS + 1))) {
            fputs(bytes > STRING_BYTES / 5 ? "\\n\" + \"" : "\\n", stream);
            bytes = bytes > STRING_BYTES / 5 ? 0 : bytes;
            column = 1;
        }
        if (*c == '"' || *c == '\\')
            fputc('\\', stream);
        fputc(*c, stream);
        if (*c == '&')
            fputs("amp;", stream);
    }
    free(text);
}

static unsigned channel(double hue, double saturation, double lightness, double turn)
{
    double position = fmod(turn + hue * 12, 12),
           reach = saturation * fmin(lightness, 1 - lightness);
    return (unsigned)lround(
        255 * (lightness - reach * fmax(-1, fmin(fmin(position - 3, 9 - position), 1))));
}

static unsigned temperature(double percent)
{
    double share = percent / 100;
    double hue = (1 - share) * 2 / 3, saturation = 0.8 + 0.2 * share,
           lightness = 0.25 + 0.25 * share;
    return channel(hue, saturation, lightness, 0) << 16 |
           channel(hue, saturation, lightness, 8) << 8 | channel(hue, saturation, lightness, 4);
}

static unsigned brightness(unsigned colour)
{
    return (3 * (colour >> 16) + 6 * (colour >> 8 & 0xff) + (colour & 0xff)) / 10;
}

static void write_node(const struct clf_view *view, uint32_t number, FILE *stream)
{
    const struct clf_function *function = &view->functions[number];
    double total = clf_view_percent(view, function->total);
    fprintf(stream, "  f%u [label=\"", number);
    if (function->object) {
        put_label(basename(function->object), stream);
        fputs("\\n", stream);
    }
    put_label(function->short_name, stream);
    fprintf(stream,
            "\\n%.2f%%\\n(%.2f%%)\", color=\"#%06x\", fontcolor=%s, tooltip=\"total %" PRIu64
            ", self %" PRIu64 "\"];\n",
            total, clf_view_percent(view, function->self), temperature(total),
            brightness(temperature(total)) > 110 ? "black" : "white", function->total.period,
            function->self.period);
}

static void write_edge(const struct clf_view *view, const struct clf_call *call, FILE *stream)
{
    double percent = clf_view_percent(view, call->leaving), pen = fmax(4 * percent / 100, 0.5);
    fprintf(stream,
            "  f%u -> f%u [label=\"%.2f%%\", color=\"#%06x\", penwidth=%.2f, "
            "arrowsize=%.2f, tooltip=\"%" PRIu64 "\"];\n",
            call->from, call->to, percent, temperature(percent), pen, sqrt(pen) / 2,
            call->leaving.period);
}

static void write_caption(const struct clf_report *report, FILE *stream)
{
    const struct clf_view *view = report->view;
    char *total = clf_describe_view(view);
    char *summary = clf_format(
        "%s: %s. Nodes show total and (self). Left out: nodes under %g%%, edges under %g%%.",
        report->layout->title, total, report->layout->node_threshold,
        report->layout->edge_threshold);
    free(total);
    fputs("  graph [fontname=Arial, fontsize=11, nodesep=0.125, ranksep=0.25, labelloc=t, label=\"",
          stream);
    put_label(summary, stream);
    free(summary);
    for (size_t i = 0; i < report->notes->count; i++) {
        const char *note = clf_note_for_people(report->notes, i, view);
        if (!note)
            continue;
        fputs("\\n\" + \"", stream);
        put_label(note, stream);
    }
    fputs("\"];\n", stream);
}

static bool is_shown(const struct clf_report *report, uint32_t function)
{
    return clf_view_percent(report->view, report->view->functions[function].total) >=
           report->layout->node_threshold;
}

void clf_write_dot(const struct clf_report *report, FILE *stream)
{
    const struct clf_view *view = report->view;
    struct clf_calls calls;
    clf_calls_init(&calls, view, false);
    fputs("digraph profile {\n", stream);
    write_caption(report, stream);
    fputs("  node [fontname=Arial, fontsize=10, shape=box, style=filled, width=0, "
          "height=0];\n"
          "  edge [fontname=Arial, fontsize=10];\n",
          stream);
    for (uint32_t function = 0; function < view->function_count; function++)
        if (is_shown(report, function))
            write_node(view, function, stream);
    for (const struct clf_call *call = calls.calls; call < calls.calls + calls.count; call++)
        if (!clf_weight_is_zero(call->leaving) && is_shown(report, call->from) &&
            is_shown(report, call->to) &&
            clf_view_percent(view, call->leaving) >= report->layout->edge_threshold)
            write_edge(view, call, stream);
    fputs("}\n", stream);
    clf_calls_deinit(&calls);
}
