/* Records one workload of one build with real perf, and holds it to the stack
 * promise twice: by the check's report, and by what `perf script` prints.
 *
 * Usage: test_perf_workload CLEARFIBER PROGRAM WORKLOAD framed|frameless|control */
#include "recording.h"
#include "script.h"
#include "support/test.h"
#include "workloads/workload.h"

#include <err.h>
#include <string.h>

static const char *clearfiber, *program;
static const struct workload *workload;

/* The samples after start-up and before exit. */
struct run {
    const struct sample *begin, *end;
    bool by_frame_pointers;
};

static bool is_in_workload(const struct sample *sample)
{
    for (size_t i = 0; i < sample->depth; i++) {
        if (strcmp(sample->frames[i], "main") != 0 &&
            chains_name(workload->chains, sample->frames[i]))
            return true;
    }
    return false;
}

static struct run find_run(const struct script *script, bool by_frame_pointers)
{
    struct run run = {script->samples, script->samples + script->count, by_frame_pointers};
    while (run.begin < run.end && !is_in_workload(run.begin))
        run.begin++;
    while (run.begin < run.end && !is_in_workload(run.end - 1))
        run.end--;
    /* Its first and last moments go to libc too: lazy binding, and setting up the heap. */
    ptrdiff_t margin = (run.end - run.begin) / 100;
    run.begin += margin;
    run.end -= margin;
    /* Without this bound, a fault that hid the workload's frames would pass for start-up. */
    assert_in_range(run.end - run.begin, script->count * 3 / 4, script->count);
    assert_in_range(run.end - run.begin, MIN_SAMPLES, script->count);
    return run;
}

static struct stack stack_of(struct run run, const struct sample *sample)
{
    return (struct stack){sample->frames, sample->depth, run.by_frame_pointers};
}

static bool leaf_is(const struct sample *sample, const char *function)
{
    return strcmp(sample->frames[0], function) == 0;
}

static bool leaf_is_switch(const struct sample *sample)
{
    return leaf_is(sample, "clf_switch") || leaf_is(sample, "jump_fcontext") ||
           leaf_is(sample, "swapcontext");
}

static bool leaf_is_ours(const struct sample *sample)
{
    const char *object = basename(sample->leaf_object);
    return strcmp(object, basename(program)) == 0 || strstr(object, "libclearfiber");
}

static void reject(const struct sample *sample, const char *why)
{
    sample_print(sample);
    fail_msg("that stack %s", why);
}

static void assert_share(struct run run, long samples, unsigned min_percent, const char *what)
{
    double percent = 100.0 * (double)samples / (double)(run.end - run.begin);
    print_message("%7.1f%% %s\n", percent, what);
    if (percent < min_percent)
        fail_msg("that share should be at least %u%%", min_percent);
}

/* Returns how many broken samples the check put down to code that is not ours. */
static long assert_report_is_clean(const struct recording *recording, const struct script *script,
                                   struct run run)
{
    long excused = 0;
    const json_t *each;
    for (size_t i = 0; (each = json_array_get(recording->broken, i)); i++) {
        if (is_beyond_our_reach(each))
            excused += field_count(each, "samples");
        else if (!is_stackless_at_start_up(each, script, run.begin))
            fail_msg("the fault is ours: %s", json_dumps(each, JSON_INDENT(2)));
    }
    assert_verdict(recording, true);

    long at_our_root = 0;
    const json_t *roots = json_object_get(recording->mode, "roots");
    for (size_t i = 0; (each = json_array_get(roots, i)); i++) {
        if (strcmp(field_text(each, "name"), "clf_fiber_root") == 0)
            at_our_root += field_count(each, "samples");
    }
    assert_true(at_our_root > 0);
    return excused;
}

/* The loader has no frame pointers, so start-up may show some. The workload may not. */
static void assert_no_stacked_unknown(const struct recording *recording,
                                      const struct script *script, struct run run)
{
    long outside = 0;
    for (const struct sample *s = script->samples; s < script->samples + script->count; s++) {
        if (!sample_has_stacked_unknown(s))
            continue;
        if (s >= run.begin && s < run.end)
            reject(s, "has stacked unknown frames");
        outside++;
    }
    assert_in_range(field_count(recording->mode, "stacked_unknown"), 0, outside);
}

/* Every call shown must be a true one. Returns how many stacks stop short of their root. */
static long assert_callers_are_true(struct run run, bool may_be_cut)
{
    long cut = 0;
    for (const struct sample *s = run.begin; s < run.end; s++) {
        /* Inside libc the frame pointer may hold anything. */
        if (run.by_frame_pointers && !leaf_is_ours(s))
            continue;
        enum chain_match match = chains_match(workload->chains, stack_of(run, s));
        if (match == CHAIN_DIFFERS)
            reject(s, "is not one that the workload can have");
        if (match != CHAIN_FRAGMENT)
            continue;
        if (!may_be_cut || leaf_is_switch(s) || leaf_is(s, "clf_coro_start") ||
            leaf_is(s, "clf_context_start"))
            reject(s, "does not reach its root");
        cut++;
    }
    return cut;
}

static long count_whole(struct run run, const struct chain *chain)
{
    long whole = 0;
    for (const struct sample *s = run.begin; s < run.end; s++)
        whole += chain_match(workload->chains, chain, stack_of(run, s)) == CHAIN_WHOLE;
    return whole;
}

static void assert_known_chains_are_present(struct run run)
{
    for (const struct chain *chain = workload->chains; chain->text; chain++) {
        if (chain->min_percent == 0)
            continue;
        long whole = count_whole(run, chain);
        const char *leaf = strrchr(chain->text, ' ') + 1;
        assert_share(run, whole, chain->min_percent, *leaf == '*' ? chain->text : leaf);
    }
}

static void assert_switch_was_sampled(struct run run)
{
    long inside = 0;
    for (const struct sample *s = run.begin; s < run.end; s++)
        inside += leaf_is_switch(s);
    assert_share(run, inside, workload->min_switch_percent, "in a switch");
}

static struct recording record(const char *mode)
{
    return recording_make((struct request){clearfiber, mode, program, workload->name, NULL, NULL});
}

static void record_and_judge(const char *mode, bool may_be_cut)
{
    struct recording recording = record(mode);
    struct script script = script_read(recording.file);
    struct run run = find_run(&script, strcmp(mode, "fp") == 0);
    long excused = assert_report_is_clean(&recording, &script, run);
    assert_no_stacked_unknown(&recording, &script, run);
    /* The check must have seen, and explained, every cut stack that we see. */
    assert_in_range(assert_callers_are_true(run, may_be_cut), 0, excused);
    assert_known_chains_are_present(run);
    assert_switch_was_sampled(run);

    script_free(&script);
    recording_discard(&recording);
}

TEST(frame_pointer_walks_are_all_complete)
{
    record_and_judge("fp", false);
}

TEST(dwarf_loses_only_compiler_epilogues)
{
    record_and_judge("dwarf", true);
}

TEST(dwarf_is_all_complete_without_frame_pointers)
{
    record_and_judge("dwarf", false);
}

/* Shows that the frameless build is what it claims to be, and that chains can go missing. */
TEST(frame_pointer_walks_lose_the_chain_without_frame_pointers)
{
    struct recording recording = record("fp");
    struct script script = script_read(recording.file);
    struct run run = find_run(&script, true);
    assert_int_equal(count_whole(run, &workload->chains[0]), 0);
    script_free(&script);
    recording_discard(&recording);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest framed[] = {
        cmocka_unit_test(frame_pointer_walks_are_all_complete),
        cmocka_unit_test(dwarf_loses_only_compiler_epilogues),
    };
    const struct CMUnitTest frameless[] = {
        cmocka_unit_test(dwarf_is_all_complete_without_frame_pointers),
    };
    const struct CMUnitTest control[] = {
        cmocka_unit_test(frame_pointer_walks_lose_the_chain_without_frame_pointers),
    };
    if (argc == 5) {
        clearfiber = argv[1];
        program = argv[2];
        workload = workload_named(argv[3]);
        if (strcmp(argv[4], "framed") == 0)
            return cmocka_run_group_tests(framed, NULL, NULL);
        if (strcmp(argv[4], "frameless") == 0)
            return cmocka_run_group_tests(frameless, NULL, NULL);
        if (strcmp(argv[4], "control") == 0)
            return cmocka_run_group_tests(control, NULL, NULL);
    }
    errx(2, "usage: %s CLEARFIBER PROGRAM WORKLOAD framed|frameless|control", argv[0]);
}
