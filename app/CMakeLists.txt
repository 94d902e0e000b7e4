find_package(CLI11 REQUIRED)

# CLI11 is slow to optimise fully. But the linker may pick these copies of inline functions for the library, so not -O0.
add_compile_options(-O1)

add_library(stagecut_arguments STATIC plan_arguments.cpp)
target_link_libraries(stagecut_arguments PUBLIC stagecut_core CLI11::CLI11)

add_executable(stagecut-cli)
stagecut_add_folders(stagecut-cli cli)
target_link_libraries(stagecut-cli PRIVATE stagecut_arguments)

if(STAGECUT_WINDOW)
  add_executable(stagecut window_main.cpp)
  target_link_libraries(stagecut PRIVATE stagecut_arguments stagecut_ui)
  endif()
