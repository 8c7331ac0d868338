find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(doubles)

file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit_tests ${unit_tests})
target_include_directories(unit_tests PRIVATE .)
target_compile_definitions(unit_tests PRIVATE GPUSOL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(unit_tests PRIVATE gpusol_app simdjson::simdjson GTest::gmock_main)
gpusol_sanitize(unit_tests)
gpusol_unify(unit_tests ${unit_tests})
configure_file(.clang-tidy .clang-tidy COPYONLY) # For the units, which lie in the build folder.
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST)

# A file with the model's include path must not find a header of a layer above.
add_test(NAME Layers.WrongWayIncludeFailsTheBuild
  COMMAND ${CMAKE_CXX_COMPILER} -fsyntax-only -x c++ -include analysis/waterfall.hpp /dev/null
    "-I$<JOIN:$<TARGET_PROPERTY:gpusol_model,INCLUDE_DIRECTORIES>,;-I>"
  COMMAND_EXPAND_LISTS)
set_tests_properties(Layers.WrongWayIncludeFailsTheBuild PROPERTIES
  PASS_REGULAR_EXPRESSION "analysis/waterfall.hpp: No such file")
