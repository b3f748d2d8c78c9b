/* Labels. Each distinct text is stored once and never freed, so a fiber holds a plain pointer to
 * it, and setting a known label takes no lock and allocates nothing. */
#include "base/race.h"
#include "coro/coro.h"
#include "sched/events.h"
#include "sched/worker.h"

#include <stdlib.h>
#include <string.h>

enum {
    TABLE_SIZE = CLF_LABEL_SLOTS - 1
};

static const struct clf_label overflow = {TABLE_SIZE, sizeof "[overflow]" - 1, "[overflow]"};
struct clf_label *_Atomic clf__label_table[TABLE_SIZE];
static _Atomic unsigned label_count;

/* The length of the text once it is cut to the limit, which is never inside a UTF-8 sequence. */
static size_t kept_length(const char *text)
{
    size_t length = strnlen(text, CLF_LABEL_LENGTH_MAX);
    for (int i = 0; i < 3 && length > 0 && (text[length] & 0xc0) == 0x80; i++)
        length--;
    return length;
}

static size_t hash(const char *text, size_t length)
{
    uint64_t sum = 0xcbf29ce484222325; /* FNV-1a */
    for (size_t i = 0; i < length; i++)
        sum = (sum ^ (unsigned char)text[i]) * 0x100000001b3;
    return sum ^ sum >> 32;
}

/* Puts a new label in an empty slot, unless another thread fills that first. */
static int add(struct clf_label *_Atomic *slot, const char *text, size_t length)
{
    struct clf_label *label = calloc(1, sizeof *label), *empty = NULL;
    if (!label)
        return -ENOMEM;
    label->slot = (unsigned)(slot - clf__label_table);
    label->length = length;
    memcpy(label->text, text, length);
    clf__race_release(label);
    /* Release: publishes the text. */
    if (!atomic_compare_exchange_strong_explicit(slot, &empty, label, memory_order_release,
                                                 memory_order_relaxed)) {
        free(label);
        return 0;
    }
    label_count++;
    clf__emit_with(CLF_EVENT_NEW_LABEL, NULL, NULL, (union clf_event_detail){.label = label});
    return 0;
}

const struct clf_label *clf__label_in_slot(unsigned slot)
{
    return slot == TABLE_SIZE ? &overflow : clf__label_table[slot];
}

int clf__label_intern(const char *text, const struct clf_label **label)
{
    size_t length = text ? kept_length(text) : 0;
    struct clf_label *found = NULL;
    for (size_t index = hash(text, length); length > 0;) {
        struct clf_label *_Atomic *slot = &clf__label_table[index % TABLE_SIZE];
        found = atomic_load_explicit(slot, memory_order_acquire); /* pairs with `add` */
        if (found) {
            clf__race_acquire(found);
            if (found->length == length && memcmp(found->text, text, length) == 0)
                break;
            index++;
        } else if (label_count >= CLF_LABELS_MAX) {
            *label = &overflow;
            return 0;
        } else if (add(slot, text, length) != 0) {
            return -ENOMEM;
        }
    }
    *label = found;
    return 0;
}

int clf_set_label(const char *label)
{
    clf_fiber *self = clf__fiber_self();
    if (!self)
        return -EPERM;
    clf__emit(CLF_EVENT_BEFORE_LABEL, self->task.worker, self);
    const struct clf_label *before = self->label;
    int error = clf__label_intern(label, &self->label);
    if (self->label != before)
        clf__count_one(&self->task.worker->relabels);
    self->coro->name = clf__fiber_name(self);
    atomic_signal_fence(memory_order_seq_cst); /* see clf__fence_every_thread */
    clf__emit(CLF_EVENT_LABEL, self->task.worker, self);
    return error;
}

const char *clf_label(void)
{
    const clf_fiber *self = clf__fiber_self();
    return self && self->label ? self->label->text : "";
}
