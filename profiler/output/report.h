/* The writers of `clearfiber report`. They only format: the numbers are the view's. */
#ifndef CLF_OUTPUT_REPORT_H
#define CLF_OUTPUT_REPORT_H

#include "profile/notes.h"

#include <stdio.h>

struct clf_report {
    const struct clf_view *view;
    const struct clf_notes *notes;
};

/* A failed write shows in the stream's error flag. */
typedef void clf_writer(const struct clf_report *report, FILE *stream);

clf_writer clf_write_json, clf_write_folded;

#endif
