# The library under debuggers, sanitizers and other people's profilers.
set(expect ${CMAKE_CURRENT_SOURCE_DIR}/expect.sh)
set(debuggers ${CMAKE_CURRENT_SOURCE_DIR}/debuggers.sh)

add_executable(tools_unwinders unwinders.c innermost.c)
target_link_libraries(tools_unwinders PRIVATE clearfiber clearfiber_internals)
if(TARGET clearfiber_context)
    add_executable(tools_unwinders_context unwinders_context.c innermost.c)
    target_link_libraries(tools_unwinders_context
                          PRIVATE clearfiber_context clearfiber clearfiber_internals)
endif()
if(CMAKE_CROSSCOMPILING)
    return() # ci/stages/aarch64 takes its core to this machine's debuggers
endif()

function(add_tool_test name)
    clf_register_test(tools_${name} LABELS tools COMMAND ${ARGN})
endfunction()

add_tool_test(debuggers ${debuggers} $<TARGET_FILE:tools_unwinders>)
foreach(linking static static-pie)
    add_executable(tools_unwinders_${linking} unwinders.c innermost.c)
    target_compile_definitions(tools_unwinders_${linking} PRIVATE FULLY_STATIC)
    target_compile_options(tools_unwinders_${linking} PRIVATE -fPIE)
    target_link_libraries(tools_unwinders_${linking} PRIVATE clearfiber clearfiber_internals
                          -${linking})
    set_target_properties(tools_unwinders_${linking} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    add_tool_test(debuggers_${linking} ${debuggers} $<TARGET_FILE:tools_unwinders_${linking}>)
endforeach()
if(TARGET clearfiber_context)
    add_executable(tools_unwinders_context_static unwinders_context.c innermost.c)
    target_compile_definitions(tools_unwinders_context_static PRIVATE FULLY_STATIC)
    target_link_libraries(tools_unwinders_context_static
                          PRIVATE clearfiber_context clearfiber clearfiber_internals -static)
    set_target_properties(tools_unwinders_context_static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    foreach(kind fcontext ucontext)
        foreach(suffix "" _static)
            add_tool_test(debuggers_${kind}${suffix} env CONTEXT=${kind} ${debuggers}
                          $<TARGET_FILE:tools_unwinders_context${suffix}>)
        endforeach()
    endforeach()
endif()
add_executable(tools_unwinders_control unwinders_control.c)
target_link_libraries(tools_unwinders_control PRIVATE control_zero_return)
add_tool_test(debuggers_catch_a_bad_root ${expect} fails "FAILED: gdb: [a-z_ ]*control_root [?]{2}"
              ${debuggers} $<TARGET_FILE:tools_unwinders_control>)

if(CLF_ARCH STREQUAL x86_64)
    add_tool_test(elf_marks ${CMAKE_CURRENT_SOURCE_DIR}/elf_marks.sh ${CMAKE_C_COMPILER}
                  $<TARGET_FILE:clearfiber_shared>
                  "$<FILTER:$<TARGET_OBJECTS:clearfiber_objects>,INCLUDE,switch\\.S\\.o$>")
endif()

if(TARGET workload_framed)
    find_library(GPERFTOOLS_PROFILER libprofiler.so.0)
    if(GPERFTOOLS_PROFILER)
        add_tool_test(gperftools ${expect} says "interrupts/evictions/bytes = [1-9][0-9]+/"
                      env LD_PRELOAD=${GPERFTOOLS_PROFILER} CPUPROFILE=switch.prof
                      CPUPROFILE_REALTIME=1 CPUPROFILE_FREQUENCY=4000
                      $<TARGET_FILE:workload_framed> switch)
    else()
        add_tool_test(gperftools ${expect} silent libgoogle-perftools4)
    endif()
endif()

# Only the program is sanitized. The library is the ordinary build, as installed.
function(add_scenes name library)
    add_executable(tools_${name} scenes.cc)
    # Valgrind 3.19 cannot read clang's DWARF 5.
    target_compile_options(tools_${name} PRIVATE ${ARGN} ${CLF_FRAME_POINTER_FLAGS} -gdwarf-4)
    target_link_libraries(tools_${name} PRIVATE ${library} ${ARGN})
    if(ARGN)
        set_target_properties(tools_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
endfunction()

set(calls "third_call.*second_call.*first_call")
set(whole_stack "${calls}.*clf_coro_start.*clf_fiber_root")

foreach(suffix "" _shared)
    add_scenes(asan${suffix} clearfiber${suffix} -fsanitize=address)
    add_scenes(tsan${suffix} clearfiber${suffix} -fsanitize=thread)
    set(asan $<TARGET_FILE:tools_asan${suffix}>)
    set(tsan $<TARGET_FILE:tools_tsan${suffix}>)
    foreach(fake_stacks 0 1)
        set(options env ASAN_OPTIONS=detect_stack_use_after_return=${fake_stacks})
        set(name asan${suffix}_${fake_stacks})
        foreach(scene clean exit exit_beside exit_crowd exit_late many)
            add_tool_test(${name}_${scene} ${expect} silent ${options} ${asan} ${scene})
        endforeach()
        add_tool_test(${name}_leak ${expect} fails "Direct leak of 100 .*hold_memory"
                      ${options} ${asan} leak)
        add_tool_test(${name}_heap ${expect} fails "heap-buffer-overflow.*${whole_stack}"
                      ${options} ${asan} heap)
        add_tool_test(${name}_array ${expect} fails "stack-buffer-overflow.*${whole_stack}"
                      ${options} ${asan} array)
    endforeach()
    add_tool_test(asan${suffix}_recursion ${expect} fails
                  "stack overflow in coroutine .scene.*256 KiB.*${whole_stack}" ${asan} recursion)
    add_tool_test(tsan${suffix}_clean ${expect} silent ${tsan} clean)
    # ThreadSanitizer keeps stacks of its own, of instrumented functions only.
    add_tool_test(tsan${suffix}_race ${expect} fails "data race.*${calls}.*${calls}.*'scene'"
                  ${tsan} race)
endforeach()

add_scenes(plain clearfiber)
set(valgrind valgrind --error-exitcode=1 --leak-check=full --default-suppressions=no)
# Without -q, which would hide the warning about switching stacks.
add_tool_test(valgrind_clean ${expect} says "Command: [^ ]+ clean (==[0-9]+== +)+HEAP SUMMARY"
              ${valgrind} $<TARGET_FILE:tools_plain> clean)
add_tool_test(valgrind_heap ${expect} fails "Invalid write.*${whole_stack}"
              ${valgrind} $<TARGET_FILE:tools_plain> heap)

if(CMAKE_C_COMPILER_ID STREQUAL Clang)
    add_executable(tools_msan unwinders.c innermost.c)
    target_compile_options(tools_msan PRIVATE -fsanitize=memory)
    target_link_libraries(tools_msan PRIVATE clearfiber clearfiber_internals -fsanitize=memory)
    add_tool_test(msan_is_refused ${expect} fails "^clearfiber: MemorySanitizer cannot follow"
                  $<TARGET_FILE:tools_msan>)
endif()
