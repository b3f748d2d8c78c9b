#include "shadow.h"

#include <stdio.h>
#include <stdlib.h>

static struct shadow *newest;

struct shadow *shadow_create(void)
{
    struct shadow *shadow = resize(NULL, 1, sizeof *shadow);
    *shadow = (struct shadow){.older = newest};
    return newest = shadow;
}

void shadow_destroy_all(void)
{
    while (newest) {
        struct shadow *older = newest->older;
        free(newest);
        newest = older;
    }
}

static struct shadow *plant_new_stack(uint64_t sp)
{
    /* The memory's last user may have been destroyed while parked. */
    for (struct shadow *old = newest; old; old = old->older)
        if (old->first_sp == sp)
            old->parked_sp = 0;

    struct shadow *shadow = shadow_create();
    shadow->first_sp = sp;
    for (; shadow->depth < settings.root_count; shadow->depth++)
        shadow->frames[shadow->depth].planted = image_symbol_named(settings.roots[shadow->depth]);
    counts.stacks++;
    return shadow;
}

static struct shadow *copy_of(const struct shadow *shadow)
{
    struct shadow *copy = shadow_create(), *older = copy->older;
    *copy = *shadow;
    copy->older = older;
    copy->is_saved = false;
    return copy;
}

void shadow_save(const struct shadow *shadow)
{
    copy_of(shadow)->is_saved = true;
}

/* A ucontext keeps the stack pointer that its caller had, and not that of the switch. */
static bool has_caller_at(const struct shadow *shadow, uint64_t sp)
{
    return settings.saver && shadow->depth && shadow_caller(shadow, 0)->sp == sp;
}

struct shadow *shadow_switch(struct shadow *from, uint64_t old_sp, uint64_t new_sp)
{
    counts.switches++;
    bool left_from_its_root = from->first_sp && from->depth <= settings.root_count;
    from->parked_sp = left_from_its_root ? 0 : old_sp;
    for (struct shadow *shadow = newest; shadow; shadow = shadow->older) {
        if (shadow->is_saved && has_caller_at(shadow, new_sp))
            return copy_of(shadow);
        if (shadow->parked_sp == new_sp || (shadow->parked_sp && has_caller_at(shadow, new_sp))) {
            shadow->parked_sp = 0;
            return shadow;
        }
    }
    return plant_new_stack(new_sp);
}

void shadow_call(struct shadow *shadow, const machine_registers *before, uint64_t return_address)
{
    if (shadow->depth == FRAMES_MAX)
        die("a stack is deeper than %d frames", FRAMES_MAX);
    struct shadow_frame *frame = &shadow->frames[shadow->depth++];
    *frame = (struct shadow_frame){.return_address = return_address, .sp = MACHINE_SP(before)};
    for (size_t i = 0; i < MACHINE_KEPT; i++)
        machine_register(before, machine_kept[i], &frame->kept[i]);
}

void shadow_return(struct shadow *shadow, uint64_t to)
{
    if (shadow->depth == 0)
        die("a return to %s has no call", image_describe(to));
    if (!shadow_frame_is(shadow_caller(shadow, 0), to) &&
        fault_report(FAULT_LANDING, image_describe(to)))
        shadow_print(shadow);
    shadow->depth--;
}

bool shadow_frame_is(const struct shadow_frame *frame, uint64_t return_address)
{
    if (!frame->planted)
        return return_address == frame->return_address;
    /* Some tools look up the address, and some the one before it. */
    return return_address > frame->planted->start && return_address < frame->planted->end;
}

static bool names_match(const char *const *names, size_t count, const char *chain)
{
    chain += strspn(chain, " ");
    size_t length = strcspn(chain, " ");
    if (length == 0)
        return count == 0;
    if (chain[0] == '*')
        return names_match(names, count, chain + 1) ||
               (count && names_match(names + 1, count - 1, chain));
    /* A compiler's suffix, such as .cold, does not make another function. */
    return count && strcspn(names[0], ".") == length && strncmp(names[0], chain, length) == 0 &&
           names_match(names + 1, count - 1, chain + length);
}

static const char *name_of(const struct symbol *symbol)
{
    return symbol ? symbol->name : "?";
}

bool shadow_matches(const struct shadow *shadow, uint64_t pc, const char *chain)
{
    const char *names[FRAMES_MAX + 1] = {name_of(image_symbol(pc))};
    for (size_t level = 0; level < shadow->depth; level++) {
        const struct shadow_frame *frame = shadow_caller(shadow, level);
        names[level + 1] =
            name_of(frame->planted ? frame->planted : image_symbol(frame->return_address - 1));
    }
    return names_match(names, shadow->depth + 1, chain);
}

void shadow_print(const struct shadow *shadow)
{
    printf("    callers:");
    for (size_t level = 0; level < shadow->depth; level++) {
        const struct shadow_frame *frame = shadow_caller(shadow, level);
        printf(" %s",
               frame->planted ? frame->planted->name : image_describe(frame->return_address));
    }
    putchar('\n');
}
