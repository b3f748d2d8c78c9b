add_library(test_support STATIC child.c process.c)
target_link_libraries(test_support PUBLIC PkgConfig::CMOCKA)

option(CLEARFIBER_TEST_GUEST "The tests will run in the guest of ci/test aarch64" OFF)
option(CLEARFIBER_TEST_BTI "Enforce BTI in every test; needs -mbranch-protection=standard" OFF)
mark_as_advanced(CLEARFIBER_TEST_GUEST CLEARFIBER_TEST_BTI)
if(CLEARFIBER_TEST_BTI)
    add_library(test_enforce_bti OBJECT aarch64/enforce_bti.c)
    target_sources(test_enforce_bti PRIVATE aarch64/padded_libc.c)
    target_sources(clearfiber_shared PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/aarch64/padded_libc.c)
    # Lazy binding jumps to the head of the PLT, which has no landing pad in an unmarked program.
    target_link_options(test_enforce_bti INTERFACE LINKER:-z,now)
endif()
