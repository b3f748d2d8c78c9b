/* What is told of code without its name, tried on this program's own. */
#include "support/test.h"

#include "symbols/site.h"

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
    struct clf_module module = {.path = "/proc/self/exe"};
    module.object = clf_object_open_exactly(module.path, NULL, &problem);
    assert_non_null(module.object);
    unsigned blamed = 0;
    for (uintptr_t address = first; address <= last; address += 4) {
        struct clf_frame frame = {.offset = address - (uintptr_t)__executable_start};
        struct clf_site site = {.frame = &frame, .module = &module};
        clf_site_examine(&site, NULL, 0);
        assert_true(site.inspected);
        blamed += !site.stub && !site.cfi.present;
    }
    clf_object_close(module.object);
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
