# From glibc 2.34 dlsym allocates nothing, and 2.35 has every function that is replaced.
include(CheckSymbolExists)
check_symbol_exists(epoll_pwait2 sys/epoll.h CLF_HAVE_EPOLL_PWAIT2)
if(NOT CLF_HAVE_GLIBC OR NOT CLF_HAVE_EPOLL_PWAIT2)
    message(STATUS "clearfiber: building without libclearfiber-intercept, which needs glibc 2.35")
    return()
endif()

add_library(clearfiber_intercept_objects OBJECT
    aside.c
    cond.c
    finishing.c
    fortified.c
    lookups.c
    lot.c
    mutex.c
    next.c
    once.c
    polls.c
    rwlock.c
    scope.c
    signals.c
    sleeps.c
    sockets.c
    transfer.c
    transfer_hooks.c
    whole.c)
target_link_libraries(clearfiber_intercept_objects PRIVATE clearfiber_internals)
# A sanitizer calls the hooks while it starts. Fortified headers would define them as well. Callers
# may pass NULL where the headers say that they must not, and get EFAULT. And LTO does not see the
# hooks' other names.
target_compile_options(clearfiber_intercept_objects PRIVATE
    -fasynchronous-unwind-tables -fno-plt -fno-sanitize=all -fno-lto -U_FORTIFY_SOURCE
    -fno-delete-null-pointer-checks)
# Exceptions and cancels pass through these two.
set_source_files_properties(cond.c once.c PROPERTIES COMPILE_OPTIONS -fexceptions)
set_target_properties(clearfiber_intercept_objects PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

add_library(clearfiber_intercept STATIC $<TARGET_OBJECTS:clearfiber_intercept_objects>)
add_library(clearfiber_intercept_shared SHARED $<TARGET_OBJECTS:clearfiber_intercept_objects>)
add_library(clearfiber::intercept ALIAS clearfiber_intercept)
add_library(clearfiber::intercept_shared ALIAS clearfiber_intercept_shared)
target_link_libraries(clearfiber_intercept PUBLIC clearfiber)
target_link_libraries(clearfiber_intercept_shared PUBLIC clearfiber_shared)

if(CLF_ARCH STREQUAL x86_64)
    set(CLF_COND_VERSION GLIBC_2.3.2)
else()
    set(CLF_COND_VERSION GLIBC_2.17)
endif()
set(version_script ${CMAKE_CURRENT_BINARY_DIR}/versions.map)
configure_file(libclearfiber-intercept.map.in ${version_script} @ONLY)
set_target_properties(clearfiber_intercept PROPERTIES
    OUTPUT_NAME clearfiber-intercept EXPORT_NAME intercept)
set_target_properties(clearfiber_intercept_shared PROPERTIES
    OUTPUT_NAME clearfiber-intercept EXPORT_NAME intercept_shared
    VERSION ${PROJECT_VERSION} SOVERSION 1
    LINK_DEPENDS ${version_script} INSTALL_RPATH "$ORIGIN")
# nodelete and now: as for libclearfiber.
target_link_options(clearfiber_intercept_shared PRIVATE
    LINKER:--version-script=${version_script} LINKER:-z,nodelete LINKER:-z,now)

if(NOT CLEARFIBER_INSTALL)
    if(NOT PROJECT_IS_TOP_LEVEL)
        set_target_properties(clearfiber_intercept_objects clearfiber_intercept
                              clearfiber_intercept_shared PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
    return()
endif()
configure_file(clearfiber-intercept.pc.in clearfiber-intercept.pc @ONLY)
install(TARGETS clearfiber_intercept clearfiber_intercept_shared EXPORT clearfiberTargets)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/clearfiber-intercept.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
