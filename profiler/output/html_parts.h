/* Members of an event's object in the page's data. Each writes a comma before itself. `order` is
 * that of clf_html_path_order. */
#ifndef CLF_OUTPUT_HTML_PARTS_H
#define CLF_OUTPUT_HTML_PARTS_H

#include "output/html_data.h"
#include "symbols/source_files.h"

/* "timeline", which is null unless every sample has a time. */
void clf_html_put_timeline(const struct clf_view *view, const uint32_t *order, FILE *stream);

/* "source": the lines of the hot functions. It writes nothing if `files` is NULL, or no function
 * has a line. */
void clf_html_put_source(const struct clf_view *view, const uint32_t *order,
                         struct clf_source_files *files, FILE *stream);

#endif
