/* Usage: name_addresses [OPTION...] OBJECT [BUILD-ID] < OFFSETS
 *        name_addresses [OPTION...] --recording FILE OBJECT
 * Names offsets into OBJECT, or those that a recording sampled in it, and prints a line for each:
 * its address, then a name and FILE:LINE for each frame, innermost first, all parted by tabs.
 * Warnings and gaps go to standard error. */
#include "input/reader.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void add_frames(struct clf_profile *profile, struct clf_frame frame)
{
    frame.is_kernel =
        strncmp(frame.object, CLF_KERNEL, strlen(CLF_KERNEL)) == 0 || strstr(frame.object, ".ko");
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        frame.offset = strtoull(line, NULL, 16);
        clf_profile_add_frame(profile, &frame);
    }
}

static void print_chain(const struct clf_reading *reading, uint32_t number)
{
    const struct clf_frame *frame = clf_profile_frame(reading->profile, number);
    struct clf_object *object =
        frame->is_kernel ? NULL
                         : clf_finder_object(reading->finder, frame->object, frame->build_id);
    uint64_t address = frame->offset;
    struct clf_code segment;
    if (object && !clf_object_locate(object, frame->offset, &address, &segment))
        return;
    /* A caller that made no call is a trampoline, or junk from a misused frame pointer. It may be
     * named by the next byte, which a comparison by address would take for a fault. */
    if (object && frame->is_caller &&
        !object->machine->follows_call(segment, address + 1 - segment.address))
        return;
    printf("0x%" PRIx64, address);
    uint32_t count;
    const uint32_t *named = clf_profile_expand(reading->profile, &number, &count);
    for (uint32_t i = 0; i < count; i++) {
        frame = clf_profile_frame(reading->profile, named[i]);
        printf("\t%s\t%s:%" PRIu32, frame->symbol ? frame->symbol : "??",
               frame->file ? frame->file : "??", frame->line);
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"sysroot", 1, NULL, 's'},    {"debug-dir", 1, NULL, 'd'},
        {"kallsyms", 1, NULL, 'k'},   {"text-at", 1, NULL, 't'},
        {"debuginfod", 0, NULL, 'n'}, {"no-inline", 0, NULL, 'i'},
        {"recording", 1, NULL, 'r'},  {0}};
    const char *given[128] = {0};
    for (int code; (code = getopt_long(argc, argv, "", options, NULL)) != -1;)
        given[code] = optarg ? optarg : "";
    if (given['?'] || optind == argc)
        return 2;
    struct clf_search search = {.sysroot = given['s'],
                                .debug_directories = &given['d'],
                                .debug_directory_count = given['d'] != NULL,
                                .kallsyms = given['k'],
                                .debuginfod = given['n'] != NULL};
    struct clf_profile profile = {0};
    struct clf_reading reading = {.profile = &profile,
                                  .finder = clf_finder_create(&search, &profile)};
    struct clf_error error = {0};
    const char *object = clf_profile_string(&profile, argv[optind]);
    if (given['t']) {
        profile.kernel_anchor = "_text";
        profile.kernel_anchor_address = strtoull(given['t'], NULL, 16);
    }
    if (!given['r'])
        add_frames(&profile, (struct clf_frame){.object = object, .build_id = argv[optind + 1]});
    else if (!clf_read_input(given['r'], reading, false, &error))
        fprintf(stderr, "%s\n", error.message);

    uint32_t count = profile.frames.count;
    clf_symbolize(reading.finder, given['i'] != NULL);
    for (uint32_t i = 0; i < count; i++)
        if (clf_profile_frame(&profile, i)->object == object)
            print_chain(&reading, i);
    for (uint32_t i = 0; i < profile.warnings.count; i++)
        fprintf(stderr, "warning: %s\n", (const char *)profile.warnings.entries[i].key);
    for (const struct clf_symbol_gap *gap = profile.gaps;
         gap && gap < profile.gaps + profile.gap_count; gap++)
        fprintf(stderr, "gap: %s: %s\n%s", gap->object, gap->problem, gap->looked_in);
    clf_finder_destroy(reading.finder);
    clf_profile_deinit(&profile);
    return error.code ? 2 : 0;
}
