# `cmake --install` and the Debian package. All that the programs read is built into them.
include(GNUInstallDirs)

function(fxlens_install program)
    set(page ${PROJECT_BINARY_DIR}/man/${program}.1)
    add_custom_command(
        OUTPUT ${page}.gz
        COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/man
        COMMAND ${program} man-page > ${page}
        COMMAND gzip -9nf ${page}
        DEPENDS ${program})
    add_custom_target(${program}-man ALL DEPENDS ${page}.gz)
    add_dependencies(installed ${program}-man)
    install(TARGETS ${program})
    install(FILES ${page}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endfunction()

add_custom_target(installed)
fxlens_install(fxlens-gpu)
if(FXLENS_WORKER_ONLY)
    return()
endif()

fxlens_install(fxlens)
set(data ${CMAKE_INSTALL_DATADIR})
install(FILES resources/desktop/fxlens.desktop DESTINATION ${data}/applications)
install(FILES resources/desktop/fxlens.xml DESTINATION ${data}/mime/packages)
install(FILES resources/icons/fxlens.svg DESTINATION ${data}/icons/hicolor/scalable/apps)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The fxlens maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Debugger for PyTorch FX graph rewrites")
set(CPACK_PACKAGE_DESCRIPTION
    "Opens the graphs that PyTorch writes, steps through pattern matches and passes,
records torch.compile runs, verifies rewrites, and profiles fused GEMMs.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Loaded at run time, so dpkg-shlibdeps cannot see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "qt6-qpa-plugins, qt6-svg-plugins | libqt6svg6 (<< 6.7), fonts-dejavu-core")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "shared-mime-info, hicolor-icon-theme")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3, openssh-client")
include(CPack)
