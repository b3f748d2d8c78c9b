// Spawns a fiber in each way that the C++ header has, prints its pid, and waits for input.
#include <clearfiber.hpp>

#include <cstdio>
#include <string>

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

static int dozing;

static void doze()
{
    dozing++;
    clf::this_fiber::sleep_for(std::chrono::hours(24));
}

template <class Key> struct store {
    void serve(const Key &key)
    {
        doze();
        last = key;
    }

    Key last{};
};

// Its demangled name starts with its return type, which is in std.
template <class Key> std::string look_up(Key key)
{
    doze();
    return std::to_string(key);
}

static void spawn_all()
{
    clf::fiber fiber(doze);
    [[maybe_unused]] clf::future<void> future = clf::async(doze);
    clf::group group;
    group.spawn(doze);
    clf::spawn_detached(doze);
    store<std::string> by_name;
    store<int> by_number;
    group.spawn(&store<std::string>::serve, &by_name, "name");
    group.spawn(&store<int>::serve, &by_number, 7);
    group.spawn(look_up<int>, 7);
    while (dozing < 7)
        clf::this_fiber::yield();
    std::printf("%d\n", getpid());
    std::fflush(stdout);
    while (std::getchar() == 'f') {
        clf::descriptor file =
            clf::descriptor::open("self.txt", O_WRONLY | O_CREAT | O_TRUNC, 0600);
        std::printf("%d\n", clf_dump(file.get()));
        std::fflush(stdout);
    }
    _exit(0);
}

int main() // NOLINT(bugprone-exception-escape)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); // for Yama, where there is one
    clf::run(clf::runtime_options().workers(1), spawn_all);
}
