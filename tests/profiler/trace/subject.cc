// A C++ program that saves its own flight.
// Usage: subject SCENE FILE
#include <clearfiber.hpp>
#include <clearfiber/flight.h>
#include <clearfiber/intercept.h>

#include <csignal>
#include <cstdio>
#include <ctime>
#include <map>
#include <mutex>
#include <string>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

using namespace std::chrono_literals;

namespace store
{
template <class Key, class Value> class table
{
public:
    __attribute__((noinline)) void put(const Key &key, Value value)
    {
        std::lock_guard<clf::mutex> guard(mutex_);
        clf::this_fiber::sleep_for(10ms);
        rows_[key] = value;
    }

private:
    clf::mutex mutex_;
    std::map<Key, Value> rows_;
};
} // namespace store

static void convoy()
{
    store::table<std::string, int> table;
    clf::group writers;
    for (int i = 0; i < 20; i++)
        writers.spawn([&table, i] { table.put("key", i); });
    writers.join();
}

static void *compute(void *)
{
    timespec start{}, now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((now.tv_sec - start.tv_sec) * CLF_SECOND + now.tv_nsec - start.tv_nsec <
           2 * CLF_MILLISECOND);
    return nullptr;
}

// The other workers have no event, if they stay asleep.
static void uneven()
{
    clf_group group{};
    clf_spawn_options options{};
    options.group = &group;
    options.flags = CLF_SPAWN_ON_WORKER;
    options.worker = static_cast<uint32_t>(clf_worker_index());
    for (int i = 0; i < 60; i++)
        clf::check(clf_spawn(nullptr, compute, nullptr, &options), "clf_spawn");
    clf::check(clf_group_join(&group, CLF_FOREVER), "clf_group_join");
}

static int back_end;

// It stands for the OS, which is slow to run a worker whose back end has answered.
static void answer_and_stall(int)
{
    if (write(back_end, "a", 1) == 1)
        poll(nullptr, 0, 200);
}

static void stalled()
{
    int listener = clf::check(clf_listen("127.0.0.1", 0, 0, CLF_FOREVER));
    int connection = clf::check(clf_dial("127.0.0.1", clf_local_port(listener), CLF_FOREVER));
    back_end = clf::check(clf_accept(listener, nullptr, nullptr, CLF_FOREVER));
    std::signal(SIGUSR1, answer_and_stall);
    for (int i = 0; i < 3; i++) {
        std::thread staller([worker = pthread_self(), fiber = clf_self()] {
            while (!clf_wait_reason(fiber))
                std::this_thread::sleep_for(1ms);
            std::this_thread::sleep_for(3ms);
            pthread_kill(worker, SIGUSR1);
        });
        char answer;
        clf_set_label("query");
        clf_read(connection, &answer, 1, CLF_FOREVER);
        clf_set_label(nullptr);
        staller.join();
    }
}

// A client library's calls, to a back end that never answers.
static void foreign()
{
    int listener = clf::check(clf_listen("127.0.0.1", 0, 0, CLF_FOREVER));
    sockaddr address{};
    socklen_t length = sizeof address;
    getsockname(listener, &address, &length);
    pollfd reply{socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), POLLIN, 0};
    clf::scoped_label label("query");
#ifdef INTERCEPTS
    clf_intercept_begin();
    if (connect(reply.fd, &address, length) == 0 || errno == EINPROGRESS)
        poll(&reply, 1, 1000);
    clf_intercept_end();
#else
    clf::check(clf_connect(reply.fd, &address, length, CLF_FOREVER));
    clf_poll(&reply, 1, clf_after(CLF_SECOND));
#endif
}

// Only the reader's pause makes this thread give up the CPU of its own accord.
static __attribute__((noinline)) void spin_until_paused()
{
    rusage before{}, now{};
    getrusage(RUSAGE_THREAD, &before);
    std::puts("spinning");
    std::fflush(stdout);
    do
        getrusage(RUSAGE_THREAD, &now);
    while (now.ru_nvcsw == before.ru_nvcsw);
}

static void watched()
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    clf::this_fiber::sleep_for(1ms);
    {
        clf::scoped_label label("spin");
        for (int i = 0; i < 50; i++)
            compute(nullptr);
        spin_until_paused();
    }
    clf::this_fiber::sleep_for(1ms);
    std::puts("done");
    std::fflush(stdout);
    clf::this_fiber::sleep_for(1h);
}

int main(int argc, char **argv)
try {
    if (argc != 3)
        return 2;
    clf::run([&] {
        clf::this_fiber::sleep_for(20ms);
        clf::check(clf_flight_start(nullptr), "clf_flight_start");
        const std::map<std::string, void (*)()> scenes{{"convoy", convoy},
                                                       {"uneven", uneven},
                                                       {"stalled", stalled},
                                                       {"watched", watched},
                                                       {"foreign", foreign}};
        scenes.at(argv[1])();
        clf::check(clf_flight_save(argv[2], 0), "clf_flight_save");
    });
    return 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
} catch (...) {
    return 1;
}
