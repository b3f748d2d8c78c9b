# The perf-correctness suite: real perf, in both modes, over workloads whose call chains are known.
if(NOT CLEARFIBER_PROFILER)
    return()
endif()
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

set(workloads compute switch deep nested churn fibers scheduler server)
list(TRANSFORM workloads REPLACE ".+" "workloads/\\0.c" OUTPUT_VARIABLE workload_sources)
list(APPEND workload_sources workloads/contexts.c workloads/workload.c workloads/budget.c)
list(APPEND workloads fcontext ucontext)
# On aarch64 the PLT has no CFI, and reading the clocks must not cost a stack.
set_source_files_properties(workloads/budget.c workloads/contexts.c
                            PROPERTIES COMPILE_OPTIONS -fno-plt)

# A tail call would take a function out of its known chain.
set(keep_calls -fno-optimize-sibling-calls)

function(add_workload_program name)
    add_executable(${name} workloads/main.c ${workload_sources})
    target_compile_options(${name} PRIVATE ${keep_calls})
    target_link_libraries(${name} PRIVATE ${ARGN})
    # Lazy binding goes deep, and a sample on a stack's untouched page has no frames.
    target_link_options(${name} PRIVATE -Wl,-z,now)
endfunction()

# add_perf_test(NAME DRIVER PROGRAM ARGUMENT...)
function(add_perf_test name driver program)
    clf_register_test(perf_${name} LABELS perf stacks
        COMMAND ${driver} $<TARGET_FILE:clearfiber_cli> $<TARGET_FILE:${program}> ${ARGN})
endfunction()

clf_add_test(perf_chain SOURCES test_chain.c chain.c LABELS perf stacks)

add_library(perf_driver STATIC chain.c command.c recording.c script.c)
target_link_libraries(perf_driver PUBLIC PkgConfig::JANSSON PkgConfig::CMOCKA)
# This links the workloads only to read their chains.
add_executable(test_perf_workload test_workload.c ${workload_sources})
target_link_libraries(test_perf_workload PRIVATE perf_driver clearfiber clearfiber_context)
add_executable(test_perf_control test_control.c)
target_link_libraries(test_perf_control PRIVATE perf_driver)

find_package(Threads REQUIRED)
add_library_copy(clearfiber_frameless -fomit-frame-pointer)
add_copy_of(clearfiber_context_objects context_frameless -fomit-frame-pointer)
add_workload_program(workload_frameless clearfiber_frameless context_frameless)
if(CLEARFIBER_FRAME_POINTERS)
    set(framed_library clearfiber clearfiber_context)
    set(shared_kind framed)
else()
    add_library_copy(clearfiber_framed ${CLF_FRAME_POINTER_FLAGS})
    add_copy_of(clearfiber_context_objects context_framed ${CLF_FRAME_POINTER_FLAGS})
    set(framed_library clearfiber_framed context_framed)
    set(shared_kind frameless)
endif()
add_workload_program(workload_framed ${framed_library})
add_workload_program(workload_shared clearfiber_shared clearfiber_context_shared)
# One entry for each source is enough for clang-tidy.
set_target_properties(workload_frameless workload_shared PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

foreach(workload ${workloads})
    add_perf_test(${workload} test_perf_workload workload_framed ${workload} framed)
    add_perf_test(${workload}_frameless test_perf_workload workload_frameless ${workload} frameless)
endforeach()
if(CLF_ARCH STREQUAL "x86_64")
    clf_register_test(perf_no_forced_frame_pointer LABELS perf stacks
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/frameless_test.sh $<TARGET_FILE:workload_frameless>
                $<TARGET_FILE:workload_framed>)
endif()
add_perf_test(switch_shared test_perf_workload workload_shared switch ${shared_kind})
add_perf_test(fcontext_shared test_perf_workload workload_shared fcontext ${shared_kind})

add_executable(workload_labels workloads/labels.c workloads/budget.c)
target_compile_options(workload_labels PRIVATE ${keep_calls})
target_link_libraries(workload_labels PRIVATE ${framed_library})
target_link_options(workload_labels PRIVATE -Wl,-z,now)
add_executable(test_perf_labels test_labels.c)
target_link_libraries(test_perf_labels PRIVATE perf_driver)
add_perf_test(labels test_perf_labels workload_labels)

if(NOT CMAKE_CROSSCOMPILING)
    add_executable(test_perf_cxx test_cxx.c)
    target_link_libraries(test_perf_cxx PRIVATE perf_driver)
    foreach(level O0 O2)
        add_executable(workload_cxx_${level} workloads/cxx.cc workloads/budget.c)
        target_compile_options(workload_cxx_${level} PRIVATE -${level} -g1 ${keep_calls} ${CLF_FRAME_POINTER_FLAGS})
        target_link_libraries(workload_cxx_${level} PRIVATE ${framed_library})
        add_perf_test(cxx_${level} test_perf_cxx workload_cxx_${level})
    endforeach()
    set_target_properties(workload_cxx_O0 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()

add_library(control_workload OBJECT workloads/control.c workloads/budget.c)
target_include_directories(control_workload PRIVATE ../controls)
target_compile_options(control_workload PRIVATE ${keep_calls} ${CLF_FRAME_POINTER_FLAGS})
foreach(control sound data_in_fp code_in_fp no_cfi no_undefined boost)
    if(TARGET control_${control})
        add_executable(workload_${control})
        target_link_libraries(workload_${control} PRIVATE control_workload control_${control})
        add_perf_test(control_${control} test_perf_control workload_${control} ${control})
    else()
        clf_register_test(perf_control_${control} LABELS perf stacks
            COMMAND sh -c "echo 'Skipped: control_${control} was not built' && exit 77")
    endif()
endforeach()
add_perf_test(control_frameless test_perf_workload workload_frameless compute control)
add_perf_test(control_small_copy test_perf_control workload_framed small_copy)

# A real CPU favours some instructions, so this holds only where an emulator counts them.
if(CLEARFIBER_TEST_GUEST)
    add_executable(test_perf_every_instruction aarch64/test_every_instruction.c)
    target_include_directories(test_perf_every_instruction PRIVATE .)
    target_link_libraries(test_perf_every_instruction
                          PRIVATE perf_driver clearfiber clearfiber_internals)
    add_perf_test(every_instruction test_perf_every_instruction workload_framed)
endif()
