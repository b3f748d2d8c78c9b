// The server of getting-started.md: GET /primes computes, and any other request is greeted.
// Usage: first_server [PORT]. The default is 8080; port 0 takes any.
#include <clearfiber.hpp>

#include <cstdio>
#include <string>

using namespace std::chrono_literals;

static int count_primes(int limit)
{
    int count = 0;
    for (int number = 2; number < limit; number++) {
        int divisor = 2;
        while (divisor * divisor <= number && number % divisor != 0)
            divisor++;
        count += divisor * divisor > number;
    }
    return count;
}

static void serve(const clf::descriptor &client)
try {
    clf::deadline deadline = 10s; // for the whole exchange
    clf::reader reader(client);
    auto line = reader.try_read_line(deadline);
    bool wants_primes = line && line->substr(0, 11) == "GET /primes";
    while (line && !line->empty()) // an empty line ends the headers
        line = reader.try_read_line(deadline);
    if (!line) // the client left, or was too slow
        return;

    clf::scoped_label label(wants_primes ? "GET /primes" : "GET /");
    std::string body = wants_primes ? std::to_string(count_primes(200000)) : "Hello";
    (void)client.try_write("HTTP/1.0 200 OK\r\n\r\n" + body + "\n", deadline);
} catch (const std::system_error &error) {
    std::fprintf(stderr, "Dropped a client: %s\n", error.what());
}

int main(int argc, char **argv) // NOLINT(bugprone-exception-escape): nothing cancels a thread
try {
    clf::descriptor listener = clf::listen("127.0.0.1", argc > 1 ? std::stoi(argv[1]) : 8080);
    std::fprintf(stderr, "Listening on http://127.0.0.1:%d\n", clf::local_port(listener));
    clf::run([&] {
        for (;;)
            clf::spawn_detached(serve, listener.accept());
    });
} catch (const std::exception &error) {
    std::fprintf(stderr, "Cannot serve: %s\n", error.what());
    return 1;
}
