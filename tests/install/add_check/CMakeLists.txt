cmake_minimum_required(VERSION 3.17)
project(app C)

find_package(clearfiber 1.0 REQUIRED) # which every later 1.x must satisfy

add_executable(app ../app.c)
target_link_libraries(app PRIVATE clearfiber::clearfiber)

enable_testing()
clearfiber_add_check(NAME sound COMMAND app spin)
clearfiber_add_check(NAME required REQUIRE_PERF OPTIONS --call-graph fp --min-complete 50
                     COMMAND app spin)

# These two must fail.
clearfiber_add_check(NAME broken OPTIONS --call-graph dwarf COMMAND broken)
add_executable(broken broken.c)
target_link_libraries(broken PRIVATE clearfiber::clearfiber)
clearfiber_add_check(NAME failing OPTIONS --call-graph fp COMMAND sh -c "echo 'one; word'; exit 3")
