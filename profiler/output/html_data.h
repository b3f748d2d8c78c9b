/* How the web page's data is written. html/profile.js reads it. */
#ifndef CLF_OUTPUT_HTML_DATA_H
#define CLF_OUTPUT_HTML_DATA_H

#include "profile/view.h"

#include <stdio.h>

#define CLF_HTML_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

/* A JSON string; NULL is written as an empty one. No '<' is written as itself, so no text can end
 * the script element or open a comment in it. */
void clf_html_put_string(const char *raw, FILE *stream);

/* A note, and what the page shows of it until asked, which may be NULL. */
void clf_html_put_note(const char *whole, const char *brief, FILE *stream);

/* Writes a number in base64 digits of five bits each, lowest first. A digit from the second half of
 * the alphabet means that more follow. */
void clf_html_put_number(uint64_t number, FILE *stream);

/* The numbers of the view's paths in the page's order, which lists their tree depth first. The
 * caller frees it. */
uint32_t *clf_html_path_order(const struct clf_view *view);

/* Each path is these numbers: how many frames it shares with the previous path; how many more
 * frames it has; their functions; its thread; its samples; and its period plus one, or 0 if its
 * period per sample is the previous path's. */
void clf_html_put_paths(const struct clf_view *view, const uint32_t *order, FILE *stream);

/* Write the page up to the first members of its data, and from the end of the last. */
void clf_html_begin(const char *title, bool is_partial, FILE *stream);
void clf_html_end(FILE *stream);

/* The first members of an event: its name and unit, and the weights of its whole and cut stacks. */
void clf_html_put_totals(const struct clf_view *view, FILE *stream);

/* Two further members. A function is its name, the indexes in "files" of its object and its source
 * file, whether it is in the kernel, and its short name if that differs. */
void clf_html_put_functions(const struct clf_view *view, FILE *stream);

#endif
