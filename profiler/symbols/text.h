/* The symbol lists that are text: kallsyms and perf map files. */
#ifndef CLF_SYMBOLS_TEXT_H
#define CLF_SYMBOLS_TEXT_H

#include "base/cursor.h"
#include "symbols/query.h"
#include "symbols/table.h"

/* Reads a regular file of up to 1 GiB, and returns its bytes for the caller to free; or NULL. */
void *clf_text_load(const char *path, struct clf_cursor *text);

/* Takes the next line that is neither blank nor a # comment, without a byte-order mark or white
 * space around it. */
bool clf_text_line(struct clf_cursor *text, struct clf_cursor *line);

/* Both take a word and the blanks after it, or fail the cursor. A number may start with 0x. */
struct clf_cursor clf_text_word(struct clf_cursor *line);
uint64_t clf_text_hex(struct clf_cursor *line);

const char *clf_text_intern(struct clf_intern *strings, struct clf_cursor text);

/* Both parsers return the number of lines that they could not read. */

/* Fills and sorts `table`, and gives the address of the symbol `anchor`, or 0. */
size_t clf_kallsyms_parse(struct clf_cursor text, const char *anchor, struct clf_table *table,
                          uint64_t *anchor_address);

/* Names the queries. Where lines overlap the last wins, as it describes the newest code. */
size_t clf_perf_map_parse(struct clf_cursor text, struct clf_intern *strings,
                          struct clf_query *queries, size_t count);

#endif
