# Most of the time of compiling a file goes to simdjson's header, so each library is one unit.
set(CMAKE_UNITY_BUILD ON)
configure_file(.clang-tidy .clang-tidy COPYONLY) # For the units, which lie in the build folder.

# Three generations of libnvidia-ml.so.1, which differ in the symbols that they export. They are
# built without sanitizers, so that Python can load them too.
add_library(nvml_double_scenario OBJECT nvml/scenario.cpp nvml/device.cpp nvml/driven.cpp)
target_link_libraries(nvml_double_scenario PUBLIC nvidia_headers simdjson::simdjson)
set_target_properties(nvml_double_scenario PROPERTIES POSITION_INDEPENDENT_CODE ON)

foreach(driver 470 535 580)
  add_library(nvml_double_${driver} SHARED nvml/events.cpp nvml/fields.cpp nvml/generations.cpp nvml/gpm.cpp)
  target_compile_definitions(nvml_double_${driver} PRIVATE DRIVER=${driver})
  target_link_libraries(nvml_double_${driver} PRIVATE nvml_double_scenario)
  set_target_properties(nvml_double_${driver} PROPERTIES
    OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${driver})
endforeach()

# libcuda.so.1 lies where the loader looks. The other two make a toolkit, for --cupti and --cublas.
add_library(cuda_double SHARED cuda/driver.cpp)
add_library(cublas_double SHARED cuda/cublas.cpp)
add_library(cupti_double SHARED cupti/host.cpp cupti/sampling.cpp)
target_link_libraries(cuda_double PRIVATE nvml_double_scenario)
set_target_properties(cuda_double PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/driver)
foreach(library cublas cupti)
  target_link_libraries(${library}_double PRIVATE nvml_double_scenario cuda_double)
  set_target_properties(${library}_double PROPERTIES
    OUTPUT_NAME ${library} SOVERSION 13 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/toolkit/lib)
endforeach()

add_library(clock_double SHARED clock.cpp)

# All that the tests in e2e/ run.
add_custom_target(end_to_end)
add_dependencies(end_to_end gpusol nvml_double_470 nvml_double_535 nvml_double_580 cublas_double cupti_double clock_double)
