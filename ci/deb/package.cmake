# One .deb with everything that was built. It is not stripped: profiles need the library's names.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME clearfiber)
set(CPACK_PACKAGE_VERSION ${PROJECT_VERSION})
set(CPACK_PACKAGE_CONTACT
    "Clearfiber maintainers <maintainers@users.noreply.clearfiber.example>"
    CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"libclearfiber is a fiber library for C and C++, with a scheduler, locks,
channels and I/O. Other libraries run blocking clients on its fibers, and
mend the stacks of Boost.Context and ucontext. The clearfiber command checks
that perf can read a program's stacks, records and reports profiles, dumps
fibers, and says why requests were slow.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES /\\.git/ ${PROJECT_SOURCE_DIR}/build/ ${PROJECT_BINARY_DIR}/)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/generator.cmake)

# dpkg-shlibdeps finds the rest. It cannot see what the static library needs, nor a dlopen.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(depends "libc6-dev | libc-dev")
if(CLEARFIBER_IO_URING AND CLF_LIBURING_FOUND)
    string(APPEND depends ", liburing-dev")
endif()
if(TARGET clearfiber_sampler)
    string(APPEND depends ", libunwind8")
endif()
set(CPACK_DEBIAN_PACKAGE_DEPENDS "${depends}")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "linux-perf, libc6-dbg")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, gdb, libdebuginfod1")

set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
