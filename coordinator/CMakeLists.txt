add_subdirectory(commit)
add_subdirectory(server)
#add_subdirectory(cli)
