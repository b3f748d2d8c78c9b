/* usage: test_io MODE TOPIC...
 * Runs the tests of each TOPIC_test.c, or the one test of that name, on the mode's back ends. */
#include "runtime/io/io.h"

#include <ftw.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

__attribute__((weak)) void __sanitizer_print_stack_trace(void);

enum {
    HANG_SECONDS = 600 /* for one case; it only ends a hang, and names it before ctest gives up */
};

static const struct mode modes[] = {
    {"default", NULL, CLF_IO_URING, CLF_IO_URING, "default", 0, 0},
    {"epoll", "epoll", CLF_IO_EPOLL, CLF_IO_EPOLL, "chose", 0, 0},
    {"io_uring", "io_uring", CLF_IO_URING, CLF_IO_URING, "chose", 0, 0},
    {"EPERM", "io_uring", CLF_IO_EPOLL, CLF_IO_EPOLL, "forbidden", SYS_io_uring_setup, EPERM},
    {"ENOSYS", "io_uring", CLF_IO_EPOLL, CLF_IO_EPOLL, "not available", SYS_io_uring_setup, ENOSYS},
    {"ENOMEM", "io_uring", CLF_IO_EPOLL, CLF_IO_EPOLL, "memory", SYS_io_uring_setup, ENOMEM},
    {"unusable", "io_uring", CLF_IO_EPOLL, CLF_IO_EPOLL, "forbidden", SYS_io_uring_enter, EPERM},
    {"no_liburing", "io_uring", CLF_IO_EPOLL, CLF_IO_EPOLL, "without liburing", 0, 0},
};
const struct mode *mode;

static struct test {
    const char *file, *name;
    void (*body)(void);
} tests[256], *current;
static size_t test_count;
static char directory[] = "/tmp/clearfiber-io-XXXXXX";

void add_test(const char *file, const char *name, void (*body)(void))
{
    REQUIRE(test_count < COUNT_OF(tests));
    tests[test_count++] = (struct test){strrchr(file, '/') + 1, name, body};
}

void skip_because(const char *reason)
{
    fprintf(stderr, "skipped: %s\n", reason);
    _exit(TEST_SKIPPED);
}

int expected_socket_backend(void)
{
    bool is_wary = __sanitizer_print_stack_trace || prctl(PR_GET_SECCOMP) > 0;
    return is_wary && !mode->variable ? CLF_IO_EPOLL : mode->sockets;
}

static void *check_and_call(void *body)
{
    const char *why;
    EQUAL(clf_io_backend(CLF_IO_SOCKETS, &why), expected_socket_backend());
    REQUIRE(strstr(why, mode->why));
    EQUAL(clf_io_backend(CLF_IO_FILES, &why), mode->files);
    REQUIRE(strstr(why, mode->why));
    (*(void (**)(void))body)();
    return NULL;
}

void run_body(unsigned workers, void (*body)(void))
{
    fprintf(stderr, "with %u workers\n", workers);
    if (workers)
        run_on(workers, check_and_call, &body);
    else
        body();
}

static void run_current(void)
{
    alarm(HANG_SECONDS);
    signal(SIGPIPE, SIG_DFL); /* so that raising it fails any test */
    EQUAL(chdir(directory), 0);
    if (mode->error)
        refuse_system_call(mode->refused_call, mode->error);
    current->body();
}

static void run_in_child(void **state)
{
    current = *state;
    struct child_result result = child_run(run_current);
    if (result.exit_status == TEST_SKIPPED) {
        fputs(result.errors, stderr);
        skip();
    } else if (result.exit_status != 0 || strstr(result.errors, "Sanitizer")) {
        fprintf(stderr, "%s", result.errors);
        fail_msg("status %d, signal %d", result.exit_status, result.signal);
    }
}

static void *skip_without_liburing(void *arg)
{
    const char *why;
    REQUIRE(clf_io_backend(CLF_IO_FILES, &why) > 0);
    if (strstr(why, "without liburing"))
        skip_because(why);
    return arg;
}

/* The kernel is asked directly, so that a needless fallback fails and does not skip. */
static void skip_without_a_ring(void)
{
    uint32_t parameters[30] = {0}; /* struct io_uring_params */
    const uint32_t features = 5, has_extended_arguments = 1 << 8;
    long ring = syscall(SYS_io_uring_setup, 1, parameters);
    if (mode->refused_call != SYS_io_uring_setup &&
        (ring < 0 || !(parameters[features] & has_extended_arguments)))
        skip_because("the kernel refuses io_uring, or is older than 5.11");
    close((int)ring);
    run_on(1, skip_without_liburing, NULL);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static bool is_named(const struct test *test, const char *name)
{
    size_t length = strlen(name);
    return strcmp(test->name, name) == 0 ||
           (strncmp(test->file, name, length) == 0 && strcmp(test->file + length, "_test.c") == 0);
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 2 && i < COUNT_OF(modes); i++)
        mode = strcmp(argv[1], modes[i].name) == 0 ? &modes[i] : mode;
    if (!mode) {
        fprintf(stderr, "usage: %s MODE TOPIC...\n", argv[0]);
        return 2;
    }
    EQUAL(mode->variable ? setenv("CLEARFIBER_IO", mode->variable, 1) : unsetenv("CLEARFIBER_IO"),
          0);
    if (mode->files == CLF_IO_URING || mode->error) {
        struct child_result probe = child_run(skip_without_a_ring);
        fputs(probe.errors, stderr);
        if (probe.exit_status != 0)
            return probe.exit_status;
    }

    static struct CMUnitTest chosen[COUNT_OF(tests)];
    size_t count = 0;
    for (int topic = 2; topic < argc; topic++) {
        size_t before = count;
        for (struct test *test = tests; test < tests + test_count; test++)
            if (is_named(test, argv[topic]) && count < COUNT_OF(chosen))
                chosen[count++] = (struct CMUnitTest){test->name, run_in_child, NULL, NULL, test};
        REQUIRE(count > before);
    }
    REQUIRE(mkdtemp(directory));
    int failures = _cmocka_run_group_tests(mode->name, chosen, count, NULL, NULL);
    EQUAL(nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    return failures != 0;
}
