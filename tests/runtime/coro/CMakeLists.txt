foreach(topic switch fp misuse options cleanup overflow)
    clf_add_test(coro_${topic} SOURCES ${topic}_test.c LIBRARIES clearfiber test_support m
                 LABELS unit)
endforeach()
target_link_libraries(test_coro_fp PRIVATE clearfiber_internals)
target_compile_options(test_coro_fp PRIVATE -frounding-math)
target_compile_options(test_coro_cleanup PRIVATE -fexceptions -frounding-math)

clf_add_test(coro_shrink SOURCES shrink_test.c LIBRARIES clearfiber clearfiber_internals test_support
             LABELS unit)
find_package(Boost QUIET CONFIG COMPONENTS context)
if(TARGET Boost::context)
    target_link_libraries(test_coro_shrink PRIVATE Boost::context)
    target_compile_definitions(test_coro_shrink PRIVATE WITH_BOOST)
endif()

if(TARGET clearfiber_context) # whose ucontexts have another mark at their top
    clf_register_test(coro_shrink_on_our_ucontexts LABELS unit COMMAND env
        LD_PRELOAD=$<TARGET_FILE:clearfiber_context_shared> $<TARGET_FILE:test_coro_shrink>)
endif()

clf_add_test(coro_switch_shared SOURCES switch_test.c LIBRARIES clearfiber_shared test_support
             LABELS unit)

# A C++ runtime in the process selects other routes.
foreach(topic switch misuse)
    clf_add_test(coro_${topic}_cxx SOURCES ${topic}_test.c LIBRARIES clearfiber test_support
                 LABELS unit)
    target_link_libraries(test_coro_${topic}_cxx PRIVATE -Wl,--no-as-needed stdc++)
endforeach()

foreach(suffix "" _shared)
    clf_add_test(coro_exceptions${suffix} SOURCES exceptions_test.cc
                 LIBRARIES clearfiber${suffix} test_support LABELS unit)
    target_compile_options(test_coro_exceptions${suffix} PRIVATE -Wpedantic)
endforeach()
