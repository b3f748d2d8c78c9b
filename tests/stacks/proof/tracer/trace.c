/* The ptrace loop. A followed thread is stepped from its first instruction, so
 * that its shadow stack (shadow.h) is complete, and is checked once it asks to be.
 * Other threads run at full speed. */
#include "progress.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS_MAX 64
#define SKIPPED 77
#define STOPS_PER_TURN 8
#define SYSCALL_STOP (SIGTRAP | 0x80)

static struct thread threads[THREADS_MAX];
static size_t thread_count;

/* A thread may be killed at any time by another's exit. */
static void command(enum __ptrace_request request, pid_t id, uintptr_t address, uintptr_t data)
{
    if (ptrace(request, id, address, data) != 0 && errno != ESRCH)
        die("ptrace request %d: %m", (int)request);
}

static void move_registers(enum __ptrace_request request, pid_t id, machine_registers *registers)
{
    struct iovec vector = {registers, sizeof *registers};
    command(request, id, NT_PRSTATUS, (uintptr_t)&vector);
}

static struct thread *find_thread(pid_t id)
{
    for (size_t i = 0; i < thread_count; i++)
        if (threads[i].id == id)
            return &threads[i];
    return NULL;
}

static struct thread *add_thread(pid_t id)
{
    if (thread_count == THREADS_MAX)
        die("the subject made more than %d threads", THREADS_MAX);
    threads[thread_count] = (struct thread){.id = id};
    return &threads[thread_count++];
}

static void await_stop(pid_t id)
{
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(id, &status, __WALL)) != id)
        die("waitpid: %m");
    if (WIFEXITED(status) && WEXITSTATUS(status) == SKIPPED)
        exit(SKIPPED);
    if (!WIFSTOPPED(status))
        die("the subject did not start");
}

static void resume(const struct thread *thread, int signal)
{
    enum __ptrace_request request = PTRACE_CONT;
    if (thread->mode == STEPPING)
        request = PTRACE_SINGLESTEP;
    else if (thread->mode == IN_HANDLER)
        request = PTRACE_SYSCALL; /* to catch the end of sigreturn */
    command(request, thread->id, 0, (uintptr_t)signal);
}

static struct instruction decode(uint64_t address)
{
    unsigned char code[INSTRUCTION_BYTES] = {0};
    if (!image_read_file(address, code, sizeof code))
        image_read(address, code, sizeof code); /* the vDSO */
    return machine_decode(code);
}

/* Does what the trap at the pc asks, and moves past it. */
static void serve_request(struct thread *thread)
{
    machine_registers *registers = &thread->registers;
    char chain[512] = "";
    progress_begin_scene(threads, thread_count, MACHINE_PC(registers));
    switch (MACHINE_REQUEST(registers)) {
    case PROOF_STEP:
        if (!thread->judge.stack)
            die("proof_step() on a thread that proof_follow_next_thread() did not announce");
        thread->mode = STEPPING;
        thread->checked = true;
        break;
    case PROOF_RUN:
        thread->mode = RUNNING;
        break;
    case PROOF_FOLLOW_NEXT_THREAD:
        thread->follows_next_thread = true;
        break;
    case PROOF_EXPECT:
        image_read(MACHINE_ARGUMENT(registers), chain, sizeof chain - 1);
        if (thread->mode == STEPPING)
            judge_checkpoint(&thread->judge, MACHINE_PC(registers), chain);
        break;
    default:
        die("an unknown request at %s", image_describe(MACHINE_PC(registers)));
    }
    MACHINE_PC(registers) += MACHINE_TRAP_SIZE;
    move_registers(PTRACE_SETREGSET, thread->id, registers);
}

/* The handlers share `proof_backtrace`, so threads take turns. */
static void start_next_handler(void)
{
    struct thread *next = NULL;
    for (size_t i = 0; i < thread_count; i++) {
        if (threads[i].mode == IN_HANDLER)
            return;
        if (threads[i].mode == AWAITS_HANDLER)
            next = &threads[i];
    }
    if (next) {
        next->mode = IN_HANDLER;
        resume(next, SIGUSR1);
    }
}

/* Checks the instruction that the thread has come to, and lets it go on. */
static void arrive(struct thread *thread)
{
    const machine_registers *registers = &thread->registers;
    while ((thread->instruction = decode(MACHINE_PC(registers))).kind == INSTRUCTION_TRAP)
        serve_request(thread);

    if (thread->mode == STEPPING && thread->checked) {
        judge_walks(&thread->judge, registers);
        const struct symbol *leaf = image_symbol(MACHINE_PC(registers));
        if (settings.signals && leaf && leaf->is_assembly)
            thread->mode = AWAITS_HANDLER;
    }
    if (thread->mode == AWAITS_HANDLER)
        start_next_handler();
    else
        resume(thread, 0);
}

static void start_thread(struct thread *thread, bool followed)
{
    thread->mode = followed ? STEPPING : RUNNING;
    thread->judge.stack = followed ? shadow_create() : NULL;
    move_registers(PTRACE_GETREGSET, thread->id, &thread->registers);
    arrive(thread);
}

static void on_clone(struct thread *parent)
{
    unsigned long id = 0;
    command(PTRACE_GETEVENTMSG, parent->id, 0, (uintptr_t)&id);
    struct thread *child = find_thread((pid_t)id);
    if (!child) {
        await_stop((pid_t)id);
        child = add_thread((pid_t)id);
    }
    start_thread(child, parent->follows_next_thread);
    parent->follows_next_thread = false;
    resume(parent, 0);
}

static bool has_not_moved(const struct thread *thread, const machine_registers *now)
{
    return MACHINE_PC(now) == MACHINE_PC(&thread->registers) &&
           MACHINE_SP(now) == MACHINE_SP(&thread->registers);
}

static void on_syscall(struct thread *thread, const machine_registers *now)
{
    if (has_not_moved(thread, now)) {
        struct proof_backtrace seen = {0};
        image_read(image_symbol_named("proof_backtrace")->start, &seen, sizeof seen);
        judge_backtrace(&thread->judge, MACHINE_PC(now), &seen);
        thread->mode = STEPPING;
        start_next_handler();
    }
    resume(thread, 0);
}

static void on_trap(struct thread *thread, const machine_registers *now)
{
    if (thread->mode != STEPPING) {
        thread->registers = *now;
        MACHINE_PC(&thread->registers) -= MACHINE_TRAP_OVERSHOOT;
        if (decode(MACHINE_PC(&thread->registers)).kind != INSTRUCTION_TRAP)
            die("a stray SIGTRAP at %s", image_describe(MACHINE_PC(now)));
        arrive(thread);
    } else if (has_not_moved(thread, now)) {
        resume(thread, 0); /* a string instruction repeats, or a system call restarts */
    } else {
        counts.stepped++;
        judge_advance(&thread->judge, &thread->registers, thread->instruction, now);
        thread->registers = *now;
        arrive(thread);
    }
}

static void on_stop(struct thread *thread, int status)
{
    thread->stops++;
    machine_registers now = thread->registers;
    move_registers(PTRACE_GETREGSET, thread->id, &now);
    if (status >> 16 == PTRACE_EVENT_CLONE)
        on_clone(thread);
    else if (WSTOPSIG(status) == SYSCALL_STOP)
        on_syscall(thread, &now);
    else if (WSTOPSIG(status) == SIGTRAP)
        on_trap(thread, &now);
    else if (thread->mode == RUNNING)
        resume(thread, WSTOPSIG(status));
    else
        die("%s at %s", strsignal(WSTOPSIG(status)), image_describe(MACHINE_PC(&now)));
}

static uint64_t entry_point(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/auxv", pid);
    FILE *file = fopen(path, "r");
    Elf64_auxv_t item = {0};
    while (item.a_type != AT_ENTRY)
        if (!file || fread(&item, sizeof item, 1, file) != 1)
            die("%s gives no entry point", path);
    fclose(file);
    return item.a_un.a_val;
}

/* The dynamic loader takes far more steps than the proof, and leaves no frame behind. */
static void run_to_entry_point(pid_t pid)
{
    uint64_t entry = entry_point(pid);
    uint64_t original = (uint64_t)ptrace(PTRACE_PEEKTEXT, pid, entry, NULL);
    command(PTRACE_POKETEXT, pid, entry, MACHINE_TRAP);
    command(PTRACE_CONT, pid, 0, 0);
    await_stop(pid);
    command(PTRACE_POKETEXT, pid, entry, original);

    machine_registers registers = {0};
    move_registers(PTRACE_GETREGSET, pid, &registers);
    if (MACHINE_PC(&registers) != entry + MACHINE_TRAP_OVERSHOOT)
        die("the subject stopped before its entry point");
    MACHINE_PC(&registers) = entry;
    move_registers(PTRACE_SETREGSET, pid, &registers);
}

static pid_t launch(const char *program)
{
    fflush(stdout);
    pid_t pid = fork();
    if (pid < 0)
        die("fork: %m");
    if (pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0) {
            perror("skipped: ptrace is not permitted");
            _exit(SKIPPED);
        }
        setenv("LD_BIND_NOW", "1", 1); /* each lazy binding would take a thousand steps */
        execl(program, program, (char *)NULL);
        perror(program);
        _exit(1);
    }
    await_stop(pid);
    command(PTRACE_SETOPTIONS, pid, 0,
            PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACESYSGOOD);
    run_to_entry_point(pid);
    return pid;
}

/* waitpid(-1) always prefers the same thread. On one CPU that thread has stopped again by the next
 * call, so it could spin for ever on a lock whose holder is never stepped. Every few stops, the
 * threads are therefore asked in rotation. */
static pid_t next_stop(int *status)
{
    static size_t stops;
    if (++stops % STOPS_PER_TURN == 0) {
        pid_t id = threads[stops / STOPS_PER_TURN % thread_count].id;
        if (id && waitpid(id, status, __WALL | WNOHANG) == id)
            return id;
    }
    return waitpid(-1, status, __WALL);
}

void trace(const char *program)
{
    pid_t pid = launch(program);
    image_load(pid);
    start_thread(add_thread(pid), true);
    progress_start();
    for (;;) {
        progress_poll(pid, threads, thread_count);
        int status;
        pid_t id = next_stop(&status);
        if (id < 0 && errno == EINTR)
            continue;
        if (id < 0)
            die("waitpid: %m");
        struct thread *thread = find_thread(id);
        if (!thread)
            add_thread(id); /* it stays stopped until its parent reports it */
        else if (WIFSTOPPED(status))
            on_stop(thread, status);
        else if (id != pid)
            thread->id = 0;
        else if (status == 0)
            break;
        else
            die("%s failed, with wait status %#x", program, (unsigned)status);
    }
    progress_stop();
    while (thread_count)
        free(threads[--thread_count].judge.waiting);
    shadow_destroy_all();
    image_unload();
}
