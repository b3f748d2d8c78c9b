#include "observe/trace/rings.h"

#include <sys/mman.h>
#include <unistd.h>

struct clf_flight_state clf__flight = {.version = CLF_FLIGHT_VERSION};

/* Guards the list, the headers other than their heads, and these two. */
static struct clf_lock rings_lock;
static size_t session_capacity;
static uint64_t last_serial;

static struct clf_lock shared_lock; /* taken before rings_lock */
static struct clf_trace_ring *shared_ring;

static struct clf_trace_ring *ring_at(uint64_t address)
{
    return (struct clf_trace_ring *)address;
}

static size_t bytes_for(size_t capacity)
{
    return capacity * sizeof(struct clf_flight_record);
}

static bool has_mapping(const struct clf_trace_ring *ring)
{
    return ring->header.records != (uintptr_t)ring->spare;
}

static void use_spare(struct clf_trace_ring *ring)
{
    ring->header.records = (uintptr_t)ring->spare;
    ring->header.capacity = sizeof ring->spare / sizeof *ring->spare;
}

static void *map(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    /* A huge page would take memory for an idle worker, and hold a busy one while it is zeroed. */
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

static struct clf_trace_ring *take_ring(void)
{
    struct clf_trace_ring *ring = ring_at(clf__flight.rings);
    while (ring && ring->is_taken)
        ring = ring_at(ring->header.next);
    if (!ring && (ring = map(sizeof *ring))) {
        use_spare(ring);
        ring->header.next = clf__flight.rings;
        clf__flight.rings = (uintptr_t)ring;
    }
    if (ring)
        ring->is_taken = true;
    return ring;
}

static void resize(struct clf_trace_ring *ring)
{
    if (has_mapping(ring))
        munmap((void *)ring->header.records, bytes_for(ring->header.capacity));
    use_spare(ring);
    void *records = map(bytes_for(session_capacity));
    if (!records)
        return;
    /* Otherwise each page would be copied after a fork, as soon as it was written. */
    madvise(records, bytes_for(session_capacity), MADV_WIPEONFORK);
    ring->header.capacity = session_capacity;
    ring->header.records = (uintptr_t)records;
}

/* Empties `ring` for this session, or another if it is NULL. */
static struct clf_trace_ring *renew(struct clf_trace_ring *ring, const struct clf_worker *worker)
{
    int callers_errno = errno;
    clf__lock(&rings_lock);
    if (ring || (ring = take_ring())) {
        struct clf_flight_ring_header *header = &ring->header;
        header->serial = 0;
        atomic_thread_fence(memory_order_release);
        if (header->capacity != session_capacity)
            resize(ring);
        header->head = 0;
        header->session = clf__flight.session;
        header->thread.runtime = worker ? (uintptr_t)worker->runtime : 0;
        header->thread.worker = (uint16_t)(worker ? worker->index : 0);
        header->thread.workers = (uint16_t)(worker ? worker->runtime->worker_count : 0);
        header->thread.tid = worker ? (uint32_t)worker->tid : 0;
        ring->next_in_queue = NULL;
        ring->io_wakes_end = UINT64_MAX;
        ring->turn_began_at = ring->usage_at = ring->slept_at = 0;
        header->serial = ++last_serial;
    }
    clf__unlock(&rings_lock);
    errno = callers_errno;
    return ring;
}

struct clf_trace_ring *clf__ring_renew(struct clf_worker *worker)
{
    return worker->observer_data = renew(worker->observer_data, worker);
}

void clf__ring_give_up(struct clf_worker *worker)
{
    struct clf_trace_ring *ring = worker->observer_data;
    clf__lock(&rings_lock);
    if (ring)
        ring->is_taken = false;
    clf__unlock(&rings_lock);
    worker->observer_data = NULL;
}

struct clf_trace_ring *clf__shared_ring_lock(void)
{
    clf__lock(&shared_lock);
    if (!shared_ring || shared_ring->header.session != CLF_PEEK(clf__flight.session))
        shared_ring = renew(shared_ring, NULL);
    struct clf_trace_ring *ring = shared_ring;
    if (!ring)
        clf__unlock(&shared_lock);
    return ring;
}

void clf__shared_ring_unlock(void)
{
    clf__unlock(&shared_lock);
}

void clf__rings_begin(size_t capacity)
{
    clf__lock(&rings_lock);
    session_capacity = capacity;
    clf__flight.pid = (uint32_t)getpid();
    clf__flight.started_at = clf__now();
    clf__flight.wall_offset = clf__read_clock(CLOCK_REALTIME) - clf__now();
    clf__flight.session++;
    clf__unlock(&rings_lock);
}

void clf__rings_end(void)
{
    clf__lock(&rings_lock);
    for (struct clf_trace_ring *ring = ring_at(clf__flight.rings); ring;
         ring = ring_at(ring->header.next)) {
        ring->header.serial = 0;
        if (has_mapping(ring))
            madvise((void *)ring->header.records, bytes_for(ring->header.capacity), MADV_DONTNEED);
    }
    clf__unlock(&rings_lock);
}

/* Another thread may have been halfway through any ring's cache of places, so the child leaves the
 * parent's rings alone, and makes its own. */
void clf__rings_reset_in_child(void)
{
    rings_lock = shared_lock = (struct clf_lock){0};
    shared_ring = NULL;
    clf__flight.rings = 0;
    clf__rings_begin(session_capacity);
}
