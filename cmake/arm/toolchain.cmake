# Builds for aarch64 on x86-64, with what `use_arm_libraries` in scripts/arm.sh has put into .deps/.
get_filename_component(deps ${CMAKE_CURRENT_LIST_DIR}/../../.deps ABSOLUTE)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER ${deps}/arm-tools/bin/aarch64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${deps}/arm-tools/bin/aarch64-conda-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR ${deps}/arm-tools/bin/qemu-execve-aarch64
  -L ${deps}/arm-tools/aarch64-conda-linux-gnu/sysroot)

# No header or library of the machine that builds may get in.
set(CMAKE_FIND_ROOT_PATH ${deps}/arm-libraries ${deps}/arm-sources)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
