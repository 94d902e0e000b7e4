cmake_minimum_required(VERSION 3.25)
project(Stagecut VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Inspector for pipeline-parallel training plans")

option(STAGECUT_WINDOW "Build the window, which needs Qt 6" ON)
option(STAGECUT_TESTS "Build the tests and benchmarks" ON)
option(STAGECUT_FUZZER "Build the libFuzzer program, which needs Clang" OFF)
option(STAGECUT_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# Designated initialisers leave members at their defaults on purpose. Contraction would make results depend on the CPU.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor -Woverloaded-virtual -Wold-style-cast
                    -Wno-missing-field-initializers -ffp-contract=off $<$<BOOL:${STAGECUT_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports these inside its own std::string and std::vector once they are inlined.
  add_compile_options(-Wno-restrict -Wno-array-bounds -Wno-stringop-overflow -Wno-stringop-overread -Wno-maybe-uninitialized)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_compile_options(-Wno-deprecated-declarations) # which it reports inside GCC 12's std::stable_sort
endif()

# Adds the sources of each folder to a target. With CMAKE_UNITY_BUILD a folder is one translation unit, so the compiler
# and clang-tidy parse the library headers once for each folder, not once for each file.
function(stagecut_add_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(folder ${ARGN})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
    string(MAKE_C_IDENTIFIER ${folder} group)
    target_sources(${target} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

add_subdirectory(core)
if(STAGECUT_WINDOW)
  add_subdirectory(ui)
endif()
add_subdirectory(app)
include(cmake/install.cmake)
if(STAGECUT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
