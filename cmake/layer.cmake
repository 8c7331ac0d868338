function(gpusol_sanitize target)
  if(GPUSOL_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${GPUSOL_SANITIZE} -fno-sanitize-recover=all)
    # A sanitizer calls dlopen from its own library, which heeds the program's RPATH but not its RUNPATH.
    target_link_options(${target} PRIVATE -fsanitize=${GPUSOL_SANITIZE} LINKER:--disable-new-dtags)
  endif()
endfunction()

# gpusol_unify(TARGET FOLDER [UNIT...]) compiles the target's files, which lie under FOLDER, in a few units.
#
# Most of the time of compiling or linting a file goes to templates that all files share. So each UNIT, which
# is a subfolder, is compiled as one file, and so is all the rest. File-local names must differ within a unit.
# GPUSOL_SMALL_UNITS makes one of every folder, so that an edit compiles less.
function(gpusol_unify target top)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(files ${target} SOURCES)
  foreach(file IN LISTS files)
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${top} OUTPUT_VARIABLE unit)
    cmake_path(GET unit PARENT_PATH unit)
    while(unit AND NOT GPUSOL_SMALL_UNITS AND NOT unit IN_LIST ARGN)
      cmake_path(GET unit PARENT_PATH unit)
    endwhile()
    # clang's analyzer follows the includes only of a file with "UnifiedSource" in its name.
    string(MAKE_C_IDENTIFIER "UnifiedSource_${unit}" group)
    set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# gpusol_precompile(NAME HEADER...) compiles the headers once, for the targets that name it in REUSE_FROM.
function(gpusol_precompile name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(${name} PRIVATE fmt::fmt)
  target_precompile_headers(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp ${ARGN})
  gpusol_sanitize(${name})
endfunction()

# gpusol_layer(NAME [USES layer...] [LINKS library...] [UNITS subfolder...]) builds src/NAME as gpusol_NAME.
#
# src/ itself is on no include path. Each layer gets a folder that holds one link, to its own
# sources, so "NAME/x.hpp" is found only by the layers that use it and a wrong-way include fails.
function(gpusol_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LINKS;UNITS")
  set(sources ${PROJECT_SOURCE_DIR}/src/${name})
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${sources} ${view}/${name} SYMBOLIC)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${sources}/*.cpp)
  list(TRANSFORM layer_USES PREPEND gpusol_)

  add_library(gpusol_${name} STATIC ${files})
  target_include_directories(gpusol_${name} PUBLIC ${view})
  target_link_libraries(gpusol_${name} PUBLIC fmt::fmt ${layer_USES} PRIVATE ${layer_LINKS})
  target_precompile_headers(gpusol_${name} REUSE_FROM common_headers)
  gpusol_sanitize(gpusol_${name})
  gpusol_unify(gpusol_${name} ${sources} ${layer_UNITS})
endfunction()
