/* How an outsider finds the fibers of a process: a dump, gdb, or the preloaded sampler.
 *
 * The object that holds the scheduler has an ELF note, with the owner and type below, which
 * survives static linking and stripping. Its description is a signed 64-bit distance from itself
 * to a `struct clf_layout`. That names each address and offset, so no debug info is needed.
 * Entries may be added at the end. Any other change, of meaning too, needs a new version. */
#ifndef CLF_FORMATS_LAYOUT_H
#define CLF_FORMATS_LAYOUT_H

#include <stdint.h>

#define CLF_LAYOUT_NOTE_OWNER "clearfiber"
#define CLF_LAYOUT_NOTE_TYPE 0x636c66
#define CLF_LAYOUT_VERSION 1

/* X(name, value). A list is a pointer to its first link, and a link starts with the next's address.
 * An offset's comment gives the size of the field where that is not 8. */
#define CLF_LAYOUT_ENTRIES(X)                                                                      \
    /* const char *(void): the label of this thread's fiber, kept for good; or NULL. Signal-safe   \
     */                                                                                            \
    X(running_label, clf__running_label)                                                           \
    X(forks, &clf__forks) /* 4; a fiber or runtime with another count was left behind by fork */   \
    X(root_addresses, &clf__root_addresses) /* root.h */                                           \
    X(reason_texts, clf__wait_reason_texts) /* pointers, by reason */                              \
    X(reason_count, CLF_WAIT_REASON_COUNT)                                                         \
    X(reason_join, CLF_WAIT_JOIN)                                                                  \
    X(reason_mutex, CLF_WAIT_MUTEX)                                                                \
    X(reason_rwlock, CLF_WAIT_RWLOCK)                                                              \
    X(blocks, &clf__record_blocks) /* a list */                                                    \
    X(block_link, offsetof(struct clf_record_block, among_all))                                    \
    X(block_touched, offsetof(struct clf_record_block, touched)) /* 4; records to look at */       \
    X(block_records, offsetof(struct clf_record_block, records))                                   \
    X(fiber_size, sizeof(clf_fiber))                    /* a fiber's address is its task's too */  \
    X(fiber_id, offsetof(clf_fiber, id))                /* 0 while the record is free */           \
    X(fiber_ended, offsetof(clf_fiber, ended))          /* 1 */                                    \
    X(fiber_forks, offsetof(clf_fiber, forks))          /* 4 */                                    \
    X(fiber_state, offsetof(clf_fiber, task.state))     /* 4; see task.h */                        \
    X(fiber_reason, offsetof(clf_fiber, task.reason))   /* 1; 0 unless it waits */                 \
    X(fiber_awaited, offsetof(clf_fiber, task.awaited)) /* with a reason */                        \
    X(fiber_worker, offsetof(clf_fiber, task.worker))   /* once it has a coroutine */              \
    X(fiber_parked_at, offsetof(clf_fiber, parked_at))  /* CLOCK_MONOTONIC_COARSE, ns */           \
    X(fiber_coro, offsetof(clf_fiber, coro))            /* NULL until it starts */                 \
    X(fiber_fn, offsetof(clf_fiber, fn))                                                           \
    X(fiber_label, offsetof(clf_fiber, label))           /* or NULL */                             \
    X(fiber_spawner, offsetof(clf_fiber, spawner))       /* an id; 0 for a plain thread */         \
    X(fiber_spawned_at, offsetof(clf_fiber, spawned_at)) /* a return address */                    \
    X(label_text, offsetof(struct clf_label, text))                                                \
    X(coro_pc, offsetof(clf_coro, block.pc))           /* block.h */                               \
    X(coro_own, offsetof(clf_coro, block.own))         /* sp, fp, base */                          \
    X(coro_resumer, offsetof(clf_coro, block.resumer)) /* likewise */                              \
    X(coro_name, offsetof(clf_coro, name))                                                         \
    X(root_frame_size, sizeof(struct clf_root_frame)) /* its stack's coroutine lies just above */  \
    X(runtimes, &clf__runtimes)                       /* a list */                                 \
    X(runtime_link, offsetof(clf_runtime, among_running))                                          \
    X(runtime_worker_count, offsetof(clf_runtime, worker_count)) /* 4 */                           \
    X(runtime_workers, offsetof(clf_runtime, workers))                                             \
    X(worker_size, sizeof(struct clf_worker))                                                      \
    X(worker_tid, offsetof(struct clf_worker, tid))         /* 4; 0 until it runs */               \
    X(worker_running, offsetof(struct clf_worker, running)) /* points to its fiber's address */    \
    X(worker_switches, offsetof(struct clf_worker, switches))                                      \
    X(worker_polled_at, offsetof(struct clf_worker, polled_at)) /* CLOCK_MONOTONIC, ns */          \
    X(block_capacity, CLF_RECORDS_PER_BLOCK)                                                       \
    X(state_armed, CLF_ARMED) /* the bit of a state that is set while it waits */                  \
    X(fiber_kind, offsetof(clf_fiber, task.kind))       /* 1; 0 in a plain thread's task */        \
    X(fiber_ticket, offsetof(clf_fiber, ticket))        /* changes as it is queued */              \
    X(fiber_deadline, offsetof(clf_fiber, timer.tick))  /* 0 unless its wait has one */            \
    X(coro_stack, offsetof(clf_coro, stack))            /* its lowest address */                   \
    X(mutex_holder, offsetof(struct mutex, word))       /* a task, but for the lowest bit */       \
    X(rwlock_writer, offsetof(struct rwlock, writer))   /* a task */                               \
    X(rwlock_readers, offsetof(struct rwlock, readers)) /* a count */                              \
    X(first_descriptor_reason, CLF_WAIT_READ)                                                      \
    X(descriptor_number, offsetof(struct clf_descriptor, number)) /* 4 */                          \
    X(fiber_due, offsetof(clf_fiber, deadline))     /* CLOCK_MONOTONIC, ns; with fiber_deadline */ \
    X(rwlock_marks, offsetof(struct rwlock, marks)) /* the sum of its readers' clf__reader_mark */ \
    X(fiber_rechecks, offsetof(clf_fiber, task.rechecks)) /* 1; its timer is no deadline */

enum clf_layout_index {
#define X(name, value) CLF_LAYOUT_##name,
    CLF_LAYOUT_ENTRIES(X)
#undef X
    CLF_LAYOUT_COUNT
};

struct clf_layout {
    uint64_t version, count;
    struct clf_layout_entry {
        char name[24];
        uint64_t value;
    } entries[CLF_LAYOUT_COUNT];
};

extern __attribute__((visibility("hidden"))) const struct clf_layout clf__layout;

#endif
