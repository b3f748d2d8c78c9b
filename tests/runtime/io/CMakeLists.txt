set(quick backend batch transfer message waits wakeup connection close poll file resolve process
          guest parity)
if(NOT CMAKE_CROSSCOMPILING) # it reads system calls in /proc, where an emulator shows its own
    list(APPEND quick thread)
endif()
set(sources main.c ends.c direct_test.c load_test.c)
foreach(topic ${quick})
    list(APPEND sources ${topic}_test.c)
endforeach()
add_library(io_tests OBJECT ${sources})
target_link_libraries(io_tests PUBLIC clearfiber test_support)
target_link_options(io_tests INTERFACE
    LINKER:--wrap=fsync,--wrap=fdatasync,--wrap=getaddrinfo,--wrap=clock_gettime)

add_executable(test_io)
target_link_libraries(test_io PRIVATE io_tests)
foreach(mode epoll io_uring)
    clf_register_test(io_${mode} LABELS unit COMMAND test_io ${mode} ${quick})
    clf_register_test(io_${mode}_load LABELS io COMMAND test_io ${mode} direct load)
endforeach()
foreach(mode default EPERM ENOSYS ENOMEM unusable)
    clf_register_test(io_${mode} LABELS io COMMAND test_io ${mode} ${quick} direct load)
endforeach()

add_executable(test_io_net main.c ends.c net_test.c buffered_test.c)
target_link_libraries(test_io_net PRIVATE clearfiber test_support)
target_link_options(test_io_net PRIVATE
    LINKER:--wrap=getaddrinfo,--wrap=socket,--wrap=bind,--wrap=connect)
foreach(mode epoll io_uring)
    clf_register_test(io_${mode}_net LABELS unit COMMAND test_io_net ${mode} net buffered)
endforeach()

if(CMAKE_CROSSCOMPILING)
    return()
endif()

# The linker meets the stand-in first, and so leaves the archive's ring out.
add_executable(test_io_no_liburing ${PROJECT_SOURCE_DIR}/runtime/io/no_ring.c)
target_link_libraries(test_io_no_liburing PRIVATE io_tests clearfiber_internals)
clf_register_test(io_no_liburing LABELS io COMMAND test_io_no_liburing no_liburing ${quick})

add_executable(test_io_examples main.c ends.c examples_test.c)
target_link_libraries(test_io_examples PRIVATE clearfiber test_support)
target_compile_definitions(test_io_examples PRIVATE
    HTTP_SERVER="$<TARGET_FILE:example_http_server>" CHECKSUM="$<TARGET_FILE:example_checksum>")
if(PROJECT_IS_TOP_LEVEL)
    add_dependencies(test_io_examples example_http_server example_checksum)
endif()
foreach(mode default epoll io_uring)
    clf_register_test(io_${mode}_examples LABELS io examples
                      COMMAND test_io_examples ${mode} examples)
endforeach()

# add_io_stress(NAME LIBRARY [SANITIZER_FLAG]), on the copies of tests/runtime/sched/stress.
function(add_io_stress name library)
    add_executable(test_io_stress_${name} main.c ends.c stress_test.c)
    target_compile_options(test_io_stress_${name} PRIVATE ${ARGN})
    target_link_libraries(test_io_stress_${name} PRIVATE ${library} test_support ${ARGN})
    if(ARGN)
        set_target_properties(test_io_stress_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
    foreach(mode epoll io_uring)
        clf_register_test(io_${mode}_stress_${name} LABELS io stress
                          COMMAND test_io_stress_${name} ${mode} stress)
    endforeach()
endfunction()

add_io_stress(plain clearfiber_checked)
add_io_stress(tsan clearfiber_checked_tsan -fsanitize=thread)
add_io_stress(asan clearfiber_checked_asan -fsanitize=address)
