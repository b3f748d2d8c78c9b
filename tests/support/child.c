#include "support/child.h"

#include "support/test.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

void require_failed(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    _exit(1);
}

struct child_result child_run(void (*fn)(void))
{
    int errors = memfd_create("errors", 0);
    assert_true(errors >= 0);
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        static const int caught_by_cmocka[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS};
        for (size_t i = 0; i < sizeof caught_by_cmocka / sizeof *caught_by_cmocka; i++)
            signal(caught_by_cmocka[i], SIG_DFL);
        dup2(errors, STDERR_FILENO);
        fn();
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    struct child_result result = {.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
                                  .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0};
    assert_true(pread(errors, result.errors, sizeof result.errors - 1, 0) >= 0);
    close(errors);
    return result;
}

void child_must_succeed(void (*fn)(void))
{
    struct child_result result = child_run(fn);
    if (result.exit_status != 0)
        fail_msg("status %d, signal %d: %s", result.exit_status, result.signal, result.errors);
}

void child_must_abort(void (*fn)(void), const char *text)
{
    struct child_result result = child_run(fn);
    if (result.signal != SIGABRT || !strstr(result.errors, text))
        fail_msg("wanted an abort with \"%s\"; got status %d, signal %d: %s", text,
                 result.exit_status, result.signal, result.errors);
}
