# Cross-compiles for aarch64 with Debian's gcc, or with clang:
#     cmake --toolchain ci/aarch64.cmake [-DCLEARFIBER_CROSS_CLANG=ON] [-DCMAKE_SYSROOT=DIR]
# The library needs no sysroot. The command and the tests take their libraries
# from the one that `ci/arm64-guest prepare` makes.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(triple aarch64-linux-gnu)

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CLEARFIBER_CROSS_CLANG)
if(CLEARFIBER_CROSS_CLANG)
    set(CMAKE_C_COMPILER clang)
    set(CMAKE_CXX_COMPILER clang++)
    foreach(language C CXX ASM)
        set(CMAKE_${language}_COMPILER_TARGET ${triple})
    endforeach()
else()
    set(CMAKE_C_COMPILER ${triple}-gcc)
    set(CMAKE_CXX_COMPILER ${triple}-g++)
endif()

set(CMAKE_FIND_ROOT_PATH /usr/${triple})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
    set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(ENV{PKG_CONFIG_SYSROOT_DIR} "${CMAKE_SYSROOT}")
set(ENV{PKG_CONFIG_LIBDIR} "${CMAKE_SYSROOT}/usr/lib/${triple}/pkgconfig")
