// The samples of cxx.md.
#include <clearfiber.hpp>

#include <cstdio>
#include <string>

using namespace std::chrono_literals;

static void start()
{
    clf::run([] {
        clf::channel<std::string> words(16);
        clf::fiber producer([&] {
            for (const char *word : {"one", "two", "three"})
                words.send(word);
            words.close();
        });
        clf::future<std::size_t> letters = clf::async([&] {
            std::size_t count = 0;
            for (const std::string &word : words)
                count += word.size();
            return count;
        });
        std::printf("%zu letters\n", letters.get());
    });
}

static void replicate(int replica)
{
    if (replica == 2)
        throw std::runtime_error("replica 2 is full");
    clf::this_fiber::sleep_for(1h);
}

static void fail_together()
{
    try {
        clf::group writes;
        for (int replica = 0; replica < 3; replica++)
            writes.spawn(clf::spawn_options().label("replicate"), replicate, replica);
        writes.join();
    } catch (const std::runtime_error &error) {
        std::printf("%s\n", error.what());
    }
}

static void choose()
{
    clf::channel<std::string> requests(1);
    clf::channel<int> credits(1);
    requests.send("GET /");
    auto serve = [](std::optional<std::string> request) {
        std::printf("%s\n", request ? request->c_str() : "closed");
    };
    bool has_credit = false;
    if (!clf::try_select(5s, requests.on_receive(serve),
                         credits.on_send(1, [](bool) {}).only_if(has_credit)))
        std::printf("idle\n");
}

static void echo(const clf::descriptor &peer)
{
    clf::scoped_label label("echo");
    char buffer[4096];
    // It ends with the stream, or after a minute of silence.
    while (std::size_t size = peer.try_read(buffer, sizeof buffer, 1min).value_or(0))
        peer.write(buffer, size);
}

static void converse()
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        throw std::runtime_error("there is no socket pair");
    clf::descriptor client(ends[0]);
    clf::fiber server(echo, clf::descriptor(ends[1]));
    client.write("hello");
    char reply[6] = "";
    client.read(reply, sizeof reply - 1);
    std::printf("%s\n", reply);
}

int main() // NOLINT(bugprone-exception-escape)
{
    start();
    clf::run([] {
        fail_together();
        choose();
        converse();
    });
}
