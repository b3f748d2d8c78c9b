/* Shows that the guest's samples can be trusted to find a fault of one instruction: in both
 * modes, some land on each instruction of a plain resume and a plain suspend.
 *
 * Usage: test_perf_every_instruction CLEARFIBER PROGRAM */
#include "block.h"
#include "recording.h"
#include "script.h"
#include "support/test.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

/* About 20 samples for each instruction. */
#define SCALE "2"

/* This test and the recorded program link the same switch. */
extern const uint32_t clf_switch[];

static const char *clearfiber, *program;

static bool is_indirect_branch(uint32_t instruction)
{
    return (instruction & 0xfffffc1f) == 0xd61f0000;
}

static long count_rooted_samples(const struct script *script, size_t offset)
{
    long count = 0;
    for (const struct sample *s = script->samples; s < script->samples + script->count; s++) {
        if (strcmp(s->frames[0], "clf_switch") != 0 || s->leaf_offset != offset)
            continue;
        const char *root = s->frames[s->depth - 1];
        if (strcmp(root, "clf_fiber_root") != 0 && strcmp(root, "_start") != 0) {
            sample_print(s);
            fail_msg("that stack, at clf_switch+%#zx, does not end at its root", offset);
        }
        count++;
    }
    return count;
}

static void assert_route_is_covered(const struct script *script, const char *name,
                                    const uint32_t *instruction)
{
    unsigned missed = 0;
    print_message("samples on each instruction of %s:", name);
    do {
        size_t offset = (uintptr_t)instruction - (uintptr_t)clf_switch;
        long count = count_rooted_samples(script, offset);
        print_message(" %ld", count);
        missed += count == 0;
    } while (!is_indirect_branch(*instruction++));
    print_message("\n");
    assert_int_equal(missed, 0);
}

static void record_and_count(const char *mode)
{
    struct recording recording =
        recording_make((struct request){clearfiber, mode, program, "switch", NULL, NULL});
    assert_verdict(&recording, true);
    struct script script = script_read(recording.file);
    assert_route_is_covered(&script, "resume", clf__routes[CLF_ROUTES_PLAIN].resume);
    assert_route_is_covered(&script, "suspend", clf__routes[CLF_ROUTES_PLAIN].suspend);
    script_free(&script);
    recording_discard(&recording);
}

TEST(frame_pointer_samples_land_on_every_instruction)
{
    record_and_count("fp");
}

TEST(dwarf_samples_land_on_every_instruction)
{
    record_and_count("dwarf");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frame_pointer_samples_land_on_every_instruction),
        cmocka_unit_test(dwarf_samples_land_on_every_instruction),
    };
    if (argc != 3)
        errx(2, "usage: %s CLEARFIBER PROGRAM", argv[0]);
    clearfiber = argv[1];
    program = argv[2];
    if (setenv("CLEARFIBER_TEST_SCALE", SCALE, 1) != 0)
        err(2, "setenv");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
