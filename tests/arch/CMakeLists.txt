clf_register_test(arch_unsupported LABELS build
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/unsupported.sh ${CMAKE_COMMAND} ${PROJECT_SOURCE_DIR}
            -G ${CMAKE_GENERATOR} -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER})

if(CLEARFIBER_TEST_BTI)
    foreach(suffix "" _shared)
        clf_add_test(arch_protection${suffix} SOURCES aarch64/protection_test.c
                     LIBRARIES clearfiber${suffix} clearfiber_internals test_support LABELS unit)
    endforeach()
endif()
