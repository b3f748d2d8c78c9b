#include "scenes.h"

#include <fenv.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int play_scenes(const struct scene *scenes)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (; scenes->name; scenes++) {
        printf("== %s\n", scenes->name);
        pid_t child = fork();
        if (child == 0) {
            scenes->play();
            puts("the scene's end");
            _exit(0);
        }
        int status;
        if (child < 0 || waitpid(child, &status, 0) != child)
            return 1;
        if (WIFSIGNALED(status))
            printf("signal %d\n", WTERMSIG(status));
        else
            printf("exit %d\n", WEXITSTATUS(status));
    }
    return 0;
}

void print_stack_kind(void *const *frame, const void *stack, unsigned long size)
{
    void *const *above = frame[0];
    bool is_on_stack = (uintptr_t)above - (uintptr_t)stack < size && above > frame;
    printf("stack: %s\n", is_on_stack && !above[0] ? "terminated" : "original");
}

void print_rounding(const char *where)
{
    volatile double one = 1, three = 3;
    volatile long double long_one = 1;
    printf("%s: mode %#x, %a %a, %La\n", where, (unsigned)fegetround(), one / three, -one / three,
           long_one / three);
}
