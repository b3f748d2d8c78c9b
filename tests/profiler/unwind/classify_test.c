/* What the classifier can tell without symbols, tried on this program's own code. */
#include "support/test.h"

#include "root.h"
#include "unwind/classify.h"

extern const uintptr_t __init_array_start[], __fini_array_start[];
extern const char __executable_start[], _start[];

/* Assembly without CFI, as a careless fiber switch is. */
void without_cfi(void);
__asm__(".pushsection .text.without_cfi, \"ax\"\n"
        ".skip 256\n"
        ".globl without_cfi\n"
        "without_cfi: ret\n"
        ".popsection");

static struct {
    struct clf_profile profile;
    struct clf_search search;
    struct clf_classifier classifier;
    struct clf_origin origin;
} self;

static int open_self(void **state)
{
    (void)state;
    self.classifier.finder = clf_finder_create(&self.search, &self.profile);
    /* The finder has no symbols for this path, so every function is nameless. */
    self.origin.path = "/nonexistent";
    self.origin.object = clf_object_open_exactly("/proc/self/exe", NULL, &self.origin.problem);
    return self.origin.object ? 0 : -1;
}

static int close_self(void **state)
{
    (void)state;
    clf_object_close(self.origin.object);
    clf_finder_destroy(self.classifier.finder);
    clf_profile_deinit(&self.profile);
    return 0;
}

static struct clf_frame frame_at(uintptr_t address, bool is_caller)
{
    return (struct clf_frame){.offset = address - is_caller - (uintptr_t)__executable_start,
                              .is_caller = is_caller};
}

static struct clf_site classify(const struct clf_frame *frame, const struct clf_origin *origin)
{
    struct clf_site site = {.frame = frame, .origin = origin};
    clf_classify_frame(&self.classifier, &site, NULL);
    clf_classify_function(&self.classifier, &site);
    return site;
}

/* Counts the instructions from `first` to `last` that would be blamed on the program. */
static unsigned count_blamed(uintptr_t first, uintptr_t last)
{
    unsigned blamed = 0;
    for (uintptr_t address = first; address <= last; address += 4) {
        struct clf_frame frame = frame_at(address, false);
        unsigned traits = classify(&frame, &self.origin).traits;
        assert_false(traits & CLF_UNREADABLE);
        blamed += !(traits & (CLF_STUB | CLF_EH_FRAME));
    }
    return blamed;
}

TEST(nameless_start_files_are_the_toolchains)
{
    assert_int_equal(count_blamed(__fini_array_start[0] - 96, __init_array_start[0] + 4), 0);
    assert_int_equal(count_blamed((uintptr_t)without_cfi, (uintptr_t)without_cfi), 1);
}

TEST(clone_is_known_by_each_of_its_names)
{
    assert_true(clf_is_clone("clone") && clf_is_clone("__clone3") && clf_is_clone("clone@@GLIBC"));
    assert_false(clf_is_clone("clone_tree") || clf_is_clone("") || clf_is_clone(NULL));
}

TEST(a_coroutine_has_a_frame_record_from_its_start)
{
    struct clf_frame frame = frame_at((uintptr_t)clf__root_addresses.start, false);
    assert_false(classify(&frame, &self.origin).traits & (CLF_NO_RECORD | CLF_FP_IS_DATA));
}

TEST(a_label_may_lie_beyond_either_half_of_our_root_and_no_other)
{
    struct clf_frame nameless = {0}, other_code = {.symbol = "compiled_just_in_time"};
    struct clf_origin generated = {.path = "/tmp/perf-1.map"};
    struct clf_site label = classify(&nameless, &generated);
    struct clf_site not_label = classify(&other_code, &generated);
    const void *halves[] = {clf__root_addresses.root, clf__root_addresses.labelled_root};
    for (size_t i = 0; i < 2; i++) {
        struct clf_frame frame = frame_at((uintptr_t)halves[i], true);
        struct clf_site root = classify(&frame, &self.origin);
        assert_int_equal(root.root, CLF_ROOT_FIBER);
        assert_true(clf_site_is_label(&label, &root));
        assert_false(clf_site_is_label(&not_label, &root));
    }
    struct clf_frame frame = frame_at((uintptr_t)_start + 8, false);
    struct clf_site entry = classify(&frame, &self.origin);
    assert_int_equal(entry.root, CLF_ROOT_THREAD);
    assert_false(clf_site_is_label(&label, &entry));
}

TEST(only_a_perf_map_stands_for_generated_code)
{
    assert_true(clf_is_generated_code("/tmp/perf-42.map"));
    assert_false(clf_is_generated_code("/tmp/perf-test/lib.map.so"));
    assert_false(clf_is_generated_code("/tmp/perf-test/program.map"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nameless_start_files_are_the_toolchains),
        cmocka_unit_test(clone_is_known_by_each_of_its_names),
        cmocka_unit_test(a_coroutine_has_a_frame_record_from_its_start),
        cmocka_unit_test(a_label_may_lie_beyond_either_half_of_our_root_and_no_other),
        cmocka_unit_test(only_a_perf_map_stands_for_generated_code),
    };
    return cmocka_run_group_tests(tests, open_self, close_self);
}
