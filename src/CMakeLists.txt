if(GPUSOL_PGO STREQUAL "generate")
  add_compile_options(-fprofile-generate -fprofile-update=atomic)
  add_link_options(-fprofile-generate)
elseif(GPUSOL_PGO STREQUAL "use")
  # Code that the training never ran is optimized as usual, and not for size.
  add_compile_options(-fprofile-use -fprofile-partial-training -fprofile-correction -Wno-missing-profile)
  add_link_options(-fprofile-use -fprofile-partial-training)
endif()

gpusol_precompile(common_headers)

gpusol_layer(base LINKS FastFloat::fast_float PCRE2::8BIT simdjson::simdjson utf8proc::utf8proc zstd::libzstd_shared)
gpusol_layer(os USES base LINKS boost_headers loaded_libraries_headers LibLZMA::LibLZMA SQLite3::SQLite3 termkey isal
  zstd::libzstd_shared ${CMAKE_DL_LIBS})
gpusol_layer(model USES base LINKS simdjson::simdjson)
gpusol_layer(analysis USES model UNITS findings fleet plan profile)
gpusol_layer(store USES model os)
gpusol_layer(sources USES model os store LINKS nvidia_headers pugixml::pugixml simdjson::simdjson Threads::Threads
  UNITS live live/nvidia logs profiles)
gpusol_embed(gpusol_sources hook_files
  sitecustomize_py python/hook/sitecustomize.py
  control_py python/hook/_gpusol_control.py
  recording_py python/hook/_gpusol_recording.py
  tracer_py python/hook/_gpusol_tracer.py)
gpusol_layer(views USES model analysis UNITS tui)
file(GLOB profile_views views/*/profile*.cpp)
set_source_files_properties(${profile_views} PROPERTIES UNITY_GROUP UnifiedSource_profile)
target_link_libraries(gpusol_views PUBLIC ftxui::dom)
gpusol_bundle_web(${PROJECT_BINARY_DIR}/web)
gpusol_embed(gpusol_views web_files
  page_css ${PROJECT_BINARY_DIR}/web/page.css
  saved_html web/saved.html
  saved_js ${PROJECT_BINARY_DIR}/web/saved.js
  served_html web/served.html
  served_js ${PROJECT_BINARY_DIR}/web/served.js
  openapi_json docs/openapi.json)
gpusol_layer(agent USES sources views LINKS simdjson::simdjson)
gpusol_layer(commands USES agent LINKS simdjson::simdjson UNITS profile)
gpusol_layer(cli USES commands LINKS CLI11::CLI11 tomlplusplus::tomlplusplus)
# These are slow to compile and seldom change.
set_source_files_properties(cli/parser.cpp cli/settings.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(gpusol_agent PUBLIC GPUSOL_VERSION="${PROJECT_VERSION}")

add_executable(gpusol main.cpp)
target_link_libraries(gpusol PRIVATE gpusol_cli)
set_target_properties(gpusol PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
gpusol_sanitize(gpusol)
