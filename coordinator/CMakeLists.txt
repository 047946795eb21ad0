add_subdirectory(commit)
add_subdirectory(server)
add_subdirectory(local)
add_subdirectory(cli)
