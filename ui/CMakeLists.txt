find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets)

# Each folder may include only those before it. `./run lint` reads the order from this list.
set(UI_FOLDERS document widgets dialogs graph panels inspector learn window)

add_library(stagecut_ui STATIC)
stagecut_add_folders(stagecut_ui ${UI_FOLDERS})
set_target_properties(stagecut_ui PROPERTIES AUTOMOC ON)
target_link_libraries(stagecut_ui PUBLIC stagecut_core Qt6::Widgets)
target_compile_definitions(stagecut_ui PUBLIC QT_NO_KEYWORDS PRIVATE STAGECUT_SAMPLES_DIR="${PROJECT_SOURCE_DIR}/samples")

# The time goes into Qt and the core library, so more optimisation here would only slow the build.
target_compile_options(stagecut_ui PRIVATE $<$<CONFIG:Release>:-O1>)
