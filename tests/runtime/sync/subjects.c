#include "runtime/sync/subjects.h"

#include "support/child.h"

#define ITEM 42

#define OBSTRUCT(name, before, after)                                                          \
    static void obstruct_##name(struct object *object, int (*meanwhile)(void *arg), void *arg) \
    {                                                                                          \
        before;                                                                                \
        meanwhile(arg);                                                                        \
        after;                                                                                 \
    }

#define WAIT(name, call, on_success)                                     \
    static int wait_##name(struct object *object, clf_deadline deadline) \
    {                                                                    \
        int result = call;                                               \
        if (result >= 0)                                                 \
            (on_success);                                                \
        return result < 0 ? result : 0;                                  \
    }

static void open_channel(struct object *object, size_t capacity, size_t length)
{
    REQUIRE(clf_channel_create(&object->channel, sizeof(int), capacity) == 0);
    while (length--)
        REQUIRE(clf_channel_send(object->channel, &(int){ITEM}, CLF_NO_WAIT) == 0);
}

static void give(struct object *object)
{
    REQUIRE(clf_channel_send(object->channel, &(int){ITEM}, CLF_FOREVER) == 0);
}

static void take(struct object *object)
{
    int item = 0;
    REQUIRE(clf_channel_receive(object->channel, &item, CLF_FOREVER) == 0 && item == ITEM);
}

static void notify(struct object *object)
{
    REQUIRE(clf_mutex_lock(&object->mutex, CLF_FOREVER) == 0);
    object->is_signalled = true;
    clf_cond_signal(&object->cond);
    clf_mutex_unlock(&object->mutex);
}

OBSTRUCT(mutex, REQUIRE(clf_mutex_lock(&object->mutex, CLF_NO_WAIT) == 0),
         clf_mutex_unlock(&object->mutex))
OBSTRUCT(by_reading, REQUIRE(clf_rwlock_read(&object->rwlock, CLF_NO_WAIT) == 0),
         clf_rwlock_unlock(&object->rwlock))
OBSTRUCT(by_writing, REQUIRE(clf_rwlock_write(&object->rwlock, CLF_NO_WAIT) == 0),
         clf_rwlock_unlock(&object->rwlock))
OBSTRUCT(cond, (void)0, notify(object))
OBSTRUCT(semaphore, (void)0, clf_semaphore_release(&object->semaphore))
OBSTRUCT(waitgroup, clf_waitgroup_add(&object->waitgroup, 1),
         clf_waitgroup_done(&object->waitgroup))
OBSTRUCT(barrier, REQUIRE(clf_barrier_init(&object->barrier, 2) == 0),
         REQUIRE(clf_barrier_wait(&object->barrier, CLF_FOREVER) >= 0))
OBSTRUCT(future, (void)0, REQUIRE(clf_future_set(&object->future, object) == 0))
OBSTRUCT(full, open_channel(object, 1, 1), take(object))
OBSTRUCT(empty, open_channel(object, 1, 0), give(object))
OBSTRUCT(no_receiver, open_channel(object, 0, 0), take(object))
OBSTRUCT(no_sender, open_channel(object, 0, 0), give(object))

static void obstruct_once(struct object *object, int (*meanwhile)(void *arg), void *arg)
{
    REQUIRE(clf_once_call(&object->once, meanwhile, arg, CLF_NO_WAIT) == 0);
}

static int never_called(void *arg)
{
    (void)arg;
    require_failed("a second call", __FILE__, __LINE__);
}

WAIT(mutex, clf_mutex_lock(&object->mutex, deadline), clf_mutex_unlock(&object->mutex))
WAIT(to_read, clf_rwlock_read(&object->rwlock, deadline), clf_rwlock_unlock(&object->rwlock))
WAIT(to_write, clf_rwlock_write(&object->rwlock, deadline), clf_rwlock_unlock(&object->rwlock))
WAIT(semaphore, clf_semaphore_acquire(&object->semaphore, deadline), (void)0)
WAIT(waitgroup, clf_waitgroup_wait(&object->waitgroup, deadline), (void)0)
WAIT(barrier, clf_barrier_wait(&object->barrier, deadline), (void)0)
WAIT(once, clf_once_call(&object->once, never_called, NULL, deadline), (void)0)
WAIT(send, clf_channel_send(object->channel, &(int){ITEM}, deadline), (void)0)

static int wait_cond(struct object *object, clf_deadline deadline)
{
    clf_shield_begin();
    REQUIRE(clf_mutex_lock(&object->mutex, CLF_FOREVER) == 0);
    clf_shield_end();
    int result = object->is_signalled ? 0 : clf_cond_wait(&object->cond, &object->mutex, deadline);
    REQUIRE(result != 0 || object->is_signalled);
    clf_mutex_unlock(&object->mutex);
    return result;
}

static int wait_future(struct object *object, clf_deadline deadline)
{
    void *value = NULL;
    int result = clf_future_get(&object->future, &value, deadline);
    REQUIRE(value == (result ? NULL : object));
    return result;
}

static int wait_receive(struct object *object, clf_deadline deadline)
{
    int item = 0, result = clf_channel_receive(object->channel, &item, deadline);
    REQUIRE(item == (result ? 0 : ITEM));
    return result;
}

static int wait_select(struct object *object, clf_deadline deadline)
{
    int item = 0;
    clf_case cases[] = {{.channel = object->channel, .item = &item}, {.channel = NULL}};
    int result = clf_select(cases, 2, deadline);
    REQUIRE(item == (result ? 0 : ITEM));
    return result;
}

const struct subject subjects[] = {
    {"mutex", obstruct_mutex, wait_mutex, false},
    {"read-write lock", obstruct_by_writing, wait_to_read, false},
    {"read-write lock", obstruct_by_writing, wait_to_write, false},
    {"read-write lock", obstruct_by_reading, wait_to_write, false},
    {"condition", obstruct_cond, wait_cond, true},
    {"semaphore", obstruct_semaphore, wait_semaphore, false},
    {"wait group", obstruct_waitgroup, wait_waitgroup, false},
    {"barrier", obstruct_barrier, wait_barrier, true},
    {"once", obstruct_once, wait_once, false},
    {"future", obstruct_future, wait_future, false},
    {"channel send", obstruct_full, wait_send, false},
    {"channel send", obstruct_no_receiver, wait_send, true},
    {"channel receive", obstruct_empty, wait_receive, false},
    {"channel receive", obstruct_no_sender, wait_receive, true},
    {"select", obstruct_empty, wait_select, false},
    {"select", obstruct_no_sender, wait_select, true},
    {NULL, NULL, NULL, false},
};
