#include "output/output_file.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *volatile unfinished_draft;

/* Running out of memory ends the command in mid-write. */
__attribute__((destructor)) static void remove_draft(void)
{
    if (unfinished_draft)
        unlink(unfinished_draft);
}

static void remove_draft_and_die(int number)
{
    remove_draft();
    raise(number);
}

static void guard_draft(char *draft)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction old,
        removal = {.sa_handler = remove_draft_and_die, .sa_flags = (int)SA_RESETHAND};
    unfinished_draft = draft;
    for (size_t i = 0; i < CLF_COUNT_OF(endings); i++)
        if (sigaction(endings[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(endings[i], &removal, NULL);
}

static FILE *open_draft(struct clf_output_file *output, mode_t mode)
{
    output->draft = clf_format("%s.XXXXXX", output->path);
    int fd = mkostemp(output->draft, O_CLOEXEC);
    if (fd < 0)
        return NULL;
    guard_draft(output->draft);
    fchmod(fd, mode);
    return fdopen(fd, "w");
}

bool clf_is_standard_output(const char *path)
{
    struct stat named, open;
    return strcmp(path, "-") == 0 || (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &open) == 0 &&
                                      named.st_dev == open.st_dev && named.st_ino == open.st_ino);
}

bool clf_output_spares_inputs(const char *path, const char *const *inputs, size_t count,
                              struct clf_error *error)
{
    struct stat output, input;
    if (!path || stat(path, &output) != 0 || !S_ISREG(output.st_mode))
        return true;
    for (size_t i = 0; i < count; i++)
        if (stat(inputs[i], &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return clf_fail(error, "bad_usage", "the output would replace the input %s", inputs[i]);
    return true;
}

bool clf_output_open(struct clf_output_file *output, const char *path, struct clf_error *error)
{
    static char buffer[1 << 18];
    signal(SIGXFSZ, SIG_IGN); /* so that the write fails, and we can say so */
    *output = (struct clf_output_file){.stream = stdout};
    if (path && !clf_is_standard_output(path)) {
        struct stat older;
        bool exists = stat(path, &older) == 0, in_place = exists && !S_ISREG(older.st_mode);
        mode_t mask = umask(0);
        umask(mask);
        /* Through a symbolic link, it is the target that is replaced. */
        if (in_place || !(output->path = realpath(path, NULL)))
            output->path = clf_format("%s", path);
        if (in_place)
            output->stream = fopen(path, "we");
        else if (exists && access(path, W_OK) != 0) /* rename would ignore its permissions */
            output->stream = NULL;
        else
            output->stream = open_draft(output, exists ? older.st_mode & 0777 : 0666 & ~mask);
    }
    if (output->stream) {
        setvbuf(output->stream, buffer, _IOFBF, sizeof buffer);
        return true;
    }
    clf_fail(error, "system_error", "cannot write %s: %s", path, strerror(errno));
    free(output->path);
    free(output->draft);
    return false;
}

bool clf_output_close(struct clf_output_file *output, struct clf_error *error)
{
    bool written = fflush(output->stream) == 0 && !ferror(output->stream);
    int cause = errno;
    if (output->stream == stdout)
        clearerr(stdout);
    else if (fclose(output->stream) != 0 ||
             (written && output->draft && rename(output->draft, output->path) != 0))
        cause = errno, written = false;
    if (!written)
        clf_fail(error, "system_error", "cannot write %s: %s",
                 output->path ? output->path : "to standard output", strerror(cause));
    if (!written && output->draft)
        unlink(output->draft);
    unfinished_draft = NULL;
    free(output->path);
    free(output->draft);
    return written;
}
