find_package(Qt6 REQUIRED COMPONENTS Widgets Test)

add_executable(window-tests)
stagecut_add_folders(window-tests .)
target_link_libraries(window-tests PRIVATE test_support stagecut_ui Qt6::Test)
gtest_discover_tests(window-tests DISCOVERY_MODE PRE_TEST)

find_package(benchmark REQUIRED)
add_executable(window-bench)
stagecut_add_folders(window-bench bench)
target_link_libraries(window-bench PRIVATE test_support stagecut_ui Qt6::Test benchmark::benchmark)

if(CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize=thread")
  target_sources(window-tests PRIVATE tsan/handoffs.cpp)
  file(STRINGS tsan/handoffs.cpp definitions REGEX "^#define .*\"_Z")
  string(REGEX MATCHALL "_Z[A-Za-z0-9]+" symbols "${definitions}")
  list(TRANSFORM symbols PREPEND "LINKER:--wrap=")
  target_link_options(window-tests PRIVATE ${symbols})
endif()
