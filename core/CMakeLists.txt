find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(simdjson REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(tomlplusplus 3 REQUIRED)
find_package(yaml-cpp 0.7 REQUIRED)
# libzip's own CMake files ask for its command-line tools too.
find_library(ZIP_LIBRARY zip REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

# Each folder may include only those before it. `./run lint` reads the order from this list.
set(CORE_FOLDERS
    base graph ops ops/families sharding schedule measured measured/read plan rewrite rewrite/transformer read read/config read/mindir
    read/onnx read/pt2 step cost pipeline analysis program search cut shell launch trainers options solve/launch solve solve/sweep accuracy picture
    picture/scene learn write write/formats write/report)

# Each trainer has a folder of its own, which is found without being listed.
file(GLOB trainer_folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} trainers/*)
list(FILTER trainer_folders EXCLUDE REGEX "[.]")

file(GLOB data_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/resources ${PROJECT_SOURCE_DIR}/resources/hardware/*.json
     ${PROJECT_SOURCE_DIR}/resources/lessons/*.json ${PROJECT_SOURCE_DIR}/resources/accuracy/*.json)
foreach(name ${data_files})
  file(READ ${PROJECT_SOURCE_DIR}/resources/${name} text)
  string(APPEND EMBEDDED_FILES "      EmbeddedFile{\"${name}\", R\"data(${text})data\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/${name})
endforeach()
configure_file(base/embedded.cpp.in embedded.cpp @ONLY)

add_library(stagecut_core STATIC ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
stagecut_add_folders(stagecut_core ${CORE_FOLDERS} ${trainer_folders})
target_include_directories(stagecut_core PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(stagecut_core SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(stagecut_core PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
# yaml-cpp gave its target a namespace in 0.8.
target_link_libraries(stagecut_core PRIVATE simdjson::simdjson ${ZIP_LIBRARY} ZLIB::ZLIB tomlplusplus::tomlplusplus
                      $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
if(STAGECUT_FUZZER)
  target_compile_options(stagecut_core PRIVATE -fsanitize=fuzzer-no-link)
endif()

# Solving makes very many small vectors, and takes about half as long with jemalloc. Sanitizers bring their own allocator.
find_library(JEMALLOC_LIBRARY jemalloc)
string(TOUPPER CMAKE_CXX_FLAGS_${CMAKE_BUILD_TYPE} build_flags)
if(JEMALLOC_LIBRARY AND NOT "${CMAKE_CXX_FLAGS} ${${build_flags}}" MATCHES -fsanitize)
  target_link_libraries(stagecut_core PUBLIC ${JEMALLOC_LIBRARY})
endif()
