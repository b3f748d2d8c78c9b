if(NOT TARGET clearfiber_intercept)
    return()
endif()

foreach(topic differential calls locks)
    clf_add_test(intercept_${topic} SOURCES ${topic}_test.c
                 LIBRARIES clearfiber_intercept_shared test_support LABELS intercept)
endforeach()
clf_add_test(intercept_calls_static SOURCES calls_test.c LIBRARIES clearfiber_intercept test_support
             LABELS intercept)
target_compile_options(test_intercept_calls_static PRIVATE -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
clf_add_test(intercept_once SOURCES once_test.cc LIBRARIES clearfiber_intercept_shared test_support
             LABELS intercept)

add_library(intercept_allocator SHARED allocator.c)
target_compile_options(intercept_allocator PRIVATE -fno-builtin -fno-lto)
clf_add_test(intercept_linking SOURCES linking_test.c LABELS intercept
             LIBRARIES clearfiber_intercept_shared intercept_allocator test_support)
clf_add_test(intercept_unbound SOURCES linking_test.c LABELS intercept
             LIBRARIES c clearfiber_intercept_shared test_support)
target_compile_definitions(test_intercept_unbound PRIVATE BEHIND_LIBC)

if(NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(clients)
endif()
