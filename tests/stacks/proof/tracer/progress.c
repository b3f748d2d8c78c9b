#include "progress.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POLLS_PER_SECOND = 4,
    /* Threads are read one after another, so a single poll can miss a wake-up between two. */
    POLLS_TO_CONFIRM = 4,
    POLLS_PER_REPORT = 10 * POLLS_PER_SECOND,
};

static volatile sig_atomic_t is_poll_due;
static unsigned long polls, stuck_polls, scenes;
static uint64_t scene_start;

static void on_timer(int signal)
{
    is_poll_due = signal;
}

static void set_timer(suseconds_t microseconds)
{
    struct timeval period = {.tv_usec = microseconds};
    if (setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL) != 0)
        die("setitimer: %m");
}

void progress_start(void)
{
    polls = stuck_polls = scenes = scene_start = 0;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer}, NULL);
    set_timer(1000000 / POLLS_PER_SECOND);
}

void progress_stop(void)
{
    set_timer(0);
}

static unsigned long stops_in_scene(const struct thread *thread)
{
    return thread->stops - thread->stops_before_scene;
}

void progress_begin_scene(struct thread *threads, size_t count, uint64_t pc)
{
    for (struct thread *thread = threads; thread < threads + count; thread++) {
        if (stops_in_scene(thread) > counts.longest_scene)
            counts.longest_scene = stops_in_scene(thread);
        thread->stops_before_scene = thread->stops;
    }
    scenes++;
    scene_start = pc;
    stuck_polls = 0;
}

/* The first line of one of a thread's files in /proc, or "?". It lasts until the next call. */
static const char *proc_line(pid_t id, const char *name)
{
    static char line[1024];
    snprintf(line, sizeof line, "/proc/%d/task/%d/%s", id, id, name);
    FILE *file = fopen(line, "r");
    if (!file)
        return "?";
    bool has_line = fgets(line, sizeof line, file);
    fclose(file);
    line[strcspn(line, "\n")] = '\0';
    return has_line ? line : "?";
}

struct kernel_state {
    char letter; /* as ps shows it */
    double cpu_seconds;
};

static struct kernel_state kernel_state(pid_t id)
{
    struct kernel_state state = {'?', 0};
    unsigned long user = 0, system = 0;
    const char *after_name = strrchr(proc_line(id, "stat"), ')');
    if (after_name) /* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers */
        sscanf(after_name, ") %c %*d %*d %*d %*d %*d %*u %*u %*u %*u %*u %lu %lu", &state.letter,
               &user, &system);
    state.cpu_seconds = (double)(user + system) / (double)sysconf(_SC_CLK_TCK);
    return state;
}

static bool is_stuck(struct thread *thread)
{
    struct kernel_state state = kernel_state(thread->id);
    if (thread->stops != thread->stops_at_last_poll) {
        thread->stops_at_last_poll = thread->stops;
        thread->cpu_at_last_stop = state.cpu_seconds;
    } else if (state.letter == 'S' || thread->mode == UNBORN || thread->mode == AWAITS_HANDLER) {
        return true;
    }
    return stops_in_scene(thread) > settings.max_steps ||
           state.cpu_seconds - thread->cpu_at_last_stop > (double)settings.max_cpu_seconds;
}

static void print_scene(const char *verdict)
{
    printf("%s in scene %lu, which began at %s\n", verdict, scenes,
           scenes ? image_describe(scene_start) : "the entry point");
}

static void print_state(const struct thread *thread)
{
    static const char *const modes[] = {
        [UNBORN] = "not started",
        [RUNNING] = "at full speed",
        [STEPPING] = "stepped",
        [AWAITS_HANDLER] = "queued for the signal handler",
        [IN_HANDLER] = "in the signal handler",
    };
    struct kernel_state state = kernel_state(thread->id);
    printf("  thread %d, %s: %lu steps in this scene, %lu in all, the last at %s\n", thread->id,
           modes[thread->mode], stops_in_scene(thread), thread->stops,
           image_describe(MACHINE_PC(&thread->registers)));
    printf("    kernel:  state %c, %.2f s of CPU, wchan %s", state.letter, state.cpu_seconds,
           proc_line(thread->id, "wchan"));
    printf(", syscall %s\n", proc_line(thread->id, "syscall"));
}

/* Stops the thread for good. */
static void print_stack(pid_t process, pid_t id)
{
    machine_registers registers;
    struct iovec vector = {&registers, sizeof registers};
    /* This succeeds only on a stopped thread. */
    while (ptrace(PTRACE_GETREGSET, id, NT_PRSTATUS, &vector) != 0)
        if (tgkill(process, id, SIGSTOP) != 0 || waitpid(id, NULL, __WALL) != id)
            return;
    struct sample sample;
    struct walk walk;
    sample_take(&registers, &sample);
    walk_by_cfi(&sample, 0, &walk);
    printf("    pc:      %s\n", image_describe(walk.pc));
    walk_print(&walk);
}

static void report_and_die(pid_t process, const struct thread *threads, size_t count)
{
    progress_stop();
    print_scene("stuck");
    for (size_t i = 0; i < count; i++) {
        if (threads[i].id) {
            print_state(&threads[i]);
            print_stack(process, threads[i].id);
        }
    }
    die("no thread of the subject makes progress");
}

void progress_poll(pid_t process, struct thread *threads, size_t count)
{
    if (!is_poll_due)
        return;
    is_poll_due = 0;

    bool are_all_stuck = true;
    for (size_t i = 0; i < count; i++)
        if (threads[i].id)
            are_all_stuck &= is_stuck(&threads[i]);
    stuck_polls = are_all_stuck ? stuck_polls + 1 : 0;
    if (stuck_polls == POLLS_TO_CONFIRM)
        report_and_die(process, threads, count);

    /* So that the log of a run which is killed from outside shows its pace. */
    if (++polls % POLLS_PER_REPORT == 0) {
        print_scene("still at work");
        for (size_t i = 0; i < count; i++)
            if (threads[i].id)
                print_state(&threads[i]);
        fflush(stdout);
    }
}
