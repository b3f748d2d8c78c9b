#include "fuzz.h"

#include "base/memory.h"
#include "profile/events.h"
#include "profile/view.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void fuzz_fail(const char *condition)
{
    fprintf(stderr, "not true: %s\n", condition);
    abort();
}

char *fuzz_copy(const uint8_t *data, size_t size)
{
    return memcpy(clf_alloc(size + 1, 1), data, size);
}

static char *find_nothing(void *context, const char *path, const char *build_id)
{
    (void)context, (void)path, (void)build_id;
    return NULL;
}

const struct clf_search fuzz_empty_search = {.sysroot = "/nonexistent", .locate = find_nothing};

const char *fuzz_file(const uint8_t *data, size_t size)
{
    static int fd = -1;
    static char path[32];
    if (fd < 0) {
        fd = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    if (ftruncate(fd, (off_t)size) != 0 || pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();
    return path;
}

static void view_first_event(const struct clf_profile *profile)
{
    struct clf_error error = {0};
    struct clf_view_options options = {0};
    struct clf_view view;
    if (!clf_choose_event(profile, NULL, &options.event, &error))
        return;
    clf_view_init(&view, profile, &options);
    if (view.total.samples != view.event->samples || view.total.period != view.event->period)
        abort();
    clf_view_deinit(&view);
}

void fuzz_reader(bool (*reader)(const struct clf_reading *, struct clf_error *),
                 const uint8_t *data, size_t size)
{
    static const struct clf_search search = {.sysroot = "/nonexistent"};
    struct clf_error error = {0};
    struct clf_profile profile = {0};
    struct clf_reading reading = {.stream = clf_stream_open(fuzz_file(data, size), false, &error),
                                  .profile = &profile,
                                  .finder = clf_finder_create(&search, &profile)};
    if (reading.stream && reader(&reading, &error))
        view_first_event(&profile);
    else if (!error.code)
        abort();
    clf_finder_destroy(reading.finder);
    clf_stream_close(reading.stream);
    clf_profile_deinit(&profile);
}
