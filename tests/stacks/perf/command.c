#include "command.h"
#include "support/test.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char *read_to_end(int fd)
{
    char *text, chunk[1 << 14];
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    assert_non_null(stream);
    ssize_t got;
    while ((got = read(fd, chunk, sizeof chunk)) > 0)
        fwrite(chunk, 1, (size_t)got, stream);
    assert_int_equal(got, 0);
    assert_int_equal(fclose(stream), 0);
    return text;
}

char *command_output(const char *const *argv, int *exit_status)
{
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    posix_spawn_file_actions_t actions;
    assert_int_equal(posix_spawn_file_actions_init(&actions), 0);
    assert_int_equal(posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO), 0);

    pid_t child;
    int error = posix_spawnp(&child, argv[0], &actions, NULL, (char **)(uintptr_t)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error)
        fail_msg("cannot run %s: %s", argv[0], strerror(error));
    char *output = read_to_end(ends[0]);
    close(ends[0]);

    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (!WIFEXITED(status))
        fail_msg("%s was killed: %s", argv[0], strsignal(WTERMSIG(status)));
    *exit_status = WEXITSTATUS(status);
    return output;
}
