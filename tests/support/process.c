#include "support/process.h"

#include "support/child.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    GUARD_INSTALL = 102
};

/* These readers allocate nothing, so that they change nothing and work at a limit. */
size_t process_mapping_count(void)
{
    char text[4096];
    size_t lines = 0;
    int maps = open("/proc/self/maps", O_RDONLY);
    REQUIRE(maps >= 0);
    for (ssize_t size; (size = read(maps, text, sizeof text)) > 0;)
        for (ssize_t i = 0; i < size; i++)
            lines += text[i] == '\n';
    close(maps);
    return lines;
}

static size_t number_in_file(const char *path, const char *label)
{
    char text[4096] = "";
    int file = open(path, O_RDONLY);
    REQUIRE(file >= 0 && read(file, text, sizeof text - 1) > 0);
    close(file);
    const char *found = strstr(text, label);
    REQUIRE(found);
    return strtoul(found + strcspn(found, "0123456789"), NULL, 10);
}

size_t process_bytes(const char *field)
{
    return number_in_file("/proc/self/status", field) * 1024;
}

bool process_can_read(const void *address)
{
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    bool readable = syscall(SYS_write, ends[1], address, 1) == 1;
    close(ends[0]);
    close(ends[1]);
    return readable;
}

bool process_use_up_mappings(size_t left)
{
    size_t limit = number_in_file("/proc/sys/vm/max_map_count", ""), page = (size_t)getpagesize();
    if (limit > 2000000)
        return false;
    size_t pairs = (limit - process_mapping_count() - left) / 2;
    char *memory = mmap(NULL, 2 * pairs * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    for (size_t i = 0; i < pairs; i++)
        REQUIRE(mprotect(memory + 2 * i * page, page, PROT_READ) == 0);
    return true;
}

bool kernel_has_guard_regions(void)
{
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool has = madvise(page, 1, GUARD_INSTALL) == 0 && !process_can_read(page);
    munmap(page, 1);
    return has;
}

static void install_filter(struct sock_fprog program)
{
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

void kernel_filter_call(unsigned number, unsigned action)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    install_filter((struct sock_fprog){COUNT_OF(filter), filter});
}

void kernel_hide_guard_regions(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, GUARD_INSTALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    install_filter((struct sock_fprog){COUNT_OF(filter), filter});
    REQUIRE(!kernel_has_guard_regions());
}
