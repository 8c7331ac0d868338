function(gpusol_sanitize target)
  if(GPUSOL_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${GPUSOL_SANITIZE} -fno-sanitize-recover=all)
    target_link_options(${target} PRIVATE -fsanitize=${GPUSOL_SANITIZE})
  endif()
endfunction()

# Parsing these is half the time of compiling a file. `scripts/lint` reads each file without them.
function(gpusol_precompile target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <chrono> <expected> <functional> <map> <memory> <ranges> <unordered_map> <vector>
    <fmt/ranges.h> ${ARGN})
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
  gpusol_precompile(gpusol_${name})
endfunction()
