add_library(fuzz_targets STATIC)
stagecut_add_folders(fuzz_targets .)
target_link_libraries(fuzz_targets PUBLIC test_support)

# Without libFuzzer the entry points are only compiled, so that they stay right.
if(STAGECUT_FUZZER)
  add_executable(stagecut-fuzz libfuzzer/main.cpp)
  target_link_options(stagecut-fuzz PRIVATE -fsanitize=fuzzer)
else()
  add_library(stagecut-fuzz OBJECT libfuzzer/main.cpp)
endif()
target_link_libraries(stagecut-fuzz PRIVATE fuzz_targets)
target_compile_options(fuzz_targets PRIVATE -O1)
