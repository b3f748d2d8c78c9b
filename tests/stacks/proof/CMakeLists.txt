# tracer/    single-steps a subject and judges both walks at each instruction; see proof.h
# subjects/  the programs that it steps; see request.h
# survival/  signals and register values at full speed, with no tracer
# x86_64/, aarch64/   every line that knows a register
pkg_check_modules(LIBUNWIND REQUIRED IMPORTED_TARGET libunwind-generic)
include_directories(. ${CLF_ARCH})

add_executable(proof_tracer tracer/coverage.c tracer/image.c tracer/judge.c tracer/main.c
                            tracer/progress.c tracer/shadow.c tracer/signing.c tracer/trace.c
                            tracer/walk.c)
target_include_directories(proof_tracer PRIVATE tracer)
target_link_libraries(proof_tracer PRIVATE PkgConfig::LIBUNWIND)

# Made with the build, so that the machine that runs the proof needs no tools.
function(add_listing name objects listing)
    set(assembly "$<FILTER:$<TARGET_OBJECTS:${objects}>,INCLUDE,\\.S\\.o$>")
    add_custom_command(OUTPUT ${listing}
        COMMAND ${CMAKE_COMMAND} -DOBJDUMP=${CMAKE_OBJDUMP} "-DOBJECTS=${assembly}"
                -DLISTING=${listing} -P ${CMAKE_CURRENT_SOURCE_DIR}/disassemble.cmake
        DEPENDS ${objects} "${assembly}" disassemble.cmake VERBATIM)
    add_custom_target(${name} ALL DEPENDS ${listing})
endfunction()
set(listing ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/proof_assembly.txt)
add_listing(proof_listing clearfiber_objects ${listing})

set(tracer $<TARGET_FILE:proof_tracer>)
if(NOT CLEARFIBER_FRAME_POINTERS)
    list(APPEND tracer --no-frame-pointers)
endif()
set(our_stacks --switch clf_switch --root clf_fiber_root --root clf_coro_start)
set(our_switch ${our_stacks} --listing ${listing})

# The tracer ends a subject that makes no progress. ctest's limit is for a hang of the tracer.
function(add_traced_test name)
    clf_register_test(${name} LABELS proof TIMEOUT 3600 COMMAND ${ARGN})
endfunction()

# A C++ runtime in the process is all that it takes to select the C++ routes.
set(cxx_runtime -Wl,--no-as-needed stdc++)

# A C program and a C++ program take different routes, so only the two together cover the switch.
foreach(suffix "" _shared)
    set(c proof_subject_c${suffix})
    set(cxx proof_subject_cxx${suffix})
    add_executable(${c} subjects/coroutines.c subjects/subject.c)
    add_executable(${cxx} subjects/coroutines.c subjects/subject.c subjects/exceptions.cc)
    target_link_libraries(${c} PRIVATE clearfiber${suffix} clearfiber_internals m)
    target_link_libraries(${cxx} PRIVATE clearfiber${suffix} clearfiber_internals m)
    foreach(subject ${c}_direct ${cxx}_direct)
        add_executable(${subject} subjects/direct.c subjects/scheduling.c subjects/subject.c)
        target_link_libraries(${subject} PRIVATE clearfiber${suffix})
        if(NOT suffix)
            target_link_libraries(${subject} PRIVATE clearfiber_internals)
            target_compile_definitions(${subject} PRIVATE SEES_INSIDE)
        endif()
    endforeach()
    target_link_libraries(${cxx}_direct PRIVATE ${cxx_runtime})
    add_traced_test(proof_steps${suffix}
        ${tracer} ${our_switch} --signals $<TARGET_FILE:${c}> $<TARGET_FILE:${cxx}>
        $<TARGET_FILE:${c}_direct> $<TARGET_FILE:${cxx}_direct>)
endforeach()
add_traced_test(proof_catches_unreached
    ${tracer} ${our_switch} --expect unreached $<TARGET_FILE:proof_subject_c>)

# The rest of the scheduler adds no assembly to cover.
foreach(suffix "" _shared)
    add_executable(proof_subject_fibers${suffix} subjects/fibers.c subjects/scheduling.c
                                                 subjects/subject.c)
    target_link_libraries(proof_subject_fibers${suffix} PRIVATE clearfiber${suffix})
    add_traced_test(proof_fibers${suffix}
        ${tracer} ${our_stacks} --signals $<TARGET_FILE:proof_subject_fibers${suffix}>)
endforeach()

if(TARGET clearfiber_context)
    set(context_listing ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/proof_context_assembly.txt)
    add_listing(proof_context_listing clearfiber_context_objects ${context_listing})
    foreach(suffix "" _shared)
        set(subject proof_subject_context${suffix})
        add_executable(${subject} subjects/contexts.c subjects/subject.c)
        target_link_libraries(${subject} PRIVATE clearfiber_context${suffix} clearfiber_internals m)
        if(suffix) # some paths are reached only by changing what the shared library hides
            set(coverage --allow unreached)
        else()
            target_compile_definitions(${subject} PRIVATE SEES_INSIDE)
        endif()
        add_traced_test(proof_context${suffix}
            ${tracer} --switch jump_fcontext --switch swapcontext --called --saver getcontext
            --root clf_fiber_root --root clf_context_start --listing ${context_listing} --signals
            ${coverage} $<TARGET_FILE:${subject}>)
    endforeach()
endif()

# add_hang_test(HANG PATTERN [TRACER_OPTION...])
add_executable(proof_subject_hangs subjects/hangs.c subjects/subject.c)
target_link_libraries(proof_subject_hangs PRIVATE clearfiber)
function(add_hang_test hang pattern)
    add_traced_test(proof_catches_${hang} ${PROJECT_SOURCE_DIR}/tests/tools/expect.sh fails
        "stuck in scene [0-9]+, which began at main.*${pattern}"
        env HANG=${hang} ${tracer} ${our_stacks} ${ARGN} $<TARGET_FILE:proof_subject_hangs>)
endfunction()

set(sleeping_worker "state S.*walked:.* clf_worker_run")
add_hang_test(deadlock "${sleeping_worker}.*${sleeping_worker}")
add_hang_test(stepped_loop "stepped: .*pc: +spin_until_done" --max-steps 1000)
add_hang_test(full_speed_loop "at full speed: .*state R.*pc: +spin_until_done" --max-cpu 1)
# One thread spins far past its limit, but for another that is still at work.
add_traced_test(proof_passes_slow
    env HANG=none ${tracer} ${our_stacks} --max-steps 1000 $<TARGET_FILE:proof_subject_hangs>)

# The tracer fails unless it finds just the faults that the options name.
function(add_control_test name variant)
    add_executable(proof_subject_${variant} subjects/control.c)
    target_link_libraries(proof_subject_${variant} PRIVATE control_${variant})
    add_traced_test(${name}
        ${tracer} --called ${ARGN} $<TARGET_FILE:proof_subject_${variant}>)
endfunction()

set(control_switch --switch control_switch --root control_root --root control_start)
add_control_test(proof_passes_sound sound ${control_switch})
add_control_test(proof_catches_no_cfi no_cfi ${control_switch} --expect no-cfi)
add_control_test(proof_catches_no_restore no_restore ${control_switch} --expect outside-copy)
add_control_test(proof_catches_no_undefined no_undefined ${control_switch} --expect past-root)
add_control_test(proof_catches_zero_return zero_return ${control_switch} --expect past-root)
if(CLEARFIBER_FRAME_POINTERS)
    add_control_test(proof_catches_data_in_fp data_in_fp ${control_switch} --expect data-in-fp)
    add_control_test(proof_catches_code_in_fp code_in_fp ${control_switch} --expect code-in-fp)
    set(boost_fp_faults --expect code-in-fp --allow fp-wrong)
endif()

if(TARGET control_boost AND CLF_ARCH STREQUAL aarch64)
    # A first switch lands in the function itself, with whatever x29 the new stack held: 0 here.
    add_control_test(proof_catches_boost boost --switch jump_fcontext --root make_fcontext
        --root control_root --expect no-cfi --expect landing --allow fp-wrong)
elseif(TARGET control_boost)
    # A first switch lands in make_fcontext, which then poses as the function's caller.
    add_control_test(proof_catches_boost boost --switch jump_fcontext
        --root make_fcontext --root make_fcontext --expect no-cfi ${boost_fp_faults})
else()
    clf_register_test(proof_catches_boost LABELS proof
        COMMAND sh -c "echo 'skipped: Boost.Context is not installed' && exit 77")
endif()

add_library(proof_hold_wide OBJECT survival/hold.c)
target_compile_definitions(proof_hold_wide PRIVATE HOLD_WIDE)
target_link_libraries(proof_hold_wide PRIVATE clearfiber)
add_library(proof_hold OBJECT survival/registers.c survival/hold.c ${CLF_ARCH}/patterns.S)
target_link_libraries(proof_hold PRIVATE clearfiber PkgConfig::CMOCKA)
set(registers $<TARGET_OBJECTS:proof_hold> $<TARGET_OBJECTS:proof_hold_wide>)

clf_add_test(proof_registers SOURCES ${registers} LIBRARIES clearfiber LABELS proof registers)
clf_add_test(proof_registers_shared SOURCES ${registers} LIBRARIES clearfiber_shared LABELS proof registers)
clf_add_test(proof_registers_cxx SOURCES ${registers} LIBRARIES clearfiber ${cxx_runtime}
             LABELS proof registers)
clf_add_test(proof_signals SOURCES survival/signals.c LIBRARIES clearfiber LABELS proof)
clf_add_test(proof_signals_cxx SOURCES survival/signals.c LIBRARIES clearfiber ${cxx_runtime}
             LABELS proof)
# GNU ld gives aarch64's PLT no CFI, so these call cmocka as the library calls libc.
target_compile_options(test_proof_signals PRIVATE -fno-plt)
target_compile_options(test_proof_signals_cxx PRIVATE -fno-plt)

if(CLF_ARCH STREQUAL x86_64)
    set(here ${CMAKE_CURRENT_SOURCE_DIR})
    foreach(compiler gcc clang)
        clf_register_test(proof_avx512_code_${compiler} LABELS proof
            COMMAND ${here}/x86_64/wide_across_jump.sh ${compiler} ${here}/survival/hold.c
                    -I${here}/x86_64 -I${PROJECT_SOURCE_DIR}/runtime/include
                    -I${PROJECT_SOURCE_DIR}/arch/x86_64/include)
    endforeach()
endif()

if(CLEARFIBER_TEST_GUEST)
    clf_add_test(proof_guest_drops_stale_code SOURCES aarch64/stale_code.c LABELS proof)
endif()
