#include "recordings.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct outcome succeed(const char *script)
{
    struct outcome outcome = shell(script);
    if (outcome.status != 0)
        fail_msg("status %d from: %s\n%s%s", outcome.status, script, outcome.err, outcome.out);
    return outcome;
}

void share_scratch(void)
{
    succeed("chmod 777 . && rm -rf .debug out* subject clearfiber && "
            "cp $(command -v clearfiber) . && cp " SUBJECT "subject");
}

/* Sums the stacks that match `pattern` and, unless it is NULL, do not match `exception`. */
static int64_t sum(const char *folded, const char *pattern, const char *exception)
{
    regex_t wanted, unwanted;
    assert_int_equal(regcomp(&wanted, pattern, REG_EXTENDED | REG_NOSUB), 0);
    assert_int_equal(regcomp(&unwanted, exception ? exception : "^$", REG_EXTENDED | REG_NOSUB), 0);
    int64_t weight = 0;
    char *text = strdup(folded), *rest = text;
    for (char *line, *count; (line = strsep(&rest, "\n")) && (count = strrchr(line, ' '));) {
        *count++ = '\0';
        if (regexec(&wanted, line, 0, NULL, 0) != 0 || regexec(&unwanted, line, 0, NULL, 0) == 0)
            continue;
        weight += strtoll(count, NULL, 10);
        if (exception)
            fprintf(stderr, "Unexpected: %s\n", line);
    }
    free(text);
    regfree(&wanted);
    regfree(&unwanted);
    return weight;
}

int64_t weight_of(const char *folded, const char *pattern)
{
    return sum(folded, pattern, NULL);
}

void expect_stacks(const char *folded, const char *part, const char *whole)
{
    if (weight_of(folded, part) == 0)
        fail_msg("no stack matches %s in:\n%s", part, folded);
    assert_int_equal(sum(folded, part, whole), 0);
}
