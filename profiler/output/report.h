/* The writers of `clearfiber report`. They only format: the numbers are the view's. */
#ifndef CLF_OUTPUT_REPORT_H
#define CLF_OUTPUT_REPORT_H

#include "profile/notes.h"
#include "profile/phrase.h"
#include "symbols/source_files.h"

#include <stdio.h>

struct clf_report_layout {
    const char *title;
    bool without_source; /* in the page */
    /* Options of the text format. */
    bool as_tree;
    const char *function;  /* if set, show its callers and callees */
    const char *source_of; /* if set, show that function's source */
    uint32_t limit;        /* rows; 0 for all */
    /* In percent of the total. Anything lighter is left out of a tree or a graph. */
    double node_threshold, edge_threshold;
};

struct clf_report {
    const struct clf_view *view; /* its profile and options can give views of the other events */
    const struct clf_notes *notes;
    const struct clf_report_layout *layout;
    struct clf_source_files *sources; /* NULL where no source is to be read */
};

/* A failed write shows in the stream's error flag. */
typedef void clf_writer(const struct clf_report *report, FILE *stream);

clf_writer clf_write_text, clf_write_json, clf_write_folded, clf_write_svg, clf_write_html,
    clf_write_callgrind, clf_write_dot, clf_write_pprof;

#endif
