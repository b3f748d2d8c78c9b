// Spawns a fiber in each way that the C++ header has, prints its pid, and waits for input.
#include <clearfiber.hpp>

#include <cstdio>

#include <sys/prctl.h>
#include <unistd.h>

static void doze()
{
    clf::this_fiber::sleep_for(std::chrono::hours(24));
}

static void spawn_all()
{
    clf::fiber fiber(doze);
    [[maybe_unused]] clf::future<void> future = clf::async(doze);
    clf::group group;
    group.spawn(doze);
    clf::spawn_detached(doze);
    std::printf("%d\n", getpid());
    std::fflush(stdout);
    std::getchar();
    _exit(0);
}

int main() // NOLINT(bugprone-exception-escape)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); // for Yama, where there is one
    clf::run(spawn_all);
}
