find_package(GTest REQUIRED)
include(GoogleTest)

# Tests spend their time in the optimised library, so they compile quickly instead. GoogleTest guards its own `else`.
add_compile_options(-O0 -Wno-dangling-else)
add_compile_definitions(STAGECUT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_library(test_support STATIC)
stagecut_add_folders(test_support support)
target_link_libraries(test_support PUBLIC stagecut_core GTest::gmock)

add_subdirectory(fuzz)

file(GLOB core_test_folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} core/*)
add_executable(core-tests)
stagecut_add_folders(core-tests ${core_test_folders})
target_link_libraries(core-tests PRIVATE fuzz_targets GTest::gmock_main)
gtest_discover_tests(core-tests DISCOVERY_MODE PRE_TEST)

find_package(benchmark REQUIRED)
add_executable(engine-bench bench/engine_bench.cpp bench/schedule_bench.cpp bench/trace_bench.cpp)
target_link_libraries(engine-bench PRIVATE test_support benchmark::benchmark)

add_executable(fit-presets bench/fit_presets.cpp)
target_link_libraries(fit-presets PRIVATE stagecut_core)

if(STAGECUT_WINDOW)
  add_subdirectory(ui)
endif()

# Those that run PyTorch or a trainer are skipped unless the interpreter has it; choose one with -DPython3_EXECUTABLE.
find_package(Python3 3.11 COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME command-line COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_cli.py $<TARGET_FILE:stagecut-cli>)
  add_test(NAME installation COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_install.py ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})
  foreach(topic export archives families loop)
    add_test(NAME pytorch-${topic} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/torch/check_${topic}.py $<TARGET_FILE:stagecut-cli>)
    set_tests_properties(pytorch-${topic} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
  foreach(trainer megatron torchtitan deepspeed mindformers)
    add_test(NAME ${trainer}-parser COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/trainers/check_${trainer}.py $<TARGET_FILE:stagecut-cli>)
    set_tests_properties(${trainer}-parser PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endif()

# The first python3 on the path may not be the one that has the system's packages.
function(has_jsonschema result python)
  execute_process(COMMAND ${python} -c "import jsonschema" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(STAGECUT_SCHEMA_PYTHON python3 HINTS /usr/bin VALIDATOR has_jsonschema)
if(STAGECUT_SCHEMA_PYTHON)
  add_test(NAME schemas COMMAND ${STAGECUT_SCHEMA_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_schemas.py $<TARGET_FILE:stagecut-cli>)
else()
  message(WARNING "No python3 has jsonschema, so the schemas are not tested.")
endif()

# The linker may pick these targets' copies of inline functions for the library, which a benchmark would then measure.
target_compile_options(test_support PRIVATE -O1)
target_compile_options(engine-bench PRIVATE -O1)
target_compile_options(fit-presets PRIVATE -O1)
