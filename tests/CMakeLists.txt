add_subdirectory(doubles)
