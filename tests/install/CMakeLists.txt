# The directories here are users' projects, which `ci/test install` builds against what it installs.

# guard_exports(NAME TARGET HEADER INCLUDE_DIRECTORY...)
function(guard_exports name target header)
    list(TRANSFORM ARGN PREPEND -I)
    set(list ${CMAKE_CURRENT_SOURCE_DIR}/${name}.exports)
    if(name STREQUAL intercept AND CLF_ARCH STREQUAL aarch64) # where glibc's versions begin later
        file(READ ${list} names)
        string(REPLACE GLIBC_2.3.2 GLIBC_2.17 names "${names}")
        set(list ${CMAKE_CURRENT_BINARY_DIR}/${name}.exports)
        file(WRITE ${list} "${names}")
    endif()
    clf_register_test(exports_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports_test.sh
        $<TARGET_FILE:${target}> ${list} ${header} ${CMAKE_C_COMPILER} ${ARGN})
endfunction()

set(includes ${PROJECT_SOURCE_DIR}/runtime/include ${PROJECT_SOURCE_DIR}/arch/${CLF_ARCH}/include)
guard_exports(library clearfiber_shared ${PROJECT_SOURCE_DIR}/runtime/include/clearfiber.h
              ${includes})
if(TARGET clearfiber_context)
    guard_exports(context clearfiber_context_shared none)
endif()
if(TARGET clearfiber_intercept)
    guard_exports(intercept clearfiber_intercept_shared
                  ${PROJECT_SOURCE_DIR}/runtime/include/clearfiber/intercept.h ${includes})
endif()
if(TARGET clearfiber_sampler)
    guard_exports(sampler clearfiber_sampler
                  ${PROJECT_SOURCE_DIR}/profiler/sampler/include/clearfiber/sampler.h ${includes})
endif()

if(TARGET clearfiber_cli AND NOT CMAKE_CROSSCOMPILING)
    clf_register_test(options_agree COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/options_test.sh
                      $<TARGET_FILE:clearfiber_cli> ${PROJECT_SOURCE_DIR})
endif()

# Built here too, so that our warnings and clang-tidy see them.
add_library(install_consumers OBJECT app.c intercepted.c app.cc add_check/broken.c mended.c)
target_link_libraries(install_consumers PRIVATE clearfiber)
if(TARGET clearfiber_sampler)
    target_sources(install_consumers PRIVATE sampled.c)
    target_link_libraries(install_consumers PRIVATE clearfiber_sampler)
endif()
