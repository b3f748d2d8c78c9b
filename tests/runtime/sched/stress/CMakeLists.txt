# Seeded stress, against copies of the library whose invariants are on.
set(expect ${PROJECT_SOURCE_DIR}/tests/tools/expect.sh)
set(sources main.c coincide.c memory.c mix.c world.c ../../sync/subjects.c)

# These run while a sanitizer is between two stacks. A source's properties are per directory.
set_source_files_properties(${PROJECT_SOURCE_DIR}/runtime/coro/detour.c
    ${PROJECT_SOURCE_DIR}/runtime/coro/tools.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)

# add_stress_program(NAME LIBRARY [SANITIZER_FLAG])
function(add_stress_program name library)
    add_executable(stress_${name} ${sources})
    target_compile_options(stress_${name} PRIVATE ${ARGN})
    target_link_libraries(stress_${name} PRIVATE ${library} test_support ${ARGN})
    if(ARGN)
        set_target_properties(stress_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
endfunction()

# add_stress_test(LABEL PROGRAM SCENE WORKERS ROUNDS). The number of workers is also the seed.
function(add_stress_test label program scene workers rounds)
    set(name stress_${program}_${scene}_${workers})
    if(NOT label STREQUAL stress)
        string(APPEND name _short)
    endif()
    clf_register_test(${name} LABELS ${label}
                      COMMAND stress_${program} ${scene} ${workers} ${rounds} ${workers})
endfunction()

# Valgrind 3.19 cannot read clang's DWARF 5.
add_compile_options(-gdwarf-4)
target_compile_options(test_support PRIVATE -gdwarf-4)

add_library_copy(clearfiber_checked -DCLF_CHECK_INVARIANTS -gdwarf-4)
target_compile_options(clearfiber_checked PRIVATE $<$<COMPILE_LANGUAGE:ASM>:-gdwarf-4>)
add_stress_program(plain clearfiber_checked)
add_stress_test(unit plain mix 4 2)
add_stress_test(unit plain buffer 2 200)
foreach(workers 1 2 4 16)
    add_stress_test(stress plain mix ${workers} 50)
endforeach()
foreach(scene cond channel mutex)
    add_stress_test(stress plain ${scene} 8 1000000)
endforeach()
add_stress_test(stress plain buffer 4 10000)
add_stress_test(stress plain counter 2 1000000)

if(CMAKE_CROSSCOMPILING)
    return()
endif()

add_stress_program(faulty clearfiber_checked)
target_sources(stress_faulty PRIVATE faults.c hang.c)
target_link_options(stress_faulty PRIVATE
    LINKER:--wrap=clf_channel_send,--wrap=clf_mutex_unlock,--wrap=clf_sleep)
foreach(fault lost doubled)
    clf_register_test(stress_catches_${fault} LABELS stress COMMAND ${expect} fails
        "not true: !is_${fault}" env FAULT=${fault} $<TARGET_FILE:stress_faulty> mix 2 50)
endforeach()
clf_register_test(stress_catches_hang LABELS stress COMMAND ${expect} fails
    "reached the planted hang.*not true: !has_hung" env FAULT=hang $<TARGET_FILE:stress_faulty> mix 2 50)

# ThreadSanitizer must not instrument the library, as gcc's LTO would. Without LTO, the plain
# copy is already uninstrumented.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_FLAGS MATCHES -flto)
    add_library_copy(clearfiber_checked_tsan -DCLF_CHECK_INVARIANTS -fno-lto)
else()
    add_library(clearfiber_checked_tsan ALIAS clearfiber_checked)
endif()
add_stress_program(tsan clearfiber_checked_tsan -fsanitize=thread)
add_library_copy(clearfiber_checked_asan -DCLF_CHECK_INVARIANTS -fsanitize=address)
add_stress_program(asan clearfiber_checked_asan -fsanitize=address)
foreach(sanitizer asan tsan)
    foreach(workers 1 2 4 16)
        add_stress_test(stress ${sanitizer} mix ${workers} 6)
    endforeach()
    foreach(scene cond channel mutex)
        add_stress_test(stress ${sanitizer} ${scene} 8 10000)
    endforeach()
    add_stress_test(stress ${sanitizer} free 4 50)
    add_stress_test(stress ${sanitizer} buffer 4 500)
    add_stress_test(tools ${sanitizer} mix 4 1)
    add_stress_test(tools ${sanitizer} free 2 3)
endforeach()
add_stress_test(tools tsan buffer 2 50)

clf_register_test(stress_tsan_counter LABELS stress tools
    COMMAND ${expect} silent $<TARGET_FILE:stress_tsan> counter 2 10000)
clf_register_test(stress_tsan_race LABELS stress tools
    COMMAND ${expect} fails "data race.*('left'.*'right'|'right'.*'left')"
            $<TARGET_FILE:stress_tsan> race 2 10000)
# The sweep reads and frees parts of stacks that these tools watch.
foreach(tool asan tsan valgrind)
    add_executable(sweep_${tool} ../sweep_test.c)
    set_target_properties(sweep_${tool} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    target_link_libraries(sweep_${tool} PRIVATE test_support PkgConfig::CMOCKA)
    target_link_options(sweep_${tool} PRIVATE LINKER:--wrap=madvise)
endforeach()
target_link_libraries(sweep_asan PRIVATE clearfiber_checked_asan -fsanitize=address)
target_link_libraries(sweep_tsan PRIVATE clearfiber_checked_tsan -fsanitize=thread)
target_compile_options(sweep_tsan PRIVATE -fsanitize=thread)
target_link_libraries(sweep_valgrind PRIVATE clearfiber_checked)
set(scene a_fiber_that_goes_deep_again_shrinks_again)
foreach(tool asan tsan)
    clf_register_test(sweep_${tool} LABELS tools
        COMMAND ${expect} says "OK . ${scene}" $<TARGET_FILE:sweep_${tool}> ${scene})
endforeach()
clf_register_test(sweep_valgrind LABELS tools
    COMMAND ${expect} says "OK . ${scene}" valgrind -q --error-exitcode=1
            $<TARGET_FILE:sweep_valgrind> ${scene})

# Valgrind runs one thread at a time, and by default may never leave one that spins.
clf_register_test(stress_valgrind LABELS tools
    COMMAND ${expect} silent valgrind -q --error-exitcode=1 --leak-check=full --fair-sched=yes
            $<TARGET_FILE:stress_plain> mix 4 2)
