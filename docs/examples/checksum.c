/* Prints what cksum prints, reading many files at once. Usage: checksum FILE... */
#include <clearfiber.h>

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FILES_AT_ONCE = 64
};

struct job {
    const char *path;
    clf_fiber *fiber;
    uint64_t size;
    uint32_t crc;
    int error;
};

static uint32_t crc_table[256];
static clf_semaphore open_files;

static uint32_t add_byte(uint32_t crc, unsigned char byte)
{
    return crc << 8 ^ crc_table[crc >> 24 ^ byte];
}

static int read_whole(int fd, struct job *job)
{
    unsigned char buffer[64 << 10];
    ssize_t got;
    while ((got = clf_read(fd, buffer, sizeof buffer, CLF_FOREVER)) > 0) {
        for (ssize_t i = 0; i < got; i++)
            job->crc = add_byte(job->crc, buffer[i]);
        job->size += (uint64_t)got;
    }
    for (uint64_t size = job->size; size > 0; size >>= 8)
        job->crc = add_byte(job->crc, (unsigned char)size);
    return (int)got;
}

static void *checksum(void *argument)
{
    struct job *job = argument;
    int fd = clf_open(job->path, O_RDONLY | O_CLOEXEC, 0, CLF_FOREVER);
    job->error = fd < 0 ? fd : read_whole(fd, job);
    clf_close(fd);
    clf_semaphore_release(&open_files);
    return NULL;
}

static void *checksum_all(void *jobs)
{
    /* Migratable, since these use no thread-local, and files differ in size. */
    clf_spawn_options options = {.flags = CLF_SPAWN_MIGRATABLE};
    void *failed = NULL;
    clf_semaphore_init(&open_files, FILES_AT_ONCE);
    for (struct job *job = jobs; job->path; job++) {
        clf_semaphore_acquire(&open_files, CLF_FOREVER);
        int error = clf_spawn(&job->fiber, checksum, job, &options);
        if (error)
            errx(1, "%s", clf_strerror(error));
    }
    for (struct job *job = jobs; job->path; job++) {
        clf_join(job->fiber, NULL, CLF_FOREVER);
        if (job->error)
            warnx("%s: %s", job->path, clf_strerror(job->error));
        else
            printf("%" PRIu32 " %" PRIu64 " %s\n", ~job->crc, job->size, job->path);
        failed = job->error ? job : failed;
    }
    return failed;
}

int main(int argc, char **argv)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        crc_table[byte] = byte << 24;
        for (int bit = 0; bit < 8; bit++)
            crc_table[byte] = crc_table[byte] << 1 ^ (crc_table[byte] >> 31 ? 0x04c11db7 : 0);
    }
    struct job *jobs = calloc((size_t)argc, sizeof *jobs);
    if (!jobs)
        err(1, "calloc");
    for (int i = 1; i < argc; i++)
        jobs[i - 1].path = argv[i];
    void *failed;
    int error = clf_run(checksum_all, jobs, &failed, NULL);
    if (error)
        errx(1, "%s", clf_strerror(error));
    int status = failed != NULL;
    free(jobs);
    return status;
}
