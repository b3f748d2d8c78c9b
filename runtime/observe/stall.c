#include "observe/stall.h"

#include "stack/trace.h"

#include <clearfiber/deadline.h>

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    INNERMOST_FRAMES = 36,
    OUTERMOST_FRAMES = 12,
    LINE_SIZE = 600,
};

_Static_assert((INNERMOST_FRAMES + OUTERMOST_FRAMES + 3) * LINE_SIZE <
                   sizeof((struct clf_stall_text *)0)->bytes,
               "every line has room");

__attribute__((format(printf, 2, 3))) static void add_line(struct clf_stall_text *text,
                                                           const char *format, ...)
{
    char *at = text->bytes + text->length;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(at, LINE_SIZE, format, arguments);
    va_end(arguments);
    for (; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = '?'; /* labels and names are other people's text */
    *at++ = '\n';
    *at = '\0';
    text->length = (size_t)(at - text->bytes);
}

void clf__stall_describe(const clf_stall *stall, struct clf_stall_text *text)
{
    bool has_label = *stall->label != '\0';
    text->length = 0;
    add_line(text,
             "clearfiber: fiber %" PRIu64 "%s%s%s has held worker %" PRIu32 " (thread %" PRId32
             ") for %" PRId64 " ms",
             stall->fiber_id, has_label ? " \"" : "", stall->label, has_label ? "\"" : "",
             stall->worker, stall->thread_id, stall->nanoseconds / CLF_MILLISECOND);
    for (size_t i = 0; i < stall->depth; i++) {
        if (i == INNERMOST_FRAMES && stall->depth > i + OUTERMOST_FRAMES) {
            add_line(text, "    ... %zu more frames", stall->depth - i - OUTERMOST_FRAMES);
            i = stall->depth - OUTERMOST_FRAMES;
        }
        struct clf_code_place place;
        clf__trace_locate(stall->frames[i] - 1, &place);
        add_line(text, "    #%-5zu %s (%s+%#" PRIxPTR ")", i,
                 *place.function ? place.function : "?", place.object, place.address);
    }
    if (!stall->is_whole)
        add_line(text, "    ... %s",
                 stall->depth > 1 ? "the rest is too deep, or lacks unwind information"
                                  : "no stack: the fiber moved on, blocks SIGURG, or could not be "
                                    "interrupted without harm");
}
