tare_add_hook(likwid likwid/markers.c likwid/totals.c labels/labels.c)

# In a folder of their own, so that they never hide LIKWID's unasked.
install(DIRECTORY likwid/include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tare-likwid)
