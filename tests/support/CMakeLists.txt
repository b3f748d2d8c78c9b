add_library(test_support STATIC child.c process.c)
target_link_libraries(test_support PUBLIC PkgConfig::CMOCKA)
