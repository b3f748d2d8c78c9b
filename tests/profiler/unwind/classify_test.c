/* What the classifier can tell without symbols, tried on this program's own code. */
#include "support/test.h"

#include "unwind/classify.h"

extern const uintptr_t __init_array_start[], __fini_array_start[];
extern const char __executable_start[];

/* Assembly without CFI, as a careless fiber switch is. */
void without_cfi(void);
__asm__(".pushsection .text.without_cfi, \"ax\"\n"
        ".skip 256\n"
        ".globl without_cfi\n"
        "without_cfi: ret\n"
        ".popsection");

/* Counts the instructions from `first` to `last` that would be blamed on the program. */
static unsigned count_blamed(uintptr_t first, uintptr_t last)
{
    const char *problem;
    struct clf_profile profile = {0};
    struct clf_search search = {0};
    struct clf_classifier classifier = {.finder = clf_finder_create(&search, &profile)};
    /* The finder has no symbols for this path, so every function is nameless. */
    struct clf_origin origin = {.path = "/nonexistent"};
    origin.object = clf_object_open_exactly("/proc/self/exe", NULL, &problem);
    assert_non_null(origin.object);
    unsigned blamed = 0;
    for (uintptr_t address = first; address <= last; address += 4) {
        struct clf_frame frame = {.offset = address - (uintptr_t)__executable_start};
        struct clf_site site = {.frame = &frame, .origin = &origin};
        clf_classify_frame(&classifier, &site, NULL);
        clf_classify_function(&classifier, &site);
        assert_false(site.traits & CLF_UNREADABLE);
        blamed += !(site.traits & (CLF_STUB | CLF_EH_FRAME));
    }
    clf_object_close(origin.object);
    clf_finder_destroy(classifier.finder);
    clf_profile_deinit(&profile);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nameless_start_files_are_the_toolchains),
        cmocka_unit_test(clone_is_known_by_each_of_its_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
