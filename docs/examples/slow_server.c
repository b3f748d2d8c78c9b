/* An HTTP server with five mistakes, each behind a path of its own, for `clearfiber trace` to find.
 * A child process keeps it under load, and also requests the paths that are named, in turn.
 * Usage: slow_server [hog] [convoy] [backend] [blocking] [uneven] [unlabelled] */
#include "slow_server_load.h"

#include <signal.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static bool has_labels = true;
static clf_mutex carts;

static int64_t cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * CLF_SECOND + now.tv_nsec;
}

static void compute(int64_t nanoseconds)
{
    for (int64_t until = cpu_time() + nanoseconds; cpu_time() < until;)
        for (volatile int i = 0; i < 2000; i++)
            ;
}

static void get_user(void)
{
    compute(20 * CLF_MICROSECOND);
}

/* A hog: it never yields. */
static void render_report(void)
{
    compute(120 * CLF_MILLISECOND);
}

/* A convoy: it waits with a lock that every such request needs. */
static void update_cart(void)
{
    require(clf_mutex_lock(&carts, CLF_FOREVER));
    require(clf_sleep(clf_after(10 * CLF_MILLISECOND)));
    clf_mutex_unlock(&carts);
}

static void look_up_price(void)
{
    char price;
    int fd = require(clf_dial("127.0.0.1", back_end_port, CLF_FOREVER));
    require(clf_read(fd, &price, 1, CLF_FOREVER));
    clf_close(fd);
}

/* A blocking call: this stops the whole worker, as clf_sleep would not. */
static void export_orders(void)
{
    usleep(120000);
}

/* An uneven load: each image belongs to a worker, and one image is popular. */
static void scale_image(void)
{
    require(clf_move_to(0));
    compute(2 * CLF_MILLISECOND);
}

static void (*const handlers[ROUTES])(void) = {get_user,      render_report, update_cart,
                                               look_up_price, export_orders, scale_image};

static void *serve(void *connection)
{
    static const char reply[] = "HTTP/1.1 204 No Content\r\n\r\n";
    int fd = (int)(intptr_t)connection;
    for (char request[1024]; clf_read(fd, request, sizeof request, CLF_FOREVER) > 0;) {
        size_t route = ROUTES - 1;
        while (route > 0 && strncmp(request, routes[route].line, strlen(routes[route].line)) != 0)
            route--;
        if (has_labels)
            clf_set_label(routes[route].line);
        handlers[route]();
        clf_write(fd, reply, sizeof reply - 1, CLF_FOREVER);
    }
    clf_close(fd);
    return NULL;
}

/* No mistake: it takes long, but gives way, and nobody waits for it. */
static void *compact(void *unused)
{
    while (clf_sleep(clf_after(200 * CLF_MILLISECOND)) == 0) {
        for (int i = 0; i < 500; i++) {
            compute(100 * CLF_MICROSECOND);
            clf_yield();
        }
    }
    return unused;
}

static void *accept_connections(void *listener)
{
    clf_spawn_options options = {
        .label = "compaction", .flags = CLF_SPAWN_ON_WORKER, .priority = CLF_PRIORITY_LOW};
    require(clf_spawn(NULL, compact, NULL, &options));
    for (;;) {
        intptr_t fd = require(clf_accept(*(int *)listener, NULL, NULL, CLF_FOREVER));
        require(clf_spawn(NULL, serve, (void *)fd, NULL));
    }
    return NULL;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "unlabelled") == 0)
            has_labels = false;
        else if (!choose_route(argv[i]))
            errx(2, "give any of: hog, convoy, backend, blocking, uneven, unlabelled");
    }
    int listener = require(clf_listen("127.0.0.1", 0, 0, CLF_FOREVER));
    int back_end = require(clf_listen("127.0.0.1", 0, 0, CLF_FOREVER));
    server_port = require(clf_local_port(listener));
    back_end_port = require(clf_local_port(back_end));
    printf("Process %d is listening on 127.0.0.1 port %d\n", (int)getpid(), server_port);
    fflush(stdout);
    pid_t server = getpid();
    if (require(fork()) > 0)
        return require(clf_run(accept_connections, &listener, NULL, &(clf_options){.workers = 2}));
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != server)
        return 1;
    return require(clf_run(make_load, &back_end, NULL, &(clf_options){.workers = 1}));
}
