/* Takes the input as an ELF object, and classifies and names addresses all over its code. That
 * reads its symbols, PLT, CFI, DWARF, instructions, and Go's table of functions. */
#include "fuzz.h"

#include "symbols/go_table.h"
#include "symbols/runtime.h"
#include "unwind/classify.h"

enum {
    FRAMES_IN_SEGMENT = 48,
    SEGMENTS_MAX = 8,
};

static void classify(struct clf_finder *finder, const struct clf_origin *origin,
                     const struct clf_frame *frame)
{
    struct clf_classifier classifier = {finder};
    struct clf_site site = {.frame = frame, .origin = origin};
    struct clf_rule rule;
    struct clf_go_function function;
    clf_classify_frame(&classifier, &site, &rule);
    clf_classify_function(&classifier, &site);
    if (clf_go_function_around(origin->object, site.address, &function))
        FUZZ_REQUIRE(function.range.start <= site.address && site.address < function.range.end);
}

static void add_frames(struct clf_finder *finder, struct clf_profile *profile,
                       const struct clf_origin *origin, const GElf_Phdr *segment)
{
    for (uint64_t i = 0; i < FRAMES_IN_SEGMENT; i++) {
        uint64_t step = segment->p_filesz * i / (FRAMES_IN_SEGMENT - 1);
        struct clf_frame frame = {.object = origin->path,
                                  .offset = segment->p_offset + step - (step > 0),
                                  .is_caller = i % 3 > 0};
        classify(finder, origin, &frame);
        clf_profile_add_frame(profile, &frame);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct clf_search search = {0};
    struct clf_profile profile = {.notes_sources = true};
    struct clf_finder *finder = clf_finder_create(&search, &profile);
    struct clf_origin origin = {.path = clf_profile_string(&profile, fuzz_file(data, size))};
    if ((origin.object = clf_finder_object(finder, origin.path, NULL))) {
        clf_classify_origin(&origin);
        clf_object_runtime(origin.object);
        GElf_Phdr segment;
        for (int i = 0; i < SEGMENTS_MAX && gelf_getphdr(origin.object->elf, i, &segment); i++)
            if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
                add_frames(finder, &profile, &origin, &segment);
        clf_symbolize(finder, false);
    }
    clf_finder_destroy(finder);
    clf_profile_deinit(&profile);
    return 0;
}
