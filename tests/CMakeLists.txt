add_subdirectory(doubles)

# A build for another processor is tested only from outside.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

find_package(GTest REQUIRED)
include(GoogleTest)

# Optimizing the tests' own code would take longer than running it.
add_compile_options(-O0)
gpusol_precompile(test_headers <gmock/gmock.h>)
target_link_libraries(test_headers PRIVATE GTest::gmock)
configure_file(.clang-tidy .clang-tidy COPYONLY) # For the units, which lie in the build folder.
add_custom_target(unit_tests)

# gpusol_tests(NAME LIBRARY...) builds the tests in the folder NAME as NAME_tests.
function(gpusol_tests name)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${name}/*_test.cpp)
  add_executable(${name}_tests ${files})
  target_include_directories(${name}_tests PRIVATE .)
  target_compile_definitions(${name}_tests PRIVATE GPUSOL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name}_tests PRIVATE ${ARGN} GTest::gmock_main)
  target_precompile_headers(${name}_tests REUSE_FROM test_headers)
  gpusol_sanitize(${name}_tests)
  gpusol_unify(${name}_tests ${CMAKE_CURRENT_SOURCE_DIR}/${name})
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST)
  add_dependencies(unit_tests ${name}_tests)
endfunction()

# Each layer's tests link only that layer and those under it, so an edit rebuilds little.
foreach(layer base os model store sources analysis views agent commands cli)
  gpusol_tests(${layer} gpusol_${layer})
endforeach()
target_link_libraries(sources_tests PRIVATE ZLIB::ZLIB)
gpusol_tests(fuzz gpusol_commands simdjson::simdjson)

# A file with the model's include path must not find a header of a layer above.
add_test(NAME Layers.WrongWayIncludeFailsTheBuild
  COMMAND ${CMAKE_CXX_COMPILER} -fsyntax-only -x c++ -include analysis/thresholds.hpp /dev/null
    "-I$<JOIN:$<TARGET_PROPERTY:gpusol_model,INCLUDE_DIRECTORIES>,;-I>"
  COMMAND_EXPAND_LISTS)
set_tests_properties(Layers.WrongWayIncludeFailsTheBuild PROPERTIES
  PASS_REGULAR_EXPRESSION "analysis/thresholds.hpp: No such file")
