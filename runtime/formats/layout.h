/* The format by which a tool outside the library finds a process's fibers. `clearfiber dump`, the
 * gdb extension and the preloaded sampler all use it.
 *
 * The object that contains the scheduler has an ELF note, with the owner and type below, which
 * survives static linking and stripping. The note's description is a signed 64-bit offset from its
 * own address to a `struct clf_layout`. That table gives each address and offset by name, so no
 * debug info is needed.
 *
 * Entries may be added at the end. Any other change, even of meaning alone, needs a new version. */
#ifndef CLF_FORMATS_LAYOUT_H
#define CLF_FORMATS_LAYOUT_H

#include <stdint.h>

#define CLF_LAYOUT_NOTE_OWNER "clearfiber"
#define CLF_LAYOUT_NOTE_TYPE 0x636c66
#define CLF_LAYOUT_VERSION 1
#define CLF_LAYOUT_NAME_SIZE 24

/* The entries, in order.
 *
 * Unless its comment says otherwise, an entry named OBJECT_FIELD is the offset of a field in that
 * kind of object, and the comment describes the field. A field has 8 bytes, or the number in
 * brackets. Times are in nanoseconds. A list is a pointer to its first link, and a link starts with
 * the address of the next. A task is the part of a fiber's record that a waiting plain thread has
 * too.
 *
 * `running_label` is the address of a function, const char *(void), which returns the label of the
 * fiber that the calling thread runs, or NULL. It is signal-safe, and the text is never freed.
 *
 * While one fiber switches straight to another, the running fiber is already the second. The thread
 * is in fact still in `worker_leaving` if that one's `coro_pc` is negative, or if its saved sp is
 * the thread's. `label_at_sp` is a function, const char *(uintptr_t sp), which allows for that in a
 * signal handler, given the interrupted sp. Release 1.0 has no such switch, and lacks both. */
#define CLF_LAYOUT_ENTRIES(X)                                                                     \
    X(running_label) /* see below */                                                              \
    X(forks) /* address of the fork count (4); a fiber with another count is the parent's */      \
    X(root_addresses)   /* address of three code addresses: plain root, labelled root, start */   \
    X(reason_texts)     /* address of an array of strings, indexed by reason */                   \
    X(reason_count)     /* length of that array */                                                \
    X(reason_join)      /* the reason of a fiber that joins another */                            \
    X(reason_mutex)     /* the reason of one that waits for a mutex */                            \
    X(reason_rwlock)    /* the reason of one that waits for a read-write lock */                  \
    X(blocks)           /* address of the list of blocks of fiber records */                      \
    X(block_link)       /* its link in that list */                                               \
    X(block_touched)    /* how many of its records have ever been used (4) */                     \
    X(block_records)    /* its array of records */                                                \
    X(fiber_size)       /* size of a record, whose address is also that of its task */            \
    X(fiber_id)         /* 0 while the record is free */                                          \
    X(fiber_ended)      /* whether it has ended (1) */                                            \
    X(fiber_forks)      /* the fork count when it was spawned (4) */                              \
    X(fiber_state)      /* flags (4); see state_armed */                                          \
    X(fiber_reason)     /* why it waits, or 0 (1) */                                              \
    X(fiber_awaited)    /* the object that it waits for; valid while it has a reason */           \
    X(fiber_worker)     /* the worker that last ran it; valid once it has a coroutine */          \
    X(fiber_parked_at)  /* when it last parked, by CLOCK_MONOTONIC_COARSE */                      \
    X(fiber_coro)       /* its coroutine, or NULL until it starts */                              \
    X(fiber_fn)         /* the function that it was spawned to run */                             \
    X(fiber_label)      /* its label, or NULL */                                                  \
    X(fiber_spawner)    /* id of the fiber that spawned it, or 0 for a plain thread */            \
    X(fiber_spawned_at) /* return address of the call that spawned it */                          \
    X(label_text)       /* a label's characters, ending in a zero */                              \
    X(coro_pc)          /* pc of the side that is switched out; inverted while it runs */         \
    X(coro_own)         /* its saved sp, fp and base registers */                                 \
    X(coro_resumer)     /* the same three of its resumer */                                       \
    X(coro_name)        /* pointer to its name */                                                 \
    X(root_frame_size)  /* size of a stack's root frame; the coroutine lies just above that */    \
    X(runtimes)         /* address of the list of runtimes */                                     \
    X(runtime_link)     /* its link in that list */                                               \
    X(runtime_worker_count)    /* how many workers it has (4) */                                  \
    X(runtime_workers)         /* its array of workers */                                         \
    X(worker_size)             /* size of a worker */                                             \
    X(worker_tid)              /* its thread's id, or 0 until that runs (4) */                    \
    X(worker_running)          /* pointer to the variable that points to its running fiber */     \
    X(worker_switches)         /* how many turns it has run */                                    \
    X(worker_polled_at)        /* when it last polled, by CLOCK_MONOTONIC */                      \
    X(block_capacity)          /* how many records a block holds */                               \
    X(state_armed)             /* the flag of fiber_state that is set while the wait is open */   \
    X(fiber_kind)              /* 0 if the task is a plain thread's (1) */                        \
    X(fiber_ticket)            /* a number that changes whenever it is queued */                  \
    X(fiber_deadline)          /* not 0 while its wait has a timer */                             \
    X(coro_stack)              /* the lowest address of its stack */                              \
    X(mutex_holder)            /* the task that holds it, once the lowest bit is cleared */       \
    X(rwlock_writer)           /* the task that holds it for writing */                           \
    X(rwlock_readers)          /* how many hold it for reading */                                 \
    X(first_descriptor_reason) /* from this reason on, the awaited object is a descriptor */      \
    X(descriptor_number)       /* its file descriptor (4) */                                      \
    X(fiber_due)               /* its deadline, by CLOCK_MONOTONIC; valid with fiber_deadline */  \
    X(rwlock_marks)            /* the sum of its readers' marks; see reader_mark.h */             \
    X(fiber_rechecks)          /* whether its timer is only the library's, and no deadline (1) */ \
    X(worker_leaving) /* the fiber that last switched straight to another, or NULL; see above */  \
    X(label_at_sp)    /* see above */                                                             \
    X(fiber_priority) /* 0 if normal, 1 if high, 2 if low (1). Release 1.0 lacks it. */           \
    X(flight)  /* address of the flight recorder's state; see flight/state.h. 1.0 lacks it. */    \
    X(control) /* address of the block of control.h. Release 1.0 lacks it. */                     \
    X(worker_is_busy)  /* whether it is running fibers, and not idle (1) */                       \
    X(worker_number)   /* a number that no other worker of the process has (2) */                 \
    X(fiber_queued_on) /* that of its worker, while it is new, or runnable and migratable (2) */  \
    X(kind_migratable) /* the fiber_kind of a migratable fiber */                                 \
    X(runtime_serial)  /* how many runtimes had started before it (4) */

enum clf_layout_index {
#define X(name) CLF_LAYOUT_##name,
    CLF_LAYOUT_ENTRIES(X)
#undef X
    CLF_LAYOUT_COUNT,
    CLF_LAYOUT_COUNT_MIN = CLF_LAYOUT_worker_leaving /* that of release 1.0 */
};

struct clf_layout {
    uint64_t version, count;
    struct clf_layout_entry {
        char name[CLF_LAYOUT_NAME_SIZE];
        uint64_t value;
    } entries[CLF_LAYOUT_COUNT];
};

#endif
