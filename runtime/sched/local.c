/* Fiber-local storage. A key is `uses * CLF_KEYS_MAX + index`, where `uses` counts the creations
 * and deletions of keys at that index. So a value stored under a deleted key never shows under a
 * later key with the same index. */
#include "sched/fiber.h"

#include <stdlib.h>
#include <string.h>

enum {
    DESTRUCTOR_ROUNDS = 4, /* a destructor may set values again */
    SLOTS_MIN = 8,
};

typedef void destructor_fn(void *value);

struct clf_locals {
    size_t count;
    struct slot {
        clf_key key;
        void *value;
    } slots[];
};

static struct {
    _Atomic uint64_t uses; /* odd while a key exists at this index */
    destructor_fn *_Atomic destructor;
} keys[CLF_KEYS_MAX];

static bool is_live(clf_key key)
{
    return key / CLF_KEYS_MAX % 2 == 1 && keys[key % CLF_KEYS_MAX].uses == key / CLF_KEYS_MAX;
}

int clf_key_create(clf_key *key, destructor_fn *destructor)
{
    if (!key)
        return -EINVAL;
    for (size_t index = 0; index < CLF_KEYS_MAX; index++) {
        uint64_t uses = keys[index].uses;
        if (uses % 2 == 0 && atomic_compare_exchange_strong(&keys[index].uses, &uses, uses + 1)) {
            keys[index].destructor = destructor;
            *key = (uses + 1) * CLF_KEYS_MAX + index;
            return 0;
        }
    }
    return -EAGAIN;
}

int clf_key_delete(clf_key key)
{
    uint64_t uses = key / CLF_KEYS_MAX;
    bool deleted = is_live(key) &&
                   atomic_compare_exchange_strong(&keys[key % CLF_KEYS_MAX].uses, &uses, uses + 1);
    return deleted ? 0 : -EINVAL;
}

void *clf_local_get(clf_key key)
{
    const clf_fiber *self = clf__fiber_self();
    size_t index = key % CLF_KEYS_MAX;
    if (!self || !self->locals || index >= self->locals->count)
        return NULL;
    const struct slot *slot = &self->locals->slots[index];
    return slot->key == key && is_live(key) ? slot->value : NULL;
}

int clf_local_set(clf_key key, void *value)
{
    clf_fiber *self = clf__fiber_self();
    if (!self)
        return -EPERM;
    if (!is_live(key))
        return -EINVAL;
    size_t index = key % CLF_KEYS_MAX, count = self->locals ? self->locals->count : 0;
    if (index >= count) {
        size_t grown = (index / SLOTS_MIN + 1) * SLOTS_MIN;
        struct clf_locals *locals =
            realloc(self->locals, sizeof *locals + grown * sizeof(struct slot));
        if (!locals)
            return -ENOMEM;
        memset(locals->slots + count, 0, (grown - count) * sizeof(struct slot));
        locals->count = grown;
        self->locals = locals;
    }
    self->locals->slots[index] = (struct slot){key, value};
    return 0;
}

static bool run_destructors(clf_fiber *self)
{
    bool ran = false;
    for (size_t index = 0; index < self->locals->count; index++) {
        struct slot slot = self->locals->slots[index];
        self->locals->slots[index].value = NULL;
        /* Read before the check of the key: if that is still live, this was its destructor. */
        destructor_fn *destructor = keys[index].destructor;
        if (slot.value && destructor && is_live(slot.key)) {
            destructor(slot.value);
            ran = true;
        }
    }
    return ran;
}

void clf__locals_destroy(clf_fiber *self)
{
    self->task.shields = 1;
    for (int round = 0; round < DESTRUCTOR_ROUNDS && run_destructors(self); round++)
        continue;
    free(self->locals);
    self->locals = NULL;
}
