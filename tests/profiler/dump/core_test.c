/* `clearfiber dump CORE`, on real cores, whole and damaged. */
#include "subject.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool uses_gcore;

/* The file `core`, mapped so that stores change it. */
static char *core;
static size_t core_size;

static pid_t make_core(const char *script)
{
    pid_t pid = start_subject(script);
    dump_core(pid, uses_gcore);
    core = map_core(&core_size);
    return pid;
}

static int remove_core(void **state)
{
    munmap(core, core_size);
    core_size = 0;
    unlink("core");
    return stop_subject(state);
}

static const Elf64_Phdr *segments(size_t *count)
{
    const Elf64_Ehdr *header = (const void *)core;
    *count = header->e_phnum;
    return (const void *)(core + header->e_phoff);
}

static char *memory_at(uint64_t address)
{
    size_t count;
    for (const Elf64_Phdr *segment = segments(&count); count > 0; count--, segment++)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return core + segment->p_offset + (address - segment->p_vaddr);
    abort();
}

static uint64_t load(const char *at)
{
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

/* Returns what was there. */
static uint64_t exchange(char *at, uint64_t value)
{
    uint64_t old = load(at);
    memcpy(at, &value, sizeof value);
    return old;
}

/* The layout table, by its first entry's name. */
static char *layout(void)
{
    static const char first[24] = "running_label";
    char *entry = memmem(core, core_size, first, sizeof first);
    assert_non_null(entry);
    return entry - 16;
}

static uint64_t entry(const char *table, const char *name)
{
    for (table += 16; strcmp(table, name) != 0;)
        table += 32;
    return load(table + 24);
}

TEST(one_of_everything)
{
    pid_t pid = make_core("exec " SUBJECT " zoo");
    json_t *dump = dump_file("core");
    expect_zoo(dump, pid);
    assert_false(flag(dump, "waits_are_exact"));
    assert_contains(shell("clearfiber dump core").out, "has waited at least ");
}

TEST(shared_library_without_frame_pointers)
{
    pid_t pid = make_core("exec " SUBJECT "_bare zoo");
    expect_zoo(dump_file("core"), pid);
}

TEST(two_of_ten_thousand_deadlocked)
{
    make_core("exec " SUBJECT " deadlock 10000");
    expect_deadlock(dump_file("core"), 10000);
}

/* Whether gcore loses any depends on its version and the kernel's. */
TEST(lost_stacks_are_explained)
{
    make_core("exec " SUBJECT " deadlock 600");
    struct outcome outcome = shell("clearfiber dump core");
    assert_contains(outcome.out, "600 fibers on 2 workers");
    assert_contains(outcome.out, "\nDeadlock:\n");
    assert_int_equal(strstr(outcome.out, "could not be read") != NULL,
                     strstr(outcome.err, "lacks the stacks") != NULL);
}

TEST(the_executable_must_be_the_same_build)
{
    make_core("cp " SUBJECT " program && exec ./program deadlock 3");
    assert_int_equal(rename("program", "moved"), 0);
    /* perf's cache in the home directory is searched too. */
    expect_refusal(shell("HOME=$PWD clearfiber dump --json core"), "no_executable",
                   "name the program");
    expect_refusal(shell("HOME=$PWD clearfiber dump --json core " SUBJECT "_bare"),
                   "wrong_executable", "not the build");
    expect_deadlock(dump_file("core moved"), 3);
    shell("mkdir -p \"root$PWD\" && mv moved \"root$PWD/program\"");
    expect_deadlock(dump_file("--sysroot=root --debug-dir . core"), 3);
    assert_contains(shell("clearfiber dump core --sysroot").err, "takes a directory");
}

TEST(a_cut_core_says_so)
{
    make_core("exec " SUBJECT " zoo");
    size_t count;
    const Elf64_Phdr *last = segments(&count) + count - 1;
    while (!last->p_filesz)
        last--;
    for (size_t size = last->p_offset + 1; size > 4; size /= 4) {
        assert_int_equal(truncate("core", (off_t)size), 0);
        struct outcome outcome = shell("clearfiber dump --json core");
        assert_int_equal(outcome.status, 2);
        assert_contains(outcome.err, "cut short");
        assert_non_null(outcome.json);
    }
}

static struct outcome dump_with(char *at, uint64_t value)
{
    uint64_t old = exchange(at, value);
    struct outcome outcome = shell("clearfiber dump --json core");
    exchange(at, old);
    return outcome;
}

static void expect_damage(struct outcome outcome, const char *words)
{
    assert_int_equal(outcome.status, 2);
    assert_contains(string(outcome.json, "incomplete"), words);
}

TEST(planted_faults_are_named)
{
    make_core("exec " SUBJECT " zoo");
    char *table = layout();
    expect_refusal(dump_with(table, 99), "unknown_layout", "layout version 99");
    expect_refusal(dump_with(table + 8, 5), "unknown_layout", "too old");
    expect_refusal(dump_with(table + 8, UINT64_MAX), "bad_input", "damaged");

    uint64_t link = load(memory_at(entry(table, "blocks"))),
             block = link - entry(table, "block_link");
    expect_damage(dump_with(memory_at(link), link), "list of fibers");
    expect_damage(dump_with(memory_at(link), 0xdead0010), "list of fibers");
    expect_damage(dump_with(memory_at(block + entry(table, "block_touched")), UINT32_MAX),
                  "list of fibers");
    link = load(memory_at(entry(table, "runtimes")));
    uint64_t runtime = link - entry(table, "runtime_link");
    expect_damage(dump_with(memory_at(link), link), "list of workers");
    expect_damage(dump_with(memory_at(runtime + entry(table, "runtime_worker_count")), UINT32_MAX),
                  "list of workers");
}

static struct outcome dump_damaged(bool as_json)
{
    struct outcome outcome = run("clearfiber dump %s core", as_json ? "--json" : "");
    assert_true(!as_json || outcome.json);
    return outcome;
}

TEST(random_damage_never_crashes_or_hangs_it)
{
    make_core("exec " SUBJECT " zoo");
    try_on_damaged_core(dump_damaged);
}

int run_core_tests(bool by_gcore)
{
    const struct CMUnitTest kernel_tests[] = {
        cmocka_unit_test_teardown(one_of_everything, remove_core),
        cmocka_unit_test_teardown(shared_library_without_frame_pointers, remove_core),
        cmocka_unit_test_teardown(two_of_ten_thousand_deadlocked, remove_core),
        cmocka_unit_test_teardown(the_executable_must_be_the_same_build, remove_core),
        cmocka_unit_test_teardown(a_cut_core_says_so, remove_core),
        cmocka_unit_test_teardown(planted_faults_are_named, remove_core),
        cmocka_unit_test_teardown(random_damage_never_crashes_or_hangs_it, remove_core),
    };
    const struct CMUnitTest gcore_tests[] = {
        cmocka_unit_test_teardown(one_of_everything, remove_core),
        cmocka_unit_test_teardown(a_cut_core_says_so, remove_core),
        cmocka_unit_test_teardown(lost_stacks_are_explained, remove_core),
    };
    uses_gcore = by_gcore;
    if (!can_make_cores(by_gcore))
        return TEST_SKIPPED;
    return by_gcore ? cmocka_run_group_tests(gcore_tests, enter_scratch, leave_scratch)
                    : cmocka_run_group_tests(kernel_tests, enter_scratch, leave_scratch);
}
