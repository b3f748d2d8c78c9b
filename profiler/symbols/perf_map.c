/* /tmp/perf-PID.map, in which a JIT compiler lists its code: "START SIZE NAME", in hex. */
#include "symbols/text.h"

size_t clf_perf_map_parse(struct clf_cursor text, struct clf_intern *strings,
                          struct clf_query *queries, size_t count)
{
    size_t unread = 0;
    for (struct clf_cursor line; clf_text_line(&text, &line);) {
        uint64_t start = clf_text_hex(&line), size = clf_text_hex(&line);
        if (line.failed || clf_cursor_left(&line) == 0) {
            unread++;
            continue;
        }
        const char *name = NULL;
        for (size_t i = clf_query_find(queries, count, start);
             i < count && queries[i].address - start < size; i++)
            queries[i].name = name = name ? name : clf_text_intern(strings, line);
    }
    return unread;
}
