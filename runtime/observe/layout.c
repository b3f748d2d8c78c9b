/* The values of the layout table, and the ELF note that leads to it. */
#include "observe/layout.h"

#include "io/descriptor.h"
#include "observe/control/control.h"
#include "observe/trace/rings.h"
#include "sched/wait.h"
#include "sync/locks.h"

#define QUOTE(text) #text
#define TEXT_OF(macro) QUOTE(macro)

static const char *label_of(const clf_fiber *fiber)
{
    const struct clf_label *label = fiber ? fiber->label : NULL;
    return label ? label->text : NULL;
}

static const char *clf__running_label(void)
{
    return label_of(clf__fiber_self());
}

static const char *clf__label_at_sp(uintptr_t sp)
{
    return label_of(clf__fiber_at_sp(sp));
}

#define VALUES(X)                                                 \
    X(running_label, clf__running_label)                          \
    X(forks, &clf__forks)                                         \
    X(root_addresses, &clf__root_addresses)                       \
    X(reason_texts, clf__wait_reason_texts)                       \
    X(reason_count, CLF_WAIT_REASON_COUNT)                        \
    X(reason_join, CLF_WAIT_JOIN)                                 \
    X(reason_mutex, CLF_WAIT_MUTEX)                               \
    X(reason_rwlock, CLF_WAIT_RWLOCK)                             \
    X(blocks, &clf__record_blocks)                                \
    X(block_link, offsetof(struct clf_record_block, among_all))   \
    X(block_touched, offsetof(struct clf_record_block, touched))  \
    X(block_records, offsetof(struct clf_record_block, records))  \
    X(fiber_size, sizeof(clf_fiber))                              \
    X(fiber_id, offsetof(clf_fiber, id))                          \
    X(fiber_ended, offsetof(clf_fiber, ended))                    \
    X(fiber_forks, offsetof(clf_fiber, forks))                    \
    X(fiber_state, offsetof(clf_fiber, task.state))               \
    X(fiber_reason, offsetof(clf_fiber, task.reason))             \
    X(fiber_awaited, offsetof(clf_fiber, task.awaited))           \
    X(fiber_worker, offsetof(clf_fiber, task.worker))             \
    X(fiber_parked_at, offsetof(clf_fiber, parked_at))            \
    X(fiber_coro, offsetof(clf_fiber, coro))                      \
    X(fiber_fn, offsetof(clf_fiber, fn))                          \
    X(fiber_label, offsetof(clf_fiber, label))                    \
    X(fiber_spawner, offsetof(clf_fiber, spawner))                \
    X(fiber_spawned_at, offsetof(clf_fiber, spawned_at))          \
    X(label_text, offsetof(struct clf_label, text))               \
    X(coro_pc, offsetof(clf_coro, block.pc))                      \
    X(coro_own, offsetof(clf_coro, block.own))                    \
    X(coro_resumer, offsetof(clf_coro, block.resumer))            \
    X(coro_name, offsetof(clf_coro, name))                        \
    X(root_frame_size, sizeof(struct clf_root_frame))             \
    X(runtimes, &clf__runtimes)                                   \
    X(runtime_link, offsetof(clf_runtime, among_running))         \
    X(runtime_worker_count, offsetof(clf_runtime, worker_count))  \
    X(runtime_workers, offsetof(clf_runtime, workers))            \
    X(worker_size, sizeof(struct clf_worker))                     \
    X(worker_tid, offsetof(struct clf_worker, tid))               \
    X(worker_running, offsetof(struct clf_worker, running))       \
    X(worker_switches, offsetof(struct clf_worker, switches))     \
    X(worker_polled_at, offsetof(struct clf_worker, polled_at))   \
    X(block_capacity, CLF_RECORDS_PER_BLOCK)                      \
    X(state_armed, CLF_ARMED)                                     \
    X(fiber_kind, offsetof(clf_fiber, task.kind))                 \
    X(fiber_ticket, offsetof(clf_fiber, ticket))                  \
    X(fiber_deadline, offsetof(clf_fiber, timer.due))             \
    X(coro_stack, offsetof(clf_coro, stack))                      \
    X(mutex_holder, offsetof(struct mutex, word))                 \
    X(rwlock_writer, offsetof(struct rwlock, writer))             \
    X(rwlock_readers, offsetof(struct rwlock, readers))           \
    X(first_descriptor_reason, CLF_WAIT_POLL)                     \
    X(descriptor_number, offsetof(struct clf_descriptor, number)) \
    X(fiber_due, offsetof(clf_fiber, timer.due))                  \
    X(rwlock_marks, offsetof(struct rwlock, marks))               \
    X(fiber_rechecks, offsetof(clf_fiber, rechecks))              \
    X(worker_leaving, offsetof(struct clf_worker, leaving))       \
    X(flight, &clf__flight)                                       \
    X(label_at_sp, clf__label_at_sp)                              \
    X(fiber_priority, offsetof(clf_fiber, task.priority))         \
    X(control, &clf__control_block)                               \
    X(worker_is_busy, offsetof(struct clf_worker, is_busy))       \
    X(worker_number, offsetof(struct clf_worker, queue.number))   \
    X(fiber_queued_on, offsetof(clf_fiber, queued_on))            \
    X(kind_migratable, CLF_MIGRATABLE)                            \
    X(runtime_serial, offsetof(clf_runtime, serial))

/* A name that appears twice, or that the format lacks, does not compile. So the count shows that
 * every entry has a value. */
enum {
#define X(name, value) HAS_VALUE_##name,
    VALUES(X)
#undef X
    VALUE_COUNT
};
_Static_assert((int)VALUE_COUNT == (int)CLF_LAYOUT_COUNT, "every entry has a value");

#define ENTRY(name, value) [CLF_LAYOUT_##name] = {#name, (uint64_t)(value)},

/* `used`, because LTO does not see the note's reference to it. */
__attribute__((used))
const struct clf_layout clf__layout = {CLF_LAYOUT_VERSION, CLF_LAYOUT_COUNT, {VALUES(ENTRY)}};

// clang-format off
__asm__(".pushsection .note.clearfiber, \"a\", %note\n"
        ".balign 4\n"
        ".long 2f - 1f, 8, " TEXT_OF(CLF_LAYOUT_NOTE_TYPE) "\n"
        "1: .asciz \"" CLF_LAYOUT_NOTE_OWNER "\"\n"
        "2: .balign 4\n"
        ".8byte clf__layout - .\n"
        ".popsection");
// clang-format on
