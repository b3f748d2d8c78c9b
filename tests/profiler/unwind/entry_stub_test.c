/* Which code the classifier takes for an entry stub, on both processors, and which it must not. */
#include "stacks.h"

#include "base/memory.h"
#include "unwind/abi.h"
#include "unwind/classify.h"

#include <stdlib.h>

struct subject {
    struct clf_search search;
    struct clf_profile profile;
    struct clf_classifier classifier;
    struct clf_origin origin;
};

static void open_subject(struct subject *subject, const char *path)
{
    *subject = (struct subject){0};
    char *real = realpath(path, NULL);
    subject->classifier.finder = clf_finder_create(&subject->search, &subject->profile);
    subject->origin.path = clf_profile_string(&subject->profile, real);
    subject->origin.object =
        clf_finder_object(subject->classifier.finder, subject->origin.path, NULL);
    assert_non_null(subject->origin.object);
    free(real);
}

static void close_subject(struct subject *subject)
{
    clf_finder_destroy(subject->classifier.finder);
    clf_profile_deinit(&subject->profile);
}

/* In these files an address is also an offset. */
static const char *kind_at(struct subject *subject, uint64_t return_address)
{
    struct clf_frame frame = {.offset = return_address - 1, .is_caller = true};
    struct clf_site site = {.frame = &frame, .origin = &subject->origin};
    clf_classify_frame(&subject->classifier, &site, NULL);
    clf_classify_function(&subject->classifier, &site);
    assert_false(site.traits & (CLF_UNREADABLE | CLF_PLANTED));
    if (site.root == CLF_ROOT_ZEROED_FP)
        return "root_";
    return site.traits & CLF_ENTRY_STUB ? "stub_" : "none_";
}

/* Returns how many labels were tried. */
static size_t expect_labels(const char *path, bool is_stripped)
{
    struct subject subject;
    size_t tried = 0;
    open_subject(&subject, path);
    char *listing = clf_format("%s", shell("cat labels").out), *rest = listing;
    for (char *line, *label; (line = strsep(&rest, "\n")) && *line; tried++) {
        const char *kind = kind_at(&subject, strtoull(line, &label, 16));
        label += strlen(" t ");
        const char *wanted = is_stripped && strstr(label, "_named") ? "none_" : label;
        if (strncmp(wanted, kind, strlen(kind)) != 0)
            fail_msg("%s is taken for %s in %s", label, kind, path);
    }
    free(listing);
    close_subject(&subject);
    return tried;
}

static void expect_all(const char *machine, size_t count)
{
    char *compiler = clf_format("command -v %s-linux-gnu-gcc", machine);
    require(compiler);
    free(compiler);
    run("tools=%s-linux-gnu; $tools-gcc -nostdlib -static-pie -o named '%s/stubs_%s.s' && "
        "$tools-strip -o stripped named && $tools-nm named | grep -E ' (root|stub|none)_' >labels",
        machine, SOURCE_DIRECTORY, machine);
    assert_int_equal(expect_labels("named", false), count);
    assert_int_equal(expect_labels("stripped", true), count);
}

TEST(x86_64_stubs_and_their_lookalikes)
{
    expect_all("x86_64", 29);
}

TEST(aarch64_stubs_and_their_lookalikes)
{
    expect_all("aarch64", 13);
}

#ifdef __x86_64__
/* libm has x87, SSE, AVX and AVX-512 code. objdump joins fwait to the instruction after it. */
TEST(x86_64_instructions_have_the_lengths_that_objdump_finds)
{
    run("objdump -d --insn-width=16 $(cc -print-file-name=libmvec.so.1) "
        "$(cc -print-file-name=libm.so.6) | awk -F'\\t' "
        "'NF == 3 && $2 !~ /^9b / && $3 !~ /bad|byte/ && !seen[$2]++ { print $2 }' >encodings");
    size_t count = 0;
    char *listing = clf_format("%s", shell("cat encodings").out), *rest = listing;
    for (char *line; (line = strsep(&rest, "\n")) && *line; count++) {
        uint8_t bytes[32] = {0};
        size_t size = 0;
        for (char *at = line; *at && *at != ' '; at++)
            bytes[size++] = (uint8_t)strtoul(at, &at, 16);
        if (clf_decode_x86_64((struct clf_code){bytes, sizeof bytes, 0}, 0).size != size)
            fail_msg("the wrong length for %s", line);
        assert_int_equal(clf_decode_x86_64((struct clf_code){bytes, size - 1, 0}, 0).size, 0);
    }
    free(listing);
    assert_true(count > 10000);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(x86_64_stubs_and_their_lookalikes),
        cmocka_unit_test(aarch64_stubs_and_their_lookalikes),
#ifdef __x86_64__
        cmocka_unit_test(x86_64_instructions_have_the_lengths_that_objdump_finds),
#endif
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
