#include "coverage.h"

#include "machine.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static struct line {
    char function[96], text[96];
    uint64_t offset;
    bool padding, reached;
} * lines;
static size_t line_count;

static void copy_with_single_spaces(char *to, size_t size, const char *from)
{
    size_t length = 0;
    for (; *from && length + 1 < size; from++) {
        if (!isspace((unsigned char)*from))
            to[length++] = *from;
        else if (length && from[1] && !isspace((unsigned char)from[1]))
            to[length++] = ' ';
    }
    to[length] = '\0';
}

/* Two kinds of nop need not run: those outside the switch, which are only there
 * for a return address to point at, and alignment after an unconditional jump. */
static bool is_padding(const struct line *line)
{
    if (!machine_text_is_nop(line->text))
        return false;
    if (!names_a_switch(line->function))
        return true;
    return line->offset && (line[-1].padding || machine_text_never_falls_through(line[-1].text));
}

void coverage_load(const char *listing)
{
    FILE *file = fopen(listing, "r");
    if (!file || !settings.switch_count)
        die("%s: unreadable, or named before --switch", listing);
    char text[512], function[sizeof lines->function] = "";
    uint64_t start = 0;
    while (fgets(text, sizeof text, file)) {
        char *rest;
        uint64_t address = strtoull(text, &rest, 16);
        if (rest != text && sscanf(rest, " <%95[^>]>:", function) == 1) {
            start = address;
        } else if (rest != text && rest[0] == ':' && function[0]) {
            lines = resize(lines, line_count + 1, sizeof *lines);
            struct line *line = &lines[line_count++];
            *line = (struct line){.offset = address - start};
            memcpy(line->function, function, sizeof function);
            copy_with_single_spaces(line->text, sizeof line->text, rest + 1);
            line->padding = is_padding(line);
        }
    }
    fclose(file);
    for (size_t i = 0; i < settings.switch_count; i++)
        if (!coverage_lists(settings.switches[i]))
            die("%s does not list %s", listing, settings.switches[i]);
}

bool coverage_lists(const char *function)
{
    for (size_t i = 0; i < line_count; i++)
        if (lines[i].offset == 0 && strcmp(lines[i].function, function) == 0)
            return true;
    return false;
}

void coverage_mark(const char *function, uint64_t offset)
{
    for (size_t i = 0; i < line_count; i++) {
        if (lines[i].offset == offset && strcmp(lines[i].function, function) == 0) {
            lines[i].reached = true;
            return;
        }
    }
    if (line_count)
        die("%s+%#" PRIx64 " ran, but the listing has no instruction there", function, offset);
}

void coverage_finish(void)
{
    size_t reached = 0, padding = 0;
    for (size_t i = 0; i < line_count; i++) {
        const struct line *line = &lines[i];
        if (line->reached) {
            reached++;
        } else if (line->padding) {
            padding++;
        } else {
            char where[256];
            snprintf(where, sizeof where, "%s+%#" PRIx64 " (%s)", line->function, line->offset,
                     line->text);
            fault_report(FAULT_UNREACHED, where);
        }
    }
    if (line_count)
        printf("%zu of the assembly's %zu instructions reached, besides %zu of padding\n", reached,
               line_count - padding, padding);
}
