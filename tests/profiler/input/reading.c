#include "reading.h"

#include "base/memory.h"
#include "support/seed.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct clf_profile profile;
struct clf_error failure;
struct clf_reading options;

bool read_path(const char *path)
{
    clf_profile_deinit(&profile);
    failure = (struct clf_error){0};
    struct clf_reading reading = options;
    options = (struct clf_reading){0};
    reading.profile = &profile;
    bool succeeded = clf_read_input(path, reading, false, &failure);
    assert_true(succeeded == !failure.code);
    return succeeded;
}

bool read_bytes(const void *bytes, size_t size)
{
    char path[32];
    int fd = memfd_create("input", MFD_CLOEXEC);
    assert_int_equal(write(fd, bytes, size), size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    bool succeeded = read_path(path);
    close(fd);
    return succeeded;
}

bool read_text(const char *text)
{
    return read_bytes(text, strlen(text));
}

void keep_seed(const char *target, const void *bytes, size_t size)
{
    leave_seed(target, bytes, size);
    leave_seed("report", bytes, size);
}

const struct clf_frame *frame_of(const struct clf_stack *stack, uint32_t index)
{
    return clf_profile_frame(&profile, index < stack->kernel_depth
                                           ? stack->kernel_frames[index]
                                           : stack->frames[index - stack->kernel_depth]);
}

const char *stacks(void)
{
    static char *text;
    size_t size;
    free(text);
    FILE *out = open_memstream(&text, &size);
    for (size_t number = 0; number < profile.stack_count; number++) {
        const struct clf_stack *stack = &profile.stacks[number];
        const struct clf_thread *thread = clf_profile_thread(&profile, stack->thread);
        fprintf(out, "%s %s %d/%d ", profile.events[stack->event].name,
                thread->name ? thread->name : "-", thread->pid, thread->tid);
        for (uint32_t i = stack->depth + stack->kernel_depth; i-- > 0;) {
            const struct clf_frame *frame = frame_of(stack, i);
            if (frame->symbol)
                fputs(frame->symbol, out);
            else
                fprintf(out, "%s@%" PRIx64, frame->object ? frame->object : "", frame->offset);
            fprintf(out, "%s%c", frame->is_inlined ? "[i]" : "", i ? ';' : ' ');
        }
        fprintf(out, "%" PRIu64 " %" PRIu64 "\n", stack->samples, stack->period);
    }
    fclose(out);
    return text;
}

void expect_refusal(bool succeeded, const char *words)
{
    if (succeeded || !strstr(failure.message, words))
        fail_msg("wanted a failure with '%s', not '%s'", words, failure.message);
}
