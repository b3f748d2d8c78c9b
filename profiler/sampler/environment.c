/* Starts the sampler when the library is loaded, if the environment asks for that. */
#include "complain.h"
#include "file.h"
#include "wrap.h"

#include <clearfiber/sampler.h>

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OUTPUT "CLEARFIBER_SAMPLER_OUTPUT"

/* Leaves *value alone if the variable is unset or empty. */
static bool read_number(const char *name, uint32_t most, uint32_t *value)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return true;
    char *end;
    unsigned long number = strtoul(text, &end, 10);
    if (*end || number < 1 || number > most) {
        dprintf(STDERR_FILENO,
                "clearfiber: the sampler is off, as %s must be a number from 1 to %u\n", name,
                most);
        return false;
    }
    *value = (uint32_t)number;
    return true;
}

/* The programs that this one runs must add to the same file, from whatever directory. The entry is
 * replaced in place, since some programs have their own setenv, which cannot run before main. */
static void pass_on_output(void)
{
    static char entry[sizeof OUTPUT "=+" + PATH_MAX];
    snprintf(entry, sizeof entry, OUTPUT "=+%s", clf__file_path());
    for (char **each = environ; *each; each++)
        if (strncmp(*each, OUTPUT "=", strlen(OUTPUT "=")) == 0)
            *each = entry;
}

__attribute__((constructor)) static void start_if_asked(void)
{
    int programs_errno = errno;
    const char *path = secure_getenv(OUTPUT);
    clf_sampler_options options = {.flags = CLF_SAMPLER_FORKS};
    uint32_t signal = 0;
    if (path && *path &&
        read_number("CLEARFIBER_SAMPLER_FREQUENCY", CLF_SAMPLER_FREQUENCY_MAX,
                    &options.frequency) &&
        read_number("CLEARFIBER_SAMPLER_DEPTH", CLF_SAMPLER_DEPTH_MAX, &options.depth) &&
        read_number("CLEARFIBER_SAMPLER_SIGNAL", NSIG - 1, &signal)) {
        options.signal = (int32_t)signal;
        if (*path == '+') {
            options.flags |= CLF_SAMPLER_APPEND;
            path++;
        }
        int error = clf_sampler_start(path, &options);
        if (error) {
            clf__complain("is off, as it cannot record to", path, error);
        } else {
            pass_on_output();
            clf__watch_ending_signals();
        }
    }
    errno = programs_errno;
}
