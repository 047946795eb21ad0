pkg_check_modules(Prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
find_file(ASSENT_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
  DOC "Chart.js 3 or later, as one script")

# It is part of the program only, so those who use the libraries need none of this.
add_library(assent_console STATIC api.cpp console.cpp http.cpp json.cpp metrics.cpp page.cpp)
target_include_directories(assent_console PUBLIC include)
target_link_libraries(assent_console PUBLIC Assent::orchestration PRIVATE Boost::url PkgConfig::Prometheus)

target_compile_definitions(assent_console PRIVATE
  ASSENT_PAGE="${CMAKE_CURRENT_SOURCE_DIR}/page" ASSENT_CHART_JS="${ASSENT_CHART_JS}")
file(GLOB page CONFIGURE_DEPENDS page/*)
set_source_files_properties(page.cpp PROPERTIES OBJECT_DEPENDS "${page}" SKIP_UNITY_BUILD_INCLUSION ON)
