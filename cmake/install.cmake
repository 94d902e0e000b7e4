# What `cmake --install` puts in place, and the Debian package that `cpack` makes of it.
include(GNUInstallDirs)

set(man_page ${PROJECT_BINARY_DIR}/stagecut.1)
set(completion ${PROJECT_BINARY_DIR}/stagecut.bash)
add_custom_command(OUTPUT ${man_page} ${completion}
                   COMMAND stagecut-cli --generate man > ${man_page}
                   COMMAND stagecut-cli --generate bash > ${completion}
                   DEPENDS stagecut-cli VERBATIM)
add_custom_target(manuals ALL DEPENDS ${man_page} ${completion})

set(programs stagecut-cli)
set(CPACK_DEBIAN_PACKAGE_DEPENDS graphviz)
if(STAGECUT_WINDOW)
  list(APPEND programs stagecut)
  # Qt loads its platform plugins as it runs, and drawings are measured for this font.
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", qt6-qpa-plugins, fonts-liberation")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS qt6-wayland)
  install(FILES resources/stagecut.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications)
  install(FILES resources/stagecut-mime.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/mime/packages RENAME stagecut.xml)
  install(FILES resources/icons/stagecut.svg DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps)
endif()

install(TARGETS ${programs})
foreach(program ${programs})
  install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 RENAME ${program}.1)
  install(FILES ${completion} DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ${program})
endforeach()
# The window looks for the samples here, relative to itself.
install(DIRECTORY samples resources/hardware resources/schemas DESTINATION share/stagecut)
install(FILES README.md DESTINATION share/doc/stagecut)
install(DIRECTORY docs DESTINATION share/doc/stagecut)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME stagecut)
set(CPACK_PACKAGE_CONTACT "The Stagecut maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Stagecut opens a model, shows which operator runs on which stage and how each is
sharded, and estimates step time, memory and traffic as stage boundaries move.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
