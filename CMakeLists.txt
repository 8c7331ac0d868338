cmake_minimum_required(VERSION 3.25)
project(gpusol VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

option(BUILD_TESTING "Build the tests and their doubles" ON)
option(GPUSOL_SMALL_UNITS "Compile each folder by itself, which makes edits quick and a first build slow" OFF)
set(GPUSOL_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")
set(GPUSOL_PGO "" CACHE STRING "The pass of a profile-guided build: generate or use. scripts/pgo.sh sets it")

find_package(CLI11 REQUIRED)
find_package(CURL 7.87 REQUIRED)
find_package(FastFloat REQUIRED)
find_package(fmt REQUIRED)
find_package(ftxui REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PCRE2 CONFIG REQUIRED COMPONENTS 8BIT)
find_package(pugixml REQUIRED)
find_package(simdjson REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(utf8proc REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zstd REQUIRED)

# The package of Boost's headers has no file for find_package.
find_path(BOOST_INCLUDE_DIR boost/hash2/sha1.hpp REQUIRED)
add_library(boost_headers INTERFACE)
target_include_directories(boost_headers SYSTEM INTERFACE ${BOOST_INCLUDE_DIR})
# Its error codes would else put the paths of this build into the program.
target_compile_definitions(boost_headers INTERFACE BOOST_DISABLE_CURRENT_LOCATION)

# libcurl and OpenSSL are not linked, but loaded at their first use.
add_library(loaded_libraries_headers INTERFACE)
target_include_directories(loaded_libraries_headers SYSTEM INTERFACE ${OPENSSL_INCLUDE_DIR}
  $<TARGET_PROPERTY:CURL::libcurl,INTERFACE_INCLUDE_DIRECTORIES>)

find_path(TERMKEY_INCLUDE_DIR termkey.h REQUIRED)
find_library(TERMKEY_LIBRARY termkey REQUIRED)
add_library(termkey INTERFACE)
target_include_directories(termkey SYSTEM INTERFACE ${TERMKEY_INCLUDE_DIR})
target_link_libraries(termkey INTERFACE ${TERMKEY_LIBRARY})

# ISA-L inflates gzip several times faster than zlib.
find_path(ISAL_INCLUDE_DIR isa-l/igzip_lib.h REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)
add_library(isal INTERFACE)
target_include_directories(isal SYSTEM INTERFACE ${ISAL_INCLUDE_DIR})
target_link_libraries(isal INTERFACE ${ISAL_LIBRARY})

# Only NVIDIA's headers are needed: its libraries are found and loaded at run time.
add_library(nvidia_headers INTERFACE)
target_compile_definitions(nvidia_headers INTERFACE NVML_NO_UNVERSIONED_FUNC_DEFS)
foreach(header nvml cuda cupti_pmsampling)
  find_path(${header}_INCLUDE_DIR ${header}.h REQUIRED
    PATHS /usr/local/cuda
    PATH_SUFFIXES include extras/CUPTI/include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include
      targets/sbsa-linux/include)
  target_include_directories(nvidia_headers SYSTEM INTERFACE ${${header}_INCLUDE_DIR})
endforeach()

# Designated initializers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
  -Wno-missing-field-initializers)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Collecting its own garbage takes GCC a tenth of its time, and a unit needs about 2 GB without that.
  add_compile_options(--param=ggc-min-heapsize=1500000)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  # When it optimizes a little, GCC takes members of std::optional and std::string for uninitialized.
  add_compile_options(-Wno-maybe-uninitialized)
  # At -O1, this pass of GCC 15.2 takes a function that reads memory through a range's view for one that reads
  # none. A server's MFU and MBU then come out as 0, which the test of ServerCeiling shows.
  add_compile_options(-fno-ipa-modref)
endif()

# GCC copies a GPU's readings with `rep movs`, which takes a tenth of the time of reading a log.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options($<$<CONFIG:Release>:-mstringop-strategy=libcall>)
  add_link_options($<$<CONFIG:Release>:-mstringop-strategy=libcall>)
endif()

# Arm has an unsigned char, and rounds a * b + c once where x86-64 rounds twice. Both must give the same results.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  add_compile_options(-fsigned-char -ffp-contract=off -Wno-psabi)
  add_link_options(-Wno-psabi)
endif()

include(cmake/layer.cmake)
include(cmake/embed.cmake)
add_subdirectory(src)
include(cmake/install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
