set(CMAKE_AUTOMOC ON)
fxlens_library(. NAME views USES fxlens_learn fxlens_report Qt6::Widgets Qt6::Svg HEADERS widget)

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB bundled CONFIGURE_DEPENDS ${resources}/icons/*.svg ${resources}/samples/*.txt
     ${resources}/samples/*.fxlens)
qt_add_resources(fxlens_views bundled PREFIX / BASE ${resources} FILES ${bundled})
