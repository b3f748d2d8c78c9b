/* <clearfiber.hpp> adds one frame to a stack, at its base, as stock `perf script` prints it.
 *
 * Usage: test_perf_cxx CLEARFIBER PROGRAM */
#include "recording.h"
#include "script.h"
#include "support/test.h"

#include <err.h>
#include <string.h>

static const char *clearfiber, *program;

/* The program's own functions, and then the library's that it reaches through a wrapper. */
static const char *const places[] = {
    "work_in_run",         "work_in_fiber",  "work_in_async",     "work_in_group",
    "work_in_generator",   "work_in_select", "work_in_call_once", "clf_channel_send",
    "clf_channel_receive", "clf_mutex_lock",
};
#define PLACES (sizeof places / sizeof *places)

/* A lambda's name may mention the header's types, but does not start with one. The lock guard is
 * the program's own call. */
static bool is_of_a_header(const char *frame)
{
    if (strncmp(frame, "std::lock_guard<", strlen("std::lock_guard<")) == 0)
        return false;
    return strncmp(frame, "clf::", strlen("clf::")) == 0 ||
           strncmp(frame, "std::", strlen("std::")) == 0;
}

static bool is_cluttered(const struct sample *sample)
{
    for (size_t i = 0; i + 1 < sample->depth; i++) {
        const char *caller = sample->frames[i + 1];
        bool is_base =
            strcmp(caller, "clf_fiber_main") == 0 || strcmp(caller, "clf_coro_start") == 0;
        if (is_of_a_header(sample->frames[i]) && !is_base)
            return true;
    }
    return false;
}

static void record_and_judge(const char *mode)
{
    struct recording recording =
        recording_make((struct request){clearfiber, mode, program, NULL, NULL, NULL});
    struct script script = script_read(recording.file);
    long whole[PLACES] = {0}, planted = 0;
    for (const struct sample *s = script.samples; s < script.samples + script.count; s++) {
        planted += strcmp(s->frames[0], "work_behind_clutter") == 0 && is_cluttered(s);
        for (size_t i = 0; i < PLACES; i++) {
            if (strcmp(s->frames[0], places[i]) != 0)
                continue;
            whole[i] += strcmp(s->frames[s->depth - 1], "clf_fiber_root") == 0;
            if (is_cluttered(s)) {
                sample_print(s);
                fail_msg("that stack has a frame of the header above its base");
            }
        }
    }
    for (size_t i = 0; i < PLACES; i++)
        if (whole[i] == 0)
            fail_msg("no whole stack ends in %s", places[i]);
    assert_true(planted > 0);
    script_free(&script);
    recording_discard(&recording);
}

TEST(by_frame_pointers)
{
    record_and_judge("fp");
}

TEST(by_dwarf)
{
    record_and_judge("dwarf");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: %s CLEARFIBER PROGRAM", argv[0]);
    clearfiber = argv[1];
    program = argv[2];
    const struct CMUnitTest tests[] = {cmocka_unit_test(by_frame_pointers),
                                       cmocka_unit_test(by_dwarf)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
