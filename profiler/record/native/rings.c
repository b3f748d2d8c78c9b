#include "record/native/rings.h"

#include "base/memory.h"
#include "record/native/plan.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define ALL_RINGS_MAX ((size_t)256 << 20)
#define USUAL_RING ((size_t)512 << 10) /* what kernel.perf_event_mlock_kb gives every user */
#define CPUS_MAX 8192

static int add_ring(struct clf_rings *rings, int cpu, size_t size)
{
    size_t page = (size_t)getpagesize();
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = PERF_ATTR_SIZE_VER5,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .disabled = 1,
                                   .exclude_kernel = 1,
                                   .use_clockid = 1,
                                   .clockid = CLOCK_MONOTONIC,
                                   .watermark = 1,
                                   .wakeup_watermark = (uint32_t)(size / 4)};
    int fd = clf_open_event(&attr, 0, cpu);
    if (fd < 0)
        return errno;
    uint8_t *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        int failure = errno;
        close(fd);
        return failure;
    }
    rings->all = clf_grow(rings->all, rings->count, sizeof *rings->all);
    rings->all[rings->count++] = (struct clf_ring){cpu, fd, (void *)memory, memory + page, size, 0};
    return 0;
}

bool clf_rings_init(struct clf_rings *rings, struct clf_error *error)
{
    char online[4096];
    size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN), size = CLF_LARGEST_RING;
    if (!clf_read_line(online, sizeof online, "/sys/devices/system/cpu/online"))
        snprintf(online, sizeof online, "0-%zu", cpus - 1);
    while (size > USUAL_RING && size * cpus > ALL_RINGS_MAX)
        size /= 2;
    *rings = (struct clf_rings){0};
    for (; size >= (size_t)getpagesize(); size /= 2) {
        int failure = 0;
        for (int cpu = 0; !failure && cpu < CPUS_MAX; cpu++)
            if (clf_cpu_list_has(online, cpu))
                failure = add_ring(rings, cpu, size);
        if (!failure)
            return true;
        clf_rings_deinit(rings);
        if (failure != EPERM && failure != ENOMEM)
            return clf_fail(error, "system_error", "cannot make a ring buffer for each CPU: %s",
                            strerror(failure));
    }
    return clf_fail(error, "no_permission",
                    "no memory may be locked for the ring buffers; raise `ulimit -l` or the sysctl "
                    "kernel.perf_event_mlock_kb, or end this user's other recordings");
}

void clf_rings_deinit(struct clf_rings *rings)
{
    for (size_t i = 0; i < rings->count; i++) {
        munmap(rings->all[i].control, (size_t)getpagesize() + rings->all[i].size);
        close(rings->all[i].fd);
    }
    free(rings->all);
    *rings = (struct clf_rings){0};
}

void clf_rings_discard(const struct clf_rings *rings)
{
    for (size_t i = 0; i < rings->count; i++) {
        struct perf_event_mmap_page *control = rings->all[i].control;
        __atomic_store_n(&control->data_tail,
                         __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE), __ATOMIC_RELEASE);
    }
}

void clf_ring_read(const struct clf_ring *ring, uint64_t position, void *to, size_t size)
{
    size_t at = position & (ring->size - 1),
           first = size < ring->size - at ? size : ring->size - at;
    memcpy(to, ring->data + at, first);
    memcpy((char *)to + first, ring->data, size - first);
}
