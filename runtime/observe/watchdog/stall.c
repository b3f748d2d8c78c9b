#include "observe/watchdog/stall.h"

#include "formats/printable.h"
#include "observe/names.h"

#include <clearfiber/deadline.h>
#include <clearfiber/fiber.h>

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

enum {
    INNERMOST_FRAMES = 36,
    OUTERMOST_FRAMES = 12,
    NAME_SIZE = 280,
    LABEL_SIZE = 4 * CLF_LABEL_LENGTH_MAX + 1,
    LINE_SIZE = 2 * NAME_SIZE + 40,
};

_Static_assert((INNERMOST_FRAMES + OUTERMOST_FRAMES + 5) * LINE_SIZE + LABEL_SIZE <
                   sizeof((struct clf_stall_text *)0)->bytes,
               "every line has room");

__attribute__((format(printf, 2, 3))) static void add_line(struct clf_stall_text *text,
                                                           const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text->bytes + text->length, sizeof text->bytes - text->length - 1, format, arguments);
    va_end(arguments);
    text->length += strlen(text->bytes + text->length);
    text->bytes[text->length++] = '\n';
    text->bytes[text->length] = '\0';
}

static void add_frame(struct clf_stall_text *text, size_t number, uintptr_t return_address)
{
    struct clf_code_place place;
    char function[NAME_SIZE], object[NAME_SIZE];
    clf__name_code(return_address - 1, &place);
    clf__escape(*place.function ? place.function : "?", false, function, sizeof function);
    clf__escape(place.object, false, object, sizeof object);
    add_line(text, "    #%-5zu %s (%s+%#" PRIxPTR ")", number, function, object, place.address);
}

/* Judges by the innermost frames that are in a shared libc. */
static const char *why_not_intercepted(const clf_stall *stall)
{
    size_t in_libc = 0;
    for (struct clf_code_place place; in_libc < stall->depth; in_libc++) {
        clf__name_code(stall->frames[in_libc] - 1, &place);
        if (!strstr(place.object, "libc.so"))
            break;
        if (strncmp(place.function, "_IO_", strlen("_IO_")) == 0)
            return "stdio makes it from inside libc";
        if (in_libc == 0 && strcmp(place.function, "syscall") == 0)
            return "it is a raw system call";
    }
    if (in_libc > 0)
        return "libc makes it from inside itself, or it is not among those that are replaced";
    return getauxval(AT_BASE) ? "it is a raw system call" : "libc is linked statically";
}

void clf__stall_describe(const clf_stall *stall, bool escaped_interception,
                         struct clf_stall_text *text)
{
    bool has_label = *stall->label != '\0';
    char label[LABEL_SIZE];
    clf__escape(stall->label, true, label, sizeof label);
    text->length = 0;
    add_line(text,
             "clearfiber: fiber %" PRIu64 "%s%s%s has held worker %" PRIu32 " (thread %" PRId32
             ") for %" PRId64 " ms",
             stall->fiber_id, has_label ? " \"" : "", label, has_label ? "\"" : "", stall->worker,
             stall->thread_id, stall->nanoseconds / CLF_MILLISECOND);
    if (escaped_interception && stall->depth > 0)
        add_line(text, "    This call could not be intercepted: %s. Put it under clf_blocking.",
                 why_not_intercepted(stall));
    for (size_t i = 0; i < stall->depth; i++) {
        if (i == INNERMOST_FRAMES && stall->depth > i + OUTERMOST_FRAMES) {
            add_line(text, "    ... %zu more frames", stall->depth - i - OUTERMOST_FRAMES);
            i = stall->depth - OUTERMOST_FRAMES;
        }
        add_frame(text, i, stall->frames[i]);
    }
    if (!stall->is_whole)
        add_line(text, "    ... %s",
                 stall->depth > 1 ? "the rest is too deep, or lacks unwind information"
                                  : "no stack: the fiber moved on, blocks SIGURG, or could not be "
                                    "interrupted without harm; or /proc could not be read");
}

void clf__stall_describe_save(const char *path, int error, struct clf_stall_text *text)
{
    char shown[NAME_SIZE];
    clf__escape(path, false, shown, sizeof shown);
    if (error)
        add_line(text, "    The flight recorder could not be saved to %s: %s", shown,
                 clf_strerror(error));
    else
        add_line(text, "    For what it delayed: clearfiber trace %s", shown);
}
