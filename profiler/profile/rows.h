/* What a frame counts as in a view: a function, or its line, file or object. For paths.c alone. */
#ifndef CLF_PROFILE_ROWS_H
#define CLF_PROFILE_ROWS_H

#include "profile/namesakes.h"

/* Finds the rows of a view's frames. */
struct clf_rows {
    struct clf_view *view;
    struct clf_origin *origins; /* for each frame */
    struct clf_intern clean_files;
    const char **spellings;          /* the first that each of those files had */
    struct clf_string_memo *symbols; /* the view's copies of the profile's */
};

void clf_rows_init(struct clf_rows *rows, struct clf_view *view);
void clf_rows_deinit(struct clf_rows *rows);

/* Each takes a frame's number, and gives a row that has no weight or name yet. */

/* The frame's function, whatever the view is by. */
struct clf_function clf_function_of_frame(const struct clf_rows *rows, uint32_t number);
struct clf_function clf_row_of_frame(struct clf_rows *rows, uint32_t number);

/* A row for what is not a frame, such as a thread. */
struct clf_function clf_marker_row(const struct clf_rows *rows, const char *name,
                                   enum clf_row_kind kind);

#endif
