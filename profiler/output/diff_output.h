/* The writers of `clearfiber diff`. */
#ifndef CLF_OUTPUT_DIFF_OUTPUT_H
#define CLF_OUTPUT_DIFF_OUTPUT_H

#include "output/report.h"
#include "profile/gate.h"

struct clf_diff_report {
    const struct clf_diff *diff;
    const struct clf_gate *gate;
    const char *names[CLF_SIDES];
    const struct clf_notes *notes[CLF_SIDES];
    uint32_t limit; /* rows of text; 0 for all */
};

/* "before" or "after". */
static inline const char *clf_side_name(int side)
{
    return side == CLF_BEFORE ? "before" : "after";
}

typedef void clf_diff_writer(const struct clf_diff_report *report, FILE *stream);

clf_diff_writer clf_write_diff_text, clf_write_diff_json, clf_write_diff_svg, clf_write_diff_html;

#endif
