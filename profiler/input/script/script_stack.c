#include "input/script/script_stack.h"

#include "base/memory.h"
#include "input/lines.h"
#include "input/script/script_frame.h"
#include "symbols/demangle.h"

#include <inttypes.h>
#include <stdlib.h>

/* A distinct frame line, parsed. */
struct site {
    uint64_t address, function_address;
    uint32_t frame;
    bool was_root, was_callee;
    bool has_object, is_inlined;
};

/* A frame of the sample being read. */
struct entry {
    uint32_t site, frame;
    bool has_source;
};

void clf_script_stack_init(struct clf_script_stack *stack, struct clf_profile *profile,
                           bool expects_objects)
{
    *stack = (struct clf_script_stack){
        .profile = profile,
        .expects_objects = expects_objects,
        .entries = clf_resize(NULL, CLF_STACK_DEPTH_MAX, sizeof *stack->entries),
        .frames = clf_resize(NULL, CLF_STACK_DEPTH_MAX, sizeof *stack->frames)};
}

void clf_script_stack_deinit(struct clf_script_stack *stack)
{
    clf_intern_deinit(&stack->site_lines);
    free(stack->sites);
    free(stack->entries);
    free(stack->frames);
}

static uint32_t find_site(struct clf_script_stack *stack, char *text, size_t length)
{
    uint32_t known = stack->site_lines.count;
    uint32_t number = clf_intern(&stack->site_lines, text, length);
    if (number < known)
        return number;
    struct clf_frame frame = clf_parse_script_frame(text, stack->expects_objects);
    uint64_t address = frame.offset;
    struct site site = {.address = address,
                        .function_address = frame.function_offset,
                        .has_object = frame.object != NULL,
                        .is_inlined = frame.is_inlined};
    stack->has_objects |= site.has_object;
    if (frame.object && strcmp(frame.object, "[unknown]") == 0)
        frame.object = NULL;
    /* Text has no build-ids, and an address may be an offset or not. So a nameless frame gets
     * its address as its name, or the symbolizer might later give it a wrong one. */
    char *name = NULL;
    bool is_unknown = frame.symbol && strcmp(frame.symbol, "[unknown]") == 0;
    if (frame.object && (is_unknown || !frame.symbol))
        frame.symbol = name = clf_format("%s+0x%" PRIx64, basename(frame.object), address);
    else if (!frame.symbol)
        frame.symbol = name = clf_format("0x%" PRIx64, address);
    else if (clf_is_mangled(frame.symbol))
        frame.symbol = name = clf_demangle(frame.symbol);
    frame.offset = frame.function_offset = 0;
    stack->sites = clf_grow(stack->sites, known, sizeof *stack->sites);
    site.frame = clf_profile_add_frame(stack->profile, &frame);
    stack->sites[number] = site;
    free(name);
    return number;
}

void clf_script_stack_push(struct clf_script_stack *stack, char *text, size_t length)
{
    uint32_t site = find_site(stack, text, length);
    stack->entries[stack->depth++] = (struct entry){site, stack->sites[site].frame, false};
}

void clf_script_stack_add_source(struct clf_script_stack *stack, char *text)
{
    struct entry *entry = &stack->entries[stack->depth - 1];
    struct clf_frame frame = *clf_profile_frame(stack->profile, entry->frame);
    frame.is_inlined |= clf_strip_inlined(text);
    entry->has_source = true;
    char *colon = strrchr(text, ':');
    const char *at = colon ? colon + 1 : "";
    uint64_t line;
    if (colon && clf_scan_decimal(&at, &line) && line <= UINT32_MAX && *text != '?' &&
        colon > text) {
        *colon = '\0';
        frame.file = text;
        frame.line = (uint32_t)line;
        frame.function_offset = stack->sites[entry->site].function_address;
    }
    entry->frame = clf_profile_add_frame(stack->profile, &frame);
}

bool clf_script_stack_drop_broken(struct clf_script_stack *stack)
{
    uint32_t objects = 0;
    bool has_dropped = false;
    for (uint32_t i = 0; i < stack->depth; i++)
        objects += stack->sites[stack->entries[i].site].has_object;
    for (uint32_t i = 0; objects > 0 && objects < stack->depth && i < stack->depth; i++) {
        struct entry *entry = &stack->entries[i];
        const struct site *site = &stack->sites[entry->site];
        if (site->has_object || site->is_inlined || entry->has_source)
            continue;
        entry->frame =
            clf_profile_add_frame(stack->profile, &(struct clf_frame){.symbol = "[unknown]"});
        has_dropped = true;
    }
    return has_dropped;
}

/* perf prints "(inlined)" in place of the object. If the next frame has the same address, this one
 * is inlined into it and shares its object. If not, it is an ordinary function that perf knows by
 * two names. */
static uint32_t place_inlined(struct clf_script_stack *stack, uint32_t index,
                              struct clf_frame frame)
{
    const struct entry *entry = &stack->entries[index];
    frame.is_inlined = index + 1 < stack->depth &&
                       stack->sites[entry[0].site].address == stack->sites[entry[1].site].address;
    if (frame.is_inlined) {
        const struct clf_frame *outer = clf_profile_frame(stack->profile, stack->frames[index + 1]);
        frame.object = outer->object;
        frame.is_kernel = outer->is_kernel;
    }
    return clf_profile_add_frame(stack->profile, &frame);
}

void clf_script_stack_finish(struct clf_script_stack *stack, struct clf_stack sample)
{
    uint32_t kernel_depth = 0;
    for (uint32_t i = stack->depth; i-- > 0;) {
        const struct entry *entry = &stack->entries[i];
        const struct clf_frame *frame = clf_profile_frame(stack->profile, entry->frame);
        stack->frames[i] = frame->is_inlined ? place_inlined(stack, i, *frame) : entry->frame;
        struct site *site = &stack->sites[entry->site];
        *(i + 1 == stack->depth ? &site->was_root : &site->was_callee) = true;
    }
    while (kernel_depth < stack->depth &&
           clf_profile_frame(stack->profile, stack->frames[kernel_depth])->is_kernel)
        kernel_depth++;
    sample.kernel_frames = stack->frames;
    sample.kernel_depth = kernel_depth;
    sample.frames = stack->frames + kernel_depth;
    sample.depth = stack->depth - kernel_depth;
    clf_profile_add_stack(stack->profile, &sample);
}

bool clf_script_stack_lacks_caller(const struct clf_script_stack *stack)
{
    const struct site *site = &stack->sites[stack->entries[stack->depth - 1].site];
    return site->was_callee && !site->was_root;
}
