# Made here, as GCC 15 rejects headers that were precompiled at another level of optimisation.
fxlens_header_set(widget USES Qt6::Widgets Qt6::Svg HEADERS ${standard_headers} ${widget_headers})

set(CMAKE_AUTOMOC ON)
fxlens_library(. NAME views USES fxlens_learn fxlens_report Qt6::Widgets Qt6::Svg HEADERS widget)

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB bundled CONFIGURE_DEPENDS ${resources}/icons/*.svg ${resources}/samples/*.txt
     ${resources}/samples/*.fxlens)
qt_add_resources(fxlens_views bundled PREFIX / BASE ${resources} FILES ${bundled})
