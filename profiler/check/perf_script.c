#include "check/perf_script.h"

#include "base/memory.h"
#include "symbols/object.h"
#include "unwind/overrun.h"

#include <stdlib.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdef"

enum {
    MOST_EVENTS = 4096,      /* bounds the search for one; any more count as the first */
    LONGEST_FRAME = 1 << 16, /* bounds the joining of a name that holds newlines */
    LONGEST_THREAD_NAME = 15,
};

struct reader {
    struct clf_profile *profile;
    const struct clf_event_filter *events;
    bool in_sample;
    bool wanted;
    bool kernel_named;
    bool missed;    /* a read outside the copied stack is noted; later ones only follow from it */
    bool read_zero; /* the last word that perf's unwinder read from the stack */
    struct clf_stack stack;
    uint32_t *frames;
    char *unfinished; /* the current frame's text so far */
};

static char *after(char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static void end_sample(struct reader *reader)
{
    if (!reader->in_sample)
        return;
    struct clf_stack *stack = &reader->stack;
    stack->frames = reader->frames;
    stack->samples = 1;
    /* With kernel symbols hidden, the only sign of an exec is that the innermost user frame, which
     * was a real program counter, is no longer mapped. */
    if (stack->kernel_depth && stack->depth && !reader->kernel_named &&
        !clf_profile_frame(reader->profile, reader->frames[0])->object)
        stack->phase = CLF_PHASE_EXEC;
    /* A frame's return address is read last. If it is null, libunwind prints a junk frame for it,
     * and libdw prints nothing. */
    if (reader->read_zero && !reader->missed && reader->profile->mode == CLF_MODE_DWARF)
        stack->verdict = CLF_CUT_BAD_ROOT;
    if (reader->wanted)
        clf_profile_add_stack(reader->profile, stack);
    free(reader->frames);
    free(reader->unfinished);
    *reader = (struct reader){.profile = reader->profile, .events = reader->events};
}

static void add_kernel_frame(struct reader *reader, const char *symbol)
{
    reader->stack.kernel_depth++;
    if (!symbol)
        return;
    reader->kernel_named = true;
    if (strstr(symbol, "execve") || strcmp(symbol, "load_elf_binary") == 0)
        reader->stack.phase = CLF_PHASE_EXEC;
    else if (strcmp(symbol, "do_exit") == 0)
        reader->stack.phase = CLF_PHASE_EXIT;
}

/* Splits "SYMBOL+0xN (OBJECT)". Either name may hold spaces and brackets, and a JIT compiler's
 * symbol may hold anything, so the last offset that an object follows is the real one. */
static char *split_names(char *text, struct clf_frame *frame)
{
    char *object = after(text, "[unknown] ("), *offset = NULL;
    for (char *plus = text; (plus = strstr(plus, "+0x")); plus++) {
        char *name = after(plus + 3 + strspn(plus + 3, HEX_DIGITS), " (");
        if (name && (!object || *name == '/' || *name == '[')) {
            object = name;
            offset = plus;
        }
    }
    if (offset) {
        *offset = '\0';
        frame->symbol = text;
    }
    return object;
}

/* Returns false, with `text` untouched, if it is not yet a whole frame. */
static bool read_frame(struct reader *reader, char *text)
{
    char *names;
    uint64_t address = strtoull(text, &names, 16);
    size_t length = strlen(names);
    if (length < 2 || names[0] != ' ' || names[length - 1] != ')')
        return false;
    struct clf_frame frame = {.offset = address, .is_caller = reader->stack.depth > 0};
    char *object = split_names(names + 1, &frame);
    if (!object)
        return false;
    names[length - 1] = '\0';

    /* Kernel frames come first. A high address after a user frame is junk, not the kernel. */
    if (reader->stack.depth == 0 && address >> 63) {
        add_kernel_frame(reader, frame.symbol);
        return true;
    }

    /* perf 6.1 prints a file offset as the address; versions with `dsoff` append it instead. */
    char *plus = strrchr(object, '+');
    if (plus && after(plus, "+0x") && plus[3 + strspn(plus + 3, HEX_DIGITS)] == '\0') {
        frame.offset = strtoull(plus + 1, NULL, 16);
        *plus = '\0';
    }
    if (strcmp(object, "[unknown]") != 0)
        frame.object = clf_is_vdso_copy(object) ? CLF_VDSO : object;
    /* A caller's offset is its return address minus one.
     * perf's DWARF unwinder has already subtracted that; the kernel's walk has not. On aarch64 perf
     * inserts the link register into the kernel's walk as the first caller. That one has come
     * through its unwinder, as an address one short of a multiple of 4 shows. */
    bool from_link_register = reader->stack.depth == 1 && frame.offset % 4 == 3 &&
                              strcmp(reader->profile->architecture, "aarch64") == 0;
    if (frame.is_caller && reader->profile->mode == CLF_MODE_FP && !from_link_register)
        frame.offset--;

    reader->frames = clf_grow(reader->frames, reader->stack.depth, sizeof *reader->frames);
    reader->frames[reader->stack.depth++] = clf_profile_add_frame(reader->profile, &frame);
    return true;
}

/* A name may hold newlines, so a frame ends only where the next frame or a blank line begins.
 * Returns whether the line was part of a frame. */
static bool read_frame_line(struct reader *reader, const char *line)
{
    char *text = reader->unfinished;
    bool boundary = line[0] == '\t' || line[0] == '\0';
    reader->unfinished = NULL;
    if (text && !(boundary && read_frame(reader, text)) && strlen(text) < LONGEST_FRAME)
        reader->unfinished = clf_format("%s\n%s", text, line);
    else if (line[0] == '\t')
        reader->unfinished = clf_format("%s", line);
    free(text);
    return reader->unfinished != NULL;
}

/* Reads "addr ADDRESS, val VALUE, offset N"; or "ADDRESS not inside range START-END", where the
 * range is the copied stack. */
static void read_access(struct reader *reader, char *text)
{
    reader->read_zero = strstr(text, ", val 0,") != NULL;
    char *range = strstr(text, " not inside range ");
    if (!range || reader->missed)
        return;
    reader->missed = true;
    uint64_t address = strtoull(text, NULL, 16);
    uint64_t start = strtoull(after(range, " not inside range "), &range, 16);
    uint64_t end = *range == '-' ? strtoull(range + 1, NULL, 16) : start;
    reader->stack.overrun =
        clf_overrun_of(address - start, end - start, reader->profile->copy_size);
    if (reader->stack.overrun == CLF_OVERRUN_NONE) {
        /* perf often reads a saved register just below the stack pointer and never uses it. Such a
         * read does not end the walk, so a later one may still be the cause. */
        reader->missed = address > start || start - address > CLF_SMALLEST_PAGE;
        return;
    }

    reader->stack.bytes_wanted = address - start + sizeof(uint64_t);
}

/* For an event that the file does not name, perf makes a name up, and its versions differ in when
 * they add the modifiers for host and guest. So names are compared without those. */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    while (length > 0 && strchr("HG:", name[length - 1]))
        length--;
    return length;
}

void clf_event_filter_add(struct clf_event_filter *filter, const char *name)
{
    clf_intern(&filter->names, name, stem_length(name));
}

/* Reads "TID EVENT:", which begins a sample, or "TID PERF_RECORD_...". A sample without a call
 * graph has its address on the same line, and so is neither. */
static bool read_heading(struct reader *reader, char *line)
{
    char *rest;
    (void)strtol(line, &rest, 10);
    if (rest == line || *rest != ' ')
        return false;
    rest += strspn(rest, " ");

    char *lost = after(rest, "PERF_RECORD_LOST lost ");
    if (lost) {
        reader->profile->lost += strtoull(lost, NULL, 10);
        return true;
    }
    if (after(rest, "PERF_RECORD_")) {
        reader->profile->execs += after(rest, "PERF_RECORD_COMM exec: ") != NULL;
        return true;
    }
    size_t length = strlen(rest);
    while (length && rest[length - 1] == ' ')
        length--;
    if (length == 0 || rest[length - 1] != ':')
        return false;
    rest[length - 1] = '\0';

    end_sample(reader);
    reader->in_sample = true;
    uint32_t number;
    bool is_named = clf_intern_find(&reader->events->names, rest, stem_length(rest), &number);
    reader->wanted = is_named == reader->events->keeps_named;
    if (reader->wanted && reader->profile->event_count < MOST_EVENTS)
        reader->stack.event = clf_profile_add_event(reader->profile, rest, NULL);
    return true;
}

/* The record of a thread's new name prints it unquoted, and it may hold newlines. Returns how many
 * bytes after this line could still be that name's. No line of perf's own ends so soon. */
static size_t room_left_in_name(char *line)
{
    char *rest = line + strspn(line, " -0123456789");
    char *name = after(rest, "PERF_RECORD_COMM: ");
    if (!name)
        name = after(rest, "PERF_RECORD_COMM exec: ");
    return name && strlen(name) < LONGEST_THREAD_NAME ? LONGEST_THREAD_NAME - strlen(name) - 1 : 0;
}

char *clf_read_perf_script(FILE *stream, const struct clf_event_filter *events,
                           struct clf_profile *profile)
{
    struct reader reader = {.profile = profile, .events = events};
    profile->is_unwound_by_perf = true;
    char *complaint = clf_format("no message");
    char *line = NULL;
    size_t capacity = 0, name_room = 0;
    for (ssize_t length; (length = getline(&line, &capacity, stream)) > 0;) {
        if (line[length - 1] == '\n')
            line[length - 1] = '\0';

        if ((size_t)length <= name_room) {
            name_room -= (size_t)length;
            continue;
        }
        name_room = room_left_in_name(line);

        char *access = after(line, "unwind: access_mem ");
        if (reader.in_sample && read_frame_line(&reader, line))
            continue;
        if (line[0] == '\0') {
            end_sample(&reader);
        } else if (access) {
            read_access(&reader, access);
        } else if (!after(line, "unwind: ") && !read_heading(&reader, line)) {
            free(complaint);
            complaint = clf_format("%s", line);
        }
    }
    end_sample(&reader);
    free(line);
    return complaint;
}
