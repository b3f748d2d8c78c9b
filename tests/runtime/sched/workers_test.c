/* The default worker count. The environment is read once, so only children start runtimes. */
#include "runtime/sched/fibers.h"
#include "sched/cpus.h"
#include "support/wrap.h"

#include <ftw.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Linked in place of sched_getaffinity, so that quotas can be tested on any machine. */
static unsigned mock_cpus;

WRAP(int, sched_getaffinity, pid_t thread, size_t size, cpu_set_t *set)
{
    if (!mock_cpus)
        return __real_sched_getaffinity(thread, size, set);
    CPU_ZERO_S(size, set);
    for (unsigned cpu = 0; cpu < mock_cpus; cpu++)
        CPU_SET_S(cpu, size, set);
    return 0;
}

/* Returns how many workers a new runtime gets, or the error. */
static int workers_given(unsigned asked)
{
    clf_runtime *runtime;
    int error = clf_runtime_start(&runtime, &(clf_options){.workers = asked});
    if (error)
        return error;
    int count = (int)clf_worker_count(runtime);
    stop(runtime);
    return count;
}

static void narrow_affinity(void)
{
    cpu_set_t allowed, chosen;
    unsetenv("CLEARFIBER_WORKERS");
    REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    int most = (int)clf__usable_cpus(""), count = 0;
    CPU_ZERO(&chosen);
    for (size_t cpu = 0; cpu < CPU_SETSIZE && count < 2; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        CPU_SET(cpu, &chosen);
        count++;
        REQUIRE(sched_setaffinity(0, sizeof chosen, &chosen) == 0);
        REQUIRE(workers_given(0) == (count < most ? count : most));
    }
}

TEST(the_default_follows_affinity)
{
    child_must_succeed(narrow_affinity);
}

static void ask_for_three(void)
{
    setenv("CLEARFIBER_WORKERS", "3", 1);
    REQUIRE(workers_given(0) == 3 && workers_given(2) == 2);
    setenv("CLEARFIBER_WORKERS", "5", 1);
    REQUIRE(workers_given(0) == 3);
}

TEST(the_environment_is_read_once_where_options_are_silent)
{
    child_must_succeed(ask_for_three);
}

static const char *nonsense;

static void ask_for_nonsense(void)
{
    setenv("CLEARFIBER_WORKERS", nonsense, 1);
    REQUIRE(workers_given(0) == -EINVAL && workers_given(1) == 1);
}

TEST(a_bad_environment_is_explained)
{
    static const char *const texts[] = {"0", "-2", "two", "2x", "1025", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        nonsense = texts[i];
        struct child_result result = child_run(ask_for_nonsense);
        assert_int_equal(result.exit_status, 0);
        assert_non_null(strstr(result.errors, "CLEARFIBER_WORKERS"));
    }
}

static void write_file(const char *root, const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

#define V2 "sys/fs/cgroup/"
#define V1 "sys/fs/cgroup/cpu/"

static const struct {
    unsigned expected; /* of 8 CPUs */
    const char *membership;
    const char *files[2][2];
} quotas[] = {
    {8, NULL, {{0}}},
    {8, "nonsense\n\n0:\n", {{V2 "cpu.max", "100000 100000\n"}}},
    {3, "0::/\n", {{V2 "cpu.max", "300000 100000\n"}}},
    {3, "0::/a\n", {{V2 "a/cpu.max", "200001 100000\n"}}},
    {1, "0::/a\n", {{V2 "a/cpu.max", "1000 100000\n"}}},
    {8, "0::/a\n", {{V2 "a/cpu.max", "max 100000\n"}}},
    {8, "0::/a\n", {{V2 "a/cpu.max", "6400000 100000\n"}}},
    {8, "0::/a\n", {{V2 "a/cpu.max", "100000 0\n"}}},
    {8, "0::/a\n", {{V2 "a/cpu.max", ""}}},
    {8, "0::/a\n", {{V2 "b/cpu.max", "100000 100000\n"}}},
    {2, "0::/a/b\n", {{V2 "a/cpu.max", "200000 100000\n"}, {V2 "a/b/cpu.max", "500000 100000\n"}}},
    {2, "0::/a/b\n", {{V2 "a/cpu.max", "500000 100000\n"}, {V2 "a/b/cpu.max", "200000 100000\n"}}},
    {4, "0::/outside/the/container\n", {{V2 "cpu.max", "200000 50000\n"}}},
    {5,
     "5:memory:/b\n4:cpuacct,cpu:/a\n0::/\n",
     {{V1 "a/cpu.cfs_quota_us", "450000\n"}, {V1 "a/cpu.cfs_period_us", "100000\n"}}},
    {8, "4:cpu:/\n", {{V1 "cpu.cfs_quota_us", "-1\n"}, {V1 "cpu.cfs_period_us", "100000\n"}}},
    {8, "4:cpuset:/\n", {{V1 "cpu.cfs_quota_us", "1000\n"}, {V1 "cpu.cfs_period_us", "1000\n"}}},
};

TEST(the_lesser_of_affinity_and_quota_wins)
{
    mock_cpus = 8;
    for (size_t i = 0; i < COUNT_OF(quotas); i++) {
        char root[] = P_tmpdir "/clearfiber-cgroup-XXXXXX";
        assert_non_null(mkdtemp(root));
        if (quotas[i].membership)
            write_file(root, "proc/self/cgroup", quotas[i].membership);
        for (size_t file = 0; file < 2 && quotas[i].files[file][0]; file++)
            write_file(root, quotas[i].files[file][0], quotas[i].files[file][1]);
        unsigned cpus = clf__usable_cpus(root);
        assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
        if (cpus != quotas[i].expected)
            fail_msg("case %zu gives %u CPUs, not %u", i, cpus, quotas[i].expected);
    }
    mock_cpus = 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_follows_affinity),
        cmocka_unit_test(the_environment_is_read_once_where_options_are_silent),
        cmocka_unit_test(a_bad_environment_is_explained),
        cmocka_unit_test(the_lesser_of_affinity_and_quota_wins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
