/* A user's program whose read would hold its only worker for good, were it not intercepted. */
#include <clearfiber.h>
#include <clearfiber/intercept.h>

#include <unistd.h>

static int ends[2];

static void *write_byte(void *unused)
{
    return write(ends[1], "x", 1) == 1 ? unused : ends;
}

static void *read_byte(void *byte)
{
    clf_intercept_begin();
    ssize_t count = clf_spawn(NULL, write_byte, NULL, NULL) == 0 ? read(ends[0], byte, 1) : -1;
    clf_intercept_end();
    return count == 1 ? byte : NULL;
}

int main(void)
{
    char byte = 0;
    alarm(600);
    return pipe(ends) != 0 || clf_run(read_byte, &byte, NULL, &(clf_options){.workers = 1}) != 0 ||
           byte != 'x';
}
