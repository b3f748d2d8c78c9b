/* Other projects' test files, against the results that those projects expect. */
#include "reading.h"

#include "base/memory.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void read_each(const char *pattern, void (*verify)(const char *path))
{
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (!read_path(found.gl_pathv[i]) || profile.partial || profile.stack_count == 0)
            fail_msg("%s: %s", found.gl_pathv[i], failure.message);
        verify(found.gl_pathv[i]);
    }
    globfree(&found);
}

/* Returns the file's text, to be freed; or NULL. */
static char *text_of(const char *path)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = fopen(path, "re");
    if (file) {
        assert_true(getdelim(&text, &size, '\0', file) > 0);
        fclose(file);
    }
    return text;
}

/* FlameGraph respells names, so we compare the weight at each depth. It shows only the first
 * event, and drops a last sample that no blank line follows. */
static void verify_flamegraph(const char *path)
{
    int64_t weights[1024] = {0};
    const char *name = basename(path);
    char *result_path = clf_format(CORPUS "/perf-script/flamegraph/results/%.*s-collapsed-all.txt",
                                   (int)strlen(name) - 4, name);
    char *result = text_of(result_path), *text = text_of(path);
    assert_true(result && text);
    assert_int_equal(profile.warnings.count, 0);
    size_t length = text ? strlen(text) : 0;
    if (length > 2 && strcmp(text + length - 2, "\n\n") != 0) {
        while (length > 2 && strncmp(text + length - 2, "\n\n", 2) != 0)
            length--;
        assert_true(read_bytes(text, length));
    }
    for (size_t i = 0; i < profile.stack_count; i++) {
        const struct clf_stack *stack = &profile.stacks[i];
        if (stack->event == 0)
            weights[(stack->depth + stack->kernel_depth) % 1024] += (int64_t)stack->period;
    }
    assert_true(read_path(result_path));
    for (size_t i = 0; i < profile.stack_count; i++) /* its root is the thread's name */
        weights[(profile.stacks[i].depth - 1) % 1024] -= (int64_t)profile.stacks[i].period;
    for (size_t depth = 0; depth < CLF_COUNT_OF(weights); depth++)
        if (weights[depth] != 0)
            fail_msg("%s: off by %ld at depth %zu", name, (long)weights[depth], depth);
    free(result_path);
    free(result);
    free(text);
}

static void verify_totals(const char *path)
{
    static const struct {
        const char *name;
        uint64_t samples, period;
    } totals[] = {
        {"cpp-stacks-std-function.txt", 46, 80567950},
        {"empty-line.txt", 2, 500000},
        {"go-stacks.txt", 5, 1250000},
        {"java-inline.txt", 22, 222222220},
        {"single-event.txt", 1, 10101010},
        {"single-line-stacks.txt", 1, 1},
        {"sourcepawn-jitdump.txt", 1, 22145531},
        {"versioned-vmlinux.txt", 1, 20834821},
        {"weird-stack-line.txt", 2, 500000},
        {"cppbench.cpu_no_samples_type", 52, 7120000000},
        {"driver.cppbench.cpu", 712, 7120000000},
        {"large.cpu", 24029, 240290000000},
        {"sample.cpu", 176, 1760000000},
    };
    for (size_t i = 0; i < CLF_COUNT_OF(totals); i++) {
        if (strcmp(basename(path), totals[i].name) == 0) {
            assert_int_equal(profile.events->samples, totals[i].samples);
            assert_int_equal(profile.events->period, totals[i].period);
        }
    }
}

/* pprof lists samples as "COUNT PERIOD: LOCATION...". We compare the weight at each depth. */
static void verify_gperftools(const char *path)
{
    verify_totals(path);
    int64_t weights[1024] = {0};
    char *result_path = clf_format("%s.string", path), *text = text_of(result_path), *rest = text;
    for (char *line, *at; (line = strsep(&rest, "\n")) && strcmp(line, "Locations") != 0;) {
        if (strtol(line, &at, 10) == 0)
            continue;
        int64_t period = strtol(at, &at, 10);
        size_t depth = 0;
        for (at++; strtol(at, &at, 10) > 0;)
            depth++;
        weights[depth % 1024] += period;
    }
    /* Here pprof takes two callers of the hot loop, within 320 bytes of it, for a signal handler.
     */
    uint32_t kept = strstr(path, "go.crc32") ? 2 : 0;
    for (size_t i = 0; i < profile.stack_count; i++)
        weights[(profile.stacks[i].depth - kept) % 1024] -= (int64_t)profile.stacks[i].period;
    for (size_t depth = 0; text && depth < CLF_COUNT_OF(weights); depth++)
        if (weights[depth] != 0)
            fail_msg("%s: off by %ld at depth %zu", path, (long)weights[depth], depth);
    free(result_path);
    free(text);
}

TEST(flamegraph)
{
    read_each(CORPUS "/perf-script/flamegraph/*.txt", verify_flamegraph);
}

TEST(inferno)
{
    read_each(CORPUS "/perf-script/inferno/*", verify_totals);
}

TEST(pprof)
{
    read_each(CORPUS "/pprof/*", verify_totals);
}

TEST(gperftools)
{
    read_each(CORPUS "/gperftools/*.cpu", verify_gperftools);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flamegraph),
        cmocka_unit_test(inferno),
        cmocka_unit_test(pprof),
        cmocka_unit_test(gperftools),
    };
    if (access(CORPUS, R_OK) != 0) {
        puts("skipped: there is no " CORPUS);
        return TEST_SKIPPED;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
