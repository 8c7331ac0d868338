function(gpusol_sanitize target)
  if(GPUSOL_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${GPUSOL_SANITIZE} -fno-sanitize-recover=all)
    target_link_options(${target} PRIVATE -fsanitize=${GPUSOL_SANITIZE})
  endif()
endfunction()

# Parsing headers is most of the time of compiling or linting a file, so each folder is one unit, and
# file-local names must differ within it. clang's analyzer follows the includes of a "UnifiedSource".
function(gpusol_unify target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(file IN LISTS ARGN)
    cmake_path(GET file PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    set_source_files_properties(${file} PROPERTIES UNITY_GROUP UnifiedSource_${name})
  endforeach()
endfunction()

# gpusol_layer(NAME [USES layer...] [LINKS library...]) builds src/NAME as gpusol_NAME.
#
# src/ itself is on no include path. Each layer gets a folder that holds one link, to its own
# sources, so "NAME/x.hpp" is found only by the layers that use it and a wrong-way include fails.
function(gpusol_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LINKS")
  set(sources ${PROJECT_SOURCE_DIR}/src/${name})
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${sources} ${view}/${name} SYMBOLIC)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${sources}/*.cpp)
  list(TRANSFORM layer_USES PREPEND gpusol_)

  add_library(gpusol_${name} STATIC ${files})
  target_include_directories(gpusol_${name} PUBLIC ${view})
  target_link_libraries(gpusol_${name} PUBLIC fmt::fmt ${layer_USES} PRIVATE ${layer_LINKS})
  gpusol_sanitize(gpusol_${name})
  gpusol_unify(gpusol_${name} ${files})
endfunction()
