#include "command.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char scratch[] = "/tmp/clearfiber-test-XXXXXX";
static char *last_out;
static char *last_err;
static json_t *last_json;

static int run(const char *script)
{
    int status = system(script); /* NOLINT(cert-env33-c): the scripts are the tests' own */
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static char *slurp(const char *path)
{
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    char *text = NULL;
    size_t capacity = 0;
    if (getdelim(&text, &capacity, '\0', file) < 0) {
        free(text);
        text = clf_alloc(1, 1);
    }
    fclose(file);
    return text;
}

struct outcome shell(const char *script)
{
    char *line = clf_format("(%s\n) </dev/null >stdout 2>stderr", script);
    int status = run(line);
    free(line);
    free(last_out);
    free(last_err);
    json_decref(last_json);
    last_out = slurp("stdout");
    last_err = slurp("stderr");
    last_json = json_loads(last_out, 0, NULL);
    assert_int_equal(run("test -z \"$(ls -A tmp)\""), 0);
    return (struct outcome){status, last_out, last_err, last_json};
}

static void verify_sums(const json_t *mode)
{
    json_int_t broken = 0;
    json_int_t rooted = 0;
    size_t i;
    json_t *item;
    json_array_foreach(json_object_get(mode, "broken"), i, item)
    {
        broken += number(item, "samples");
        assert_true(strlen(string(item, "remedy")) > 0);
    }
    json_array_foreach(json_object_get(mode, "roots"), i, item)
    {
        rooted += number(item, "samples");
    }
    assert_int_equal(number(mode, "complete") + broken, number(mode, "samples"));
    assert_int_equal(number(mode, "complete"), rooted);
}

struct outcome check(int status, const char *arguments)
{
    bool records = strstr(arguments, "-- ") != NULL;
    char *script =
        clf_format("clearfiber check --json %s %s", records ? "--frequency 2500" : "", arguments);
    struct outcome outcome = shell(script);
    free(script);
    if (outcome.status != status)
        fprintf(stderr, "%s%s", outcome.err, outcome.out);
    assert_int_equal(outcome.status, status);
    const char *verdicts[] = {"sound", "broken", "unjudged"};
    assert_string_equal(string(outcome.json, "verdict"), verdicts[status]);
    size_t i;
    json_t *mode;
    json_array_foreach(json_object_get(outcome.json, "modes"), i, mode)
    {
        verify_sums(mode);
    }
    return outcome;
}

void expect_unjudged(struct outcome outcome, const char *code, const char *words)
{
    assert_contains(outcome.err, words);
    assert_int_equal(outcome.status, 2);
    assert_string_equal(string(outcome.json, "verdict"), "unjudged");
    assert_string_equal(string(outcome.json, "reason_code"), code);
    assert_contains(string(outcome.json, "reason"), words);
}

static json_t *find(const json_t *object, const char *list, const char *key, const char *value)
{
    size_t i;
    json_t *item;
    json_array_foreach(json_object_get(object, list), i, item)
    {
        if (strcmp(string(item, key), value) == 0)
            return item;
    }
    return NULL;
}

json_t *mode_of(struct outcome outcome, const char *name)
{
    json_t *mode = find(outcome.json, "modes", "mode", name);
    assert_non_null(mode);
    return mode;
}

json_int_t number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    assert_true(json_is_integer(value));
    return json_integer_value(value);
}

const char *string(const json_t *object, const char *key)
{
    const char *value = json_string_value(json_object_get(object, key));
    assert_non_null(value);
    return value ? value : "";
}

bool flag(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    assert_true(json_is_boolean(value));
    return json_is_true(value);
}

json_t *find_cause(const json_t *mode, const char *cause)
{
    return find(mode, "broken", "cause", cause);
}

json_t *expect_cause(const json_t *mode, const char *cause, const char *frame)
{
    json_t *group = find_cause(mode, cause);
    if (!group)
        fail_msg("no %s in %s", cause, last_out);
    assert_contains(string(group, "last_good_frame"), frame);
    return group;
}

json_int_t root_samples(const json_t *mode, const char *name)
{
    const json_t *root = find(mode, "roots", "name", name);
    return root ? number(root, "samples") : 0;
}

void expect_text(const char *text, const char *part, const char *file, int line)
{
    if (strstr(text, part))
        return;
    print_error("\"%s\" is not in \"%s\"\n", part, text);
    _fail(file, line);
}

static void set_path(const char *variable, const char *first, const char *second)
{
    char *value = clf_format("%s%s", first, second ? second : "");
    setenv(variable, value, 1);
    free(value);
}

int enter_scratch(void **state)
{
    (void)state;
    if (!mkdtemp(scratch) || chdir(scratch) != 0)
        return -1;
    set_path("PATH", CLI_DIRECTORY ":", getenv("PATH"));
    set_path("FIXTURES", FIXTURE_DIRECTORY, NULL);
    set_path("HOME", scratch, NULL); /* for perf's build-id cache and configuration */
    set_path("TMPDIR", scratch, "/tmp");
    return run("mkdir tmp");
}

int leave_scratch(void **state)
{
    (void)state;
    char *script = clf_format("rm -rf %s", scratch);
    int status = chdir("/") == 0 ? run(script) : -1;
    free(script);
    return status;
}

bool perf_works(void)
{
    return run("perf record -q --no-bpf-event -e cpu-clock:u --user-callchains -g -o - true "
               ">/dev/null") == 0;
}
