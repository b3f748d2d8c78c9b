/* Random reads with O_DIRECT, from a nameless file in the build directory. */
#include "workloads.h"

#include <clearfiber.h>
#include <fcntl.h>
#include <liburing.h>
#include <unistd.h>

enum {
    BLOCK = 4096,
    BLOCKS = 16384,
    DEPTH_MAX = 64,
};

static _Alignas(BLOCK) uint32_t buffers[DEPTH_MAX][BLOCK / sizeof(uint32_t)];
static uint32_t seed;
static long left;

/* Each block starts with its number. */
static int data_file(void)
{
    static int fd = -1;
    if (fd >= 0)
        return fd;
    fd = open(DATA_DIRECTORY, O_TMPFILE | O_RDWR | O_DIRECT | O_CLOEXEC, 0600);
    bench_require(fd >= 0, "the build directory's file system takes O_DIRECT");
    for (uint32_t block = 0; block < BLOCKS;) {
        for (size_t i = 0; i < DEPTH_MAX; i++)
            buffers[i][0] = block++;
        bench_require(write(fd, buffers, sizeof buffers) == sizeof buffers, "writing the file");
    }
    bench_require(fsync(fd) == 0, "writing the file");
    return fd;
}

static uint32_t next_block(void)
{
    left--;
    seed = seed * 1664525 + 1013904223;
    return (seed >> 8) % BLOCKS;
}

static void *read_blocks(void *buffer)
{
    while (left > 0) {
        uint32_t block = next_block();
        ssize_t got = clf_pread(data_file(), buffer, BLOCK, (int64_t)block * BLOCK, CLF_FOREVER);
        bench_require(got == BLOCK && *(uint32_t *)buffer == block, "each read is right");
    }
    return NULL;
}

static void *time_readers(void *cost)
{
    clf_group readers = {0};
    clf_io_backend(CLF_IO_FILES, NULL); /* sets the ring up, as the peer does before it starts */
    double start = bench_now_ns();
    for (long i = 0; i < bench_parameter(); i++)
        bench_require(
            clf_spawn(NULL, read_blocks, buffers[i], &(clf_spawn_options){.group = &readers}) == 0,
            "spawning");
    clf_group_wait(&readers, CLF_FOREVER);
    *(double *)cost = bench_now_ns() - start;
    return NULL;
}

static double run_ours(long operations, uint32_t io)
{
    double cost = 0;
    data_file();
    left = operations;
    bench_require(clf_run(time_readers, &cost, NULL, &(clf_options){.workers = 1, .io = io}) == 0,
                  "running");
    return cost;
}

double ours_direct(long operations)
{
    return run_ours(operations, 0);
}

double ours_direct_on_pool(long operations)
{
    return run_ours(operations, CLF_IO_EPOLL);
}

static void queue_read(struct io_uring *ring, uint32_t slot)
{
    uint32_t block = next_block();
    struct io_uring_sqe *entry = io_uring_get_sqe(ring);
    io_uring_prep_read(entry, data_file(), buffers[slot], BLOCK, (uint64_t)block * BLOCK);
    io_uring_sqe_set_data64(entry, (uint64_t)block << 32 | slot);
}

double liburing_direct(long operations)
{
    struct io_uring ring;
    struct io_uring_cqe *completion;
    data_file();
    bench_require(io_uring_queue_init(DEPTH_MAX, &ring,
                                      IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN) ==
                          0 ||
                      io_uring_queue_init(DEPTH_MAX, &ring, 0) == 0,
                  "io_uring is allowed");
    double start = bench_now_ns();
    left = operations;
    for (uint32_t slot = 0; slot < bench_parameter(); slot++)
        queue_read(&ring, slot);
    for (long done = 0; done < operations;) {
        io_uring_submit_and_wait(&ring, 1);
        for (; io_uring_peek_cqe(&ring, &completion) == 0; done++) {
            uint32_t slot = (uint32_t)completion->user_data;
            bench_require(completion->res == BLOCK &&
                              buffers[slot][0] == completion->user_data >> 32,
                          "each read is right");
            io_uring_cqe_seen(&ring, completion);
            if (left > 0)
                queue_read(&ring, slot);
        }
    }
    double cost = bench_now_ns() - start;
    io_uring_queue_exit(&ring);
    return cost;
}
