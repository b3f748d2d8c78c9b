#include "subject.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

FRAME static void light(void)
{
    spin(7);
}

FRAME static void heavy(void)
{
    spin(21);
}

static void shares(void)
{
    for (int i = 0; i < 40; i++) {
        light();
        heavy();
    }
}

FRAME static void *in_thread(void *unused)
{
    spin(100);
    return unused;
}

FRAME static void in_child(void)
{
    spin(101);
}

FRAME static void before_exec(void)
{
    spin(102);
}

FRAME static void after_exec(void)
{
    spin(103);
}

static void family(void)
{
    sigset_t all, mask;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    REQUIRE(pthread_create(&thread, NULL, in_thread, NULL) == 0);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    before_exec();
    pthread_join(thread, NULL);
    REQUIRE(wait(NULL) > 0 && chdir("/") == 0);
    execl("/proc/self/exe", "subject", "after_exec", NULL);
    abort();
}

FRAME static void recurse(int depth)
{
    if (depth > 0)
        recurse(depth - 1);
    else
        spin(100);
    __asm__ volatile("");
}

static void deep(void)
{
    recurse(1500);
}

/* It makes a frame record, so libunwind's guess would get past it. */
void without_cfi(void (*function)(void));
__asm__(".pushsection .text\n.type without_cfi, %function\nwithout_cfi:\n"
#ifdef __x86_64__
        "push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret\n"
#else
        "stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 16; ret\n"
#endif
        ".size without_cfi, . - without_cfi\n.popsection");

static void no_cfi(void)
{
    without_cfi(in_child);
}

static void in_handler(int number)
{
    (void)number;
    spin(100);
}

static void handler(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler}, NULL);
    raise(SIGUSR1);
}

/* Behind libc's back. */
static void blocked(void)
{
    sigset_t all;
    sigfillset(&all);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, (size_t)8);
    spin(150);
    REQUIRE(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0 && errno == EAGAIN);
    REQUIRE(read(signalfd(-1, &all, SFD_NONBLOCK), &all, sizeof all) < 0 && errno == EAGAIN);
}

static void masked(void)
{
    sigset_t all, mask;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &mask);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    spin(100);
    REQUIRE(pselect(0, NULL, NULL, NULL, &(struct timespec){.tv_nsec = 1000}, &mask) == 0);
}

/* An exec that fails still saves, so the second half goes to a new tally. */
static void no_descriptors(void)
{
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = 0;
    REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    before_exec();
    execl("/absent", "absent", NULL);
    after_exec();
    _exit(0);
}

/* Its table says that its return address is in a register, which holds 0x1234. */
void with_wrong_cfi(void *base, size_t count, size_t size,
                    int (*compare)(const void *, const void *));
__asm__(".pushsection .text\n.type with_wrong_cfi, %function\nwith_wrong_cfi: .cfi_startproc\n"
#ifdef __x86_64__
        "push %rbx; mov $0x1234, %ebx; .cfi_register %rip, %rbx; call qsort@PLT; pop %rbx; ret\n"
#else
        "stp x19, x30, [sp, -16]!; mov x19, 0x1234; .cfi_register x30, x19; bl qsort\n"
        "ldp x19, x30, [sp], 16; ret\n"
#endif
        ".cfi_endproc\n.size with_wrong_cfi, . - with_wrong_cfi\n.popsection");

static int comparing(const void *left, const void *right)
{
    spin(100);
    return left != right;
}

static void junk(void)
{
    int pair[2] = {0};
    with_wrong_cfi(pair, 2, sizeof *pair, comparing);
}

/* As Python does on Ctrl-C. */
static void terminated(void)
{
    REQUIRE(signal(SIGTERM, SIG_IGN) == SIG_DFL);
    REQUIRE(signal(SIGTERM, SIG_DFL) == SIG_IGN);
    spin(100);
    raise(SIGTERM);
}

/* Runs `clearfiber record` as a container would, where perf_event_open is refused. */
static void contained(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        exit(77);
    execlp("clearfiber", "clearfiber", "record", "-o", "out", "--", program_invocation_name,
           "after_exec", NULL);
    abort();
}

int main(int argc, char **argv)
{
#define SCENE(name) \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(shares),  SCENE(family),     SCENE(after_exec), SCENE(deep),
                  SCENE(no_cfi),  SCENE(handler),    SCENE(blocked),    SCENE(terminated),
                  SCENE(api),     SCENE(exceptions), SCENE(fibers),     SCENE(stress),
                  SCENE(plugins), SCENE(contained),  SCENE(junk),       SCENE(no_descriptors),
                  SCENE(masked)};
    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
