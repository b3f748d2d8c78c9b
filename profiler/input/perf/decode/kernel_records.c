#include "input/perf/decode/kernel_records.h"

#include "input/perf/decode/features.h"

enum {
    KSYMBOL_UNREGISTER = 1
};

static int32_t next_id(struct clf_perf_raw_record *raw)
{
    return (int32_t)clf_cursor_u32(&raw->body);
}

void clf_perf_parse_comm(struct clf_perf_raw_record *raw, struct clf_perf_comm *comm)
{
    comm->pid = next_id(raw);
    comm->tid = next_id(raw);
    comm->name = clf_cursor_string(&raw->body);
    comm->is_exec = raw->misc & CLF_MISC_COMM_EXEC;
}

void clf_perf_parse_fork(struct clf_perf_raw_record *raw, struct clf_perf_fork *fork)
{
    fork->pid = next_id(raw);
    fork->parent_pid = next_id(raw);
    fork->tid = next_id(raw);
    fork->parent_tid = next_id(raw);
    /* perf synthesizes a fork for each task that was already running. Old versions do not flag
     * it, but they give it no time. */
    uint64_t time = clf_cursor_u64(&raw->body);
    fork->was_running = time == 0 || (raw->misc & CLF_MISC_FORK_SYNTHESIZED);
}

void clf_perf_parse_exit(struct clf_perf_raw_record *raw, struct clf_perf_exit *exit)
{
    exit->pid = next_id(raw);
    next_id(raw); /* the parent's pid */
    exit->tid = next_id(raw);
}

void clf_perf_parse_mmap(struct clf_perf_raw_record *raw, struct clf_perf_mmap *mmap)
{
    mmap->mode = raw->misc & CLF_MISC_MODE;
    mmap->is_executable = !(raw->misc & CLF_MISC_MMAP_DATA);
    mmap->pid = next_id(raw);
    mmap->tid = next_id(raw);
    mmap->start = clf_cursor_u64(&raw->body);
    if (__builtin_add_overflow(mmap->start, clf_cursor_u64(&raw->body), &mmap->end))
        mmap->end = UINT64_MAX;
    mmap->offset = clf_cursor_u64(&raw->body);
    mmap->build_id[0] = '\0';
    mmap->inode = 0;
    if (raw->type == CLF_RECORD_MMAP2) {
        /* These bytes hold either a build-id, or the file's device and inode. */
        size_t size = clf_cursor_u32(&raw->body) & 0xff;
        struct clf_cursor id = clf_cursor_part(&raw->body, CLF_PERF_BUILD_ID_MAX);
        if (raw->misc & CLF_MISC_MMAP_BUILD_ID)
            clf_perf_build_id_to_hex(clf_cursor_part(&id, size), mmap->build_id);
        else if (clf_cursor_bytes(&id, sizeof(uint32_t))) /* the device's minor number */
            mmap->inode = clf_cursor_u64(&id);
        clf_cursor_u64(&raw->body); /* protection and flags; `misc` tells what is executable */
    }
    mmap->path = clf_cursor_string(&raw->body);
}

void clf_perf_parse_ksymbol(struct clf_perf_raw_record *raw, struct clf_perf_ksymbol *ksymbol)
{
    ksymbol->start = clf_cursor_u64(&raw->body);
    ksymbol->end = ksymbol->start + clf_cursor_u32(&raw->body);
    clf_cursor_u16(&raw->body); /* type */
    uint16_t flags = clf_cursor_u16(&raw->body);
    const char *name = clf_cursor_string(&raw->body);
    ksymbol->name = flags & KSYMBOL_UNREGISTER ? NULL : name;
}

void clf_perf_parse_lost(struct clf_perf_raw_record *raw, uint64_t time, struct clf_perf_lost *lost)
{
    if (raw->type == CLF_RECORD_LOST) {
        clf_cursor_u64(&raw->body); /* id */
        *lost = (struct clf_perf_lost){CLF_PERF_LOST_IN_RING, clf_cursor_u64(&raw->body)};
        return;
    }
    /* The kernel's records have times; the summary that perf writes at the end has none. */
    lost->kind = time ? CLF_PERF_LOST_IN_HARDWARE : CLF_PERF_LOST_IN_SUMMARY;
    /* What the user's own filter dropped is no loss. */
    lost->samples = raw->misc & CLF_MISC_LOST_BY_FILTER ? 0 : clf_cursor_u64(&raw->body);
}

void clf_perf_parse_deferred_chain(struct clf_perf_raw_record *raw, bool has_thread,
                                   struct clf_perf_deferred_chain *deferred)
{
    deferred->cookie = clf_cursor_u64(&raw->body);
    uint64_t count = clf_cursor_u64(&raw->body);
    deferred->chain = clf_cursor_part(
        &raw->body, count < CLF_PERF_CHAIN_MAX ? count * sizeof(uint64_t) : UINT64_MAX);
    /* The fields that end every record begin with the thread. Their absence is not corruption. */
    struct clf_cursor ending = raw->body;
    uint64_t task = has_thread ? clf_cursor_u64(&ending) : UINT64_MAX;
    deferred->pid = (int32_t)task;
    deferred->tid = (int32_t)(task >> 32);
}
