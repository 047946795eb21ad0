# What `cmake --install` puts beside the libraries and programs.

foreach(part core ${ASSENT_DRIVERS})
  install(EXPORT Assent-${part} NAMESPACE Assent:: DESTINATION lib/cmake/Assent)
endforeach()
include(CMakePackageConfigHelpers)
write_basic_package_version_file(AssentConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES AssentConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/AssentConfigVersion.cmake
  ../cmake/Dependencies.cmake DESTINATION lib/cmake/Assent)
install(FILES ../thrift/assent.thrift DESTINATION share/assent)
install(FILES ../README.md ../CHANGELOG.md DESTINATION share/doc/assent)
install(DIRECTORY ../docs DESTINATION share/doc/assent)

if(NOT ASSENT_BUILD_PROGRAMS)
  return()
endif()

# The .deb has all that, and a service.

install(FILES assent.service DESTINATION /lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)
install(FILES assent.toml DESTINATION /etc/assent COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS
  ${PROJECT_BINARY_DIR} Assent Unspecified / ${PROJECT_BINARY_DIR} Assent service /)
set(CPACK_PACKAGE_NAME assent)
set(CPACK_PACKAGE_CONTACT "The Assent project")
set(CPACK_PACKAGE_DESCRIPTION
  "It commits one transaction across services and databases, through crashes.\nThis has the server, the tools, the C++ libraries and the Thrift IDL.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS adduser)
set(boost ${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR})
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "pkg-config, libboost${boost}-dev, libboost-json${boost}-dev, libthrift-dev, librocksdb-dev, libspdlog-dev, libfmt-dev, libabsl-dev, libssl-dev, libzstd-dev")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
include(CPack)
