// Dumps a fiber that does nothing but throw. Linked statically, where libgcc's unwinder has a lock.
#include <clearfiber.h>

#include <atomic>
#include <cstdio>
#include <string>
#include <sys/mman.h>
#include <unistd.h>

static std::atomic<bool> has_thrown, is_done;

namespace shop
{
void *keep_throwing(void *);
}

void *shop::keep_throwing(void *)
{
    while (!is_done) {
        try {
            throw 1;
        } catch (int) {
            has_thrown = true;
        }
    }
    return nullptr;
}

static std::string dump()
{
    std::string text(1 << 16, '\0');
    int fd = memfd_create("dump", 0);
    ssize_t size = clf_dump(fd) == 0 ? pread(fd, &text[0], text.size(), 0) : 0;
    close(fd);
    text.resize(size > 0 ? static_cast<size_t>(size) : 0);
    return text;
}

int main()
{
    if (access("/proc/self/syscall", R_OK) != 0 || dump().empty()) {
        puts("skipped: this process cannot read itself");
        return 77;
    }
    clf_runtime *runtime;
    clf_options options = {};
    options.workers = 1;
    clf_spawn_options on_runtime = {};
    if (clf_runtime_start(&runtime, &options) != 0)
        return 1;
    on_runtime.runtime = runtime;
    if (clf_spawn(nullptr, shop::keep_throwing, nullptr, &on_runtime) != 0)
        return 1;
    while (!has_thrown)
        usleep(500);
    for (int whole = 0; whole < 15;) {
        std::string text = dump();
        if (text.find(" clf_fiber_root (") == std::string::npos)
            continue;
        whole++;
        if (text.find("shop::keep_throwing(void*)", text.find("#0")) == std::string::npos) {
            fputs(text.c_str(), stderr);
            return 1;
        }
    }
    is_done = true;
    return clf_runtime_stop(runtime, CLF_FOREVER) != 0;
}
