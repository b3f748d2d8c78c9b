// A user's program in C++, which needs every installed header.
#include <clearfiber.hpp>

int main() // NOLINT(bugprone-exception-escape)
{
    return clf::run([] { return clf::async([] { return 7; }).get(); }) == 7 ? 0 : 1;
}
