/* Files and paths. */
#include "runtime/io/io.h"
#include "support/wrap.h"

#include <sys/eventfd.h>

ANYWHERE_TEST(transfers_use_the_position_or_an_offset)
{
    for (int flag = 0; flag <= O_NONBLOCK; flag += O_NONBLOCK) {
        int fd = open_scratch();
        char text[16] = "xyz";
        struct iovec pieces[] = {{text, 1}, {NULL, 0}, {text + 1, 2}};
        EQUAL(fcntl(fd, F_SETFL, flag), 0);
        EQUAL(clf_write(fd, "abc", 3, CLF_FOREVER), 3);
        EQUAL(clf_writev(fd, pieces, 3, CLF_FOREVER), 3);
        EQUAL(clf_pwrite(fd, "B", 1, 1, CLF_FOREVER), 1);
        EQUAL(clf_pwritev(fd, pieces, 3, 6, CLF_FOREVER), 3);
        EQUAL(clf_pread(fd, text, sizeof text, 0, CLF_FOREVER), 9);
        EQUAL(strcmp(text, "aBcxyzxyz"), 0);
        REQUIRE(clf_preadv(fd, pieces, 3, 2, CLF_FOREVER) == 3 && memcmp(text, "cxy", 3) == 0);
        EQUAL(lseek(fd, 0, SEEK_CUR), 6);
        REQUIRE(clf_readv(fd, pieces, 3, CLF_FOREVER) == 3 && memcmp(text, "xyz", 3) == 0);
        EQUAL(read_a_byte(RESULT(fd)), 0);
        EQUAL(is_nonblocking(fd), flag != 0);
        EQUAL(clf_pwrite(fd, "x", 1, INT64_C(5) << 30, CLF_FOREVER), 1);
        EQUAL(lseek(fd, 0, SEEK_END), (INT64_C(5) << 30) + 1);
    }
}

ANYWHERE_TEST(a_file_is_made_synced_renamed_and_removed)
{
    struct stat status;
    int fd = clf_open("old", O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0600, CLF_FOREVER);
    EQUAL(clf_open("old", O_WRONLY | O_CREAT | O_EXCL, 0600, CLF_FOREVER), -EEXIST);
    EQUAL(clf_fallocate(fd, 0, 100, 900, CLF_FOREVER), 0);
    EQUAL(clf_fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, 9000, CLF_FOREVER), 0);
    EQUAL(write_a_byte(RESULT(fd)), 1);
    EQUAL(read_a_byte(RESULT(fd)), -EBADF);
    REQUIRE(clf_fsync(fd, CLF_FOREVER) == 0 && clf_fdatasync(fd, CLF_FOREVER) == 0);
    REQUIRE(clf_fstat(fd, &status, CLF_FOREVER) == 0 && status.st_size == 1001);
    REQUIRE(clf_close(fd) == 0 && clf_rename("old", "new", CLF_FOREVER) == 0);
    EQUAL(clf_stat("old", &status, CLF_FOREVER), -ENOENT);
    EQUAL(clf_rename("old", "new", CLF_FOREVER), -ENOENT);
    REQUIRE(clf_stat("new", &status, CLF_FOREVER) == 0 && status.st_mode == (S_IFREG | 0600));
    EQUAL(clf_unlink("new", CLF_FOREVER), 0);
    EQUAL(clf_unlink("new", CLF_FOREVER), -ENOENT);
}

ANYWHERE_TEST(file_errors_are_the_system_calls)
{
    int fd = open_scratch();
    struct ends ends = open_ends(PIPE);
    uint64_t word;
    EQUAL(clf_pread(fd, &word, 1, -1, CLF_FOREVER), -EINVAL);
    EQUAL(clf_preadv(fd, NULL, -1, 0, CLF_FOREVER), -EINVAL);
    EQUAL(clf_fallocate(fd, 0, 0, 0, CLF_FOREVER), -EINVAL);
    EQUAL(read_a_byte(RESULT(open(".", O_RDONLY))), -EISDIR);
    EQUAL(clf_fsync(ends.out, CLF_FOREVER), -EINVAL);
    EQUAL(clf_fdatasync(ends.out, CLF_FOREVER), -EINVAL);
    EQUAL(clf_pread(ends.in, &word, 1, 0, CLF_FOREVER), -ESPIPE);
    EQUAL(clf_pwrite(open_ends(UNIX).out, "x", 1, 0, CLF_FOREVER), -ESPIPE);
    EQUAL(clf_pread(eventfd(1, 0), &word, sizeof word, 0, CLF_FOREVER), -ESPIPE);
}

static void require_nothing_starts(clf_deadline deadline, int error)
{
    int fd = open("kept", O_RDWR | O_CREAT, 0600);
    char byte = 0;
    struct iovec piece = {&byte, 1};
    struct stat status;
    EQUAL(clf_read(fd, &byte, 1, deadline), error);
    EQUAL(clf_write(fd, &byte, 1, deadline), error);
    EQUAL(clf_pread(fd, &byte, 1, 0, deadline), error);
    EQUAL(clf_pwrite(fd, &byte, 1, 0, deadline), error);
    EQUAL(clf_preadv(fd, &piece, 1, 0, deadline), error);
    EQUAL(clf_pwritev(fd, &piece, 1, 0, deadline), error);
    EQUAL(clf_fsync(fd, deadline), error);
    EQUAL(clf_fdatasync(fd, deadline), error);
    EQUAL(clf_fallocate(fd, 0, 0, 1, deadline), error);
    EQUAL(clf_fstat(fd, &status, deadline), error);
    EQUAL(clf_open("absent", O_RDWR | O_CREAT, 0600, deadline), error);
    EQUAL(clf_stat("kept", &status, deadline), error);
    EQUAL(clf_rename("kept", "absent", deadline), error);
    EQUAL(clf_unlink("kept", deadline), error);
    REQUIRE(stat("kept", &status) == 0 && status.st_size == 0 && access("absent", F_OK) != 0);
}

ANYWHERE_TEST(nothing_starts_after_a_deadline_or_a_cancel)
{
    require_nothing_starts(CLF_NO_WAIT, -ETIMEDOUT);
    require_nothing_starts(clf_after(-1), -ETIMEDOUT);
    if (clf_cancel(clf_self()) == 0)
        require_nothing_starts(CLF_FOREVER, -ECANCELED);
}

IO_TEST(a_write_that_races_its_deadline_is_whole_or_absent)
{
    static char big[1 << 20];
    int fd = open_scratch();
    for (int64_t allowed = 100, written = 0; written < 4; allowed += allowed / 2) {
        EQUAL(ftruncate(fd, 0), 0);
        ssize_t result = clf_pwrite(fd, big, sizeof big, 0, clf_after(allowed));
        REQUIRE(result == -ETIMEDOUT || result == sizeof big);
        EQUAL(lseek(fd, 0, SEEK_END), result < 0 ? 0 : result);
        written += result > 0;
    }
}

static clf_deadline limit;
static atomic_bool has_returned;

static void *open_fifo(void *path)
{
    int fd = clf_open(path, O_RDONLY, 0, limit);
    has_returned = true;
    return RESULT(fd);
}

IO_TEST_ON(opening_a_fifo_outlasts_its_deadline, 1)
{
    static char path[] = "fifo";
    EQUAL(mkfifo(path, 0600), 0);
    intptr_t result = -ETIMEDOUT;
    for (int64_t allowed = CLF_MILLISECOND; result == -ETIMEDOUT; allowed *= 2) {
        limit = clf_after(allowed);
        has_returned = false;
        clf_fiber *opener = spawn(open_fifo, path);
        EQUAL(clf_sleep(clf_after(2 * allowed)), 0);
        while (!has_returned && open(path, O_WRONLY | O_NONBLOCK) < 0)
            clf_yield();
        result = result_of(opener);
    }
    REQUIRE(result >= 0);
}

/* A disk that fails, once it is told to go on. The ring does not come this way. */
static atomic_bool disk_fails, disk_is_busy;
static clf_semaphore disk_may_finish;

static int fail_late(void)
{
    disk_is_busy = true;
    EQUAL(clf_semaphore_acquire(&disk_may_finish, CLF_FOREVER), 0);
    errno = EIO;
    return -1;
}

WRAP(int, fsync, int fd)
{
    return disk_fails ? fail_late() : __real_fsync(fd);
}

WRAP(int, fdatasync, int fd)
{
    return disk_fails ? fail_late() : __real_fdatasync(fd);
}

static int (*sync_call)(int fd, clf_deadline deadline);

static void *sync_by_limit(void *fd)
{
    int result = sync_call(FD(fd), limit);
    has_returned = true;
    return RESULT(result);
}

/* Returns -ETIMEDOUT only if it never started. */
static intptr_t sync_too_late(int fd, int64_t allowed)
{
    limit = clf_after(allowed);
    has_returned = false;
    disk_is_busy = false;
    clf_semaphore_init(&disk_may_finish, 0);
    clf_fiber *syncer = spawn(sync_by_limit, RESULT(fd));
    while (!has_returned && !disk_is_busy && mode->files == CLF_IO_EPOLL)
        clf_yield();
    clf_yield();
    while (clf_after(0).nanoseconds <= limit.nanoseconds)
        continue; /* holding the worker, so that a ring cannot finish either */
    EQUAL(clf_cancel(syncer), 0);
    EQUAL(clf_sleep(SOON), 0);
    clf_semaphore_release(&disk_may_finish);
    intptr_t result = result_of(syncer);
    REQUIRE(result != -ETIMEDOUT || !disk_is_busy);
    return result;
}

IO_TEST_ON(neither_a_deadline_nor_a_cancel_masks_a_sync_error, 1)
{
    bool is_mocked = mode->files == CLF_IO_EPOLL;
    disk_fails = is_mocked;
    int fd = is_mocked ? open_scratch() : open_ends(PIPE).out;
    for (int i = 0; i < 2; i++) {
        intptr_t result = -ETIMEDOUT;
        sync_call = i ? clf_fdatasync : clf_fsync;
        for (int64_t allowed = CLF_MILLISECOND; result == -ETIMEDOUT; allowed *= 2)
            result = sync_too_late(fd, allowed);
        EQUAL(result, is_mocked ? -EIO : -EINVAL);
    }
}

enum {
    SHARERS = 8,
    RECORDS_EACH = 200,
    RECORD_SIZE = 512,
};

static void *write_records(void *fd)
{
    for (unsigned i = 0; i < RECORDS_EACH; i++)
        EQUAL(clf_write(FD(fd), (char[RECORD_SIZE]){0}, RECORD_SIZE, CLF_FOREVER), RECORD_SIZE);
    return NULL;
}

static void *count_records(void *fd)
{
    size_t count = 0;
    while (clf_read(FD(fd), (char[RECORD_SIZE]){0}, RECORD_SIZE, CLF_FOREVER) == RECORD_SIZE)
        count++;
    return NUMBER(count);
}

static intptr_t sum_over_sharers(clf_fn *fn, int fd)
{
    clf_fiber *sharers[SHARERS];
    intptr_t sum = 0;
    for (unsigned i = 0; i < SHARERS; i++)
        sharers[i] = spawn_on(i % clf_worker_count(NULL), fn, RESULT(fd));
    for (unsigned i = 0; i < SHARERS; i++)
        sum += result_of(sharers[i]);
    return sum;
}

IO_TEST(fibers_that_share_a_position_neither_overwrite_nor_repeat)
{
    int fd = open_scratch();
    sum_over_sharers(write_records, fd);
    EQUAL(lseek(fd, 0, SEEK_END), SHARERS * RECORDS_EACH * RECORD_SIZE);
    /* So that the reads have to wait for the disk. */
    REQUIRE(clf_fsync(fd, CLF_FOREVER) == 0 && posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0);
    EQUAL(lseek(fd, 0, SEEK_SET), 0);
    EQUAL(sum_over_sharers(count_records, fd), SHARERS * RECORDS_EACH);
}
