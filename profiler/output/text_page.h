/* What the text of `report` and of `diff` share: a header that leaves the first screen to the
 * table, and names that fit the width. */
#ifndef CLF_OUTPUT_TEXT_PAGE_H
#define CLF_OUTPUT_TEXT_PAGE_H

#include "output/columns.h"
#include "profile/notes.h"

struct clf_text_page {
    FILE *stream;
    const struct clf_view *view; /* whose functions it names */
    int columns;
    bool has_cut_notes;
    const char **sorted_names; /* once one has been cut */
};

void clf_text_page_init(struct clf_text_page *page, const struct clf_view *view, FILE *stream);
void clf_text_page_deinit(struct clf_text_page *page);

/* Writes "PREFIXtitle: event: weight". */
void clf_put_summary(const struct clf_text_page *page, const char *prefix, const char *title,
                     const struct clf_view *view);

/* Writes a note on one line, or with --notes on as many as it takes. */
void clf_put_note(struct clf_text_page *page, const char *note);

/* Writes the first `most` of the notes that matter, or with --notes all. */
void clf_put_notes(struct clf_text_page *page, const struct clf_notes *notes, size_t most);

/* Says how to see the notes whole, if any were cut. */
void clf_end_notes(const struct clf_text_page *page);

__attribute__((format(printf, 2, 3))) void clf_put_sentence(const struct clf_text_page *page,
                                                            const char *format, ...);

/* Ends a line of `used` columns with the function's short name, and `object` if that fits too and
 * is not NULL. A name that is too long is cut so that it still stands for no other; failing that,
 * it goes on in further lines. */
void clf_put_name(struct clf_text_page *page, const struct clf_function *function,
                  const char *object, int used);

#endif
