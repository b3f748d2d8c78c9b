#include "script.h"
#include "chain.h"
#include "command.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

struct frame {
    bool in_kernel;
    const char *function, *object;
    size_t offset;
};

/* Cuts up "\t ADDRESS FUNCTION+0xOFFSET (OBJECT)". */
static struct frame parse_frame(char *line)
{
    char *function;
    struct frame frame = {.in_kernel = strtoull(line, &function, 16) >> 63};
    char *object = strstr(function, " (");
    if (*function != ' ' || !object || object[strlen(object) - 1] != ')') {
        fail_msg("perf script printed a strange frame: %s", line);
        abort();
    }
    object[strlen(object) - 1] = '\0';
    *object = '\0';
    frame.object = object + 2;
    function++;
    char *plus = strstr(function, "+0x");
    if (plus) {
        frame.offset = strtoull(plus + 1, NULL, 16);
        *plus = '\0';
    }
    function[strcspn(function, ".")] = '\0'; /* .cold and other clones */

    /* In an object, perf found the address but no name for it: a PLT entry, say. */
    bool nameless = !*function || (strcmp(function, UNKNOWN) == 0 && frame.object[0] == '/');
    frame.function = nameless ? "[nameless]" : function;
    return frame;
}

struct script script_read(const char *file)
{
    const char *argv[] = {"perf", "script", "--no-inline", "-F", "tid,ip,sym,symoff,dso",
                          "-i",   file,     NULL};
    int status;
    struct script script = {.text = command_output(argv, &status)};
    assert_int_equal(status, 0);

    size_t lines = 1;
    for (const char *c = script.text; *c; c++)
        lines += *c == '\n';
    script.samples = calloc(lines, sizeof *script.samples);
    script.frames = calloc(lines, sizeof *script.frames);
    if (!script.samples || !script.frames)
        abort();

    const char **next = script.frames;
    struct sample *sample = NULL;
    bool awaits_frame = false;
    for (char *rest = script.text, *line; (line = strsep(&rest, "\n"));) {
        if (*line != '\t') {
            if (awaits_frame)
                script.before_last_stackless = script.count;
            awaits_frame = *line != '\0'; /* a thread id begins each sample */
            sample = NULL;
            continue;
        }
        struct frame frame = parse_frame(line);
        awaits_frame = false;
        if (!sample) {
            if (frame.in_kernel)
                continue;
            if (strcmp(frame.object, UNKNOWN) == 0)
                script.before_last_stackless = script.count;
            sample = &script.samples[script.count++];
            sample->frames = next;
            sample->leaf_object = frame.object;
            sample->leaf_offset = frame.offset;
        }
        *next++ = frame.function;
        sample->root_object = frame.object;
        sample->depth++;
    }
    return script;
}

void script_free(struct script *script)
{
    free(script->samples);
    free(script->frames);
    free(script->text);
}

bool sample_has_stacked_unknown(const struct sample *sample)
{
    for (size_t i = 1; i < sample->depth; i++) {
        if (strcmp(sample->frames[i - 1], UNKNOWN) == 0 && strcmp(sample->frames[i], UNKNOWN) == 0)
            return true;
    }
    return false;
}

void sample_print(const struct sample *sample)
{
    for (size_t i = 0; i < sample->depth; i++)
        print_error("%s%s", i ? " <- " : "    ", sample->frames[i]);
    print_error("\n");
}
