set(CMAKE_AUTOMOC ON)
fxlens_library(views
    SOURCES canvas/DrawingPainter.cpp canvas/Export.cpp canvas/GraphCanvas.cpp canvas/ZoomView.cpp
            common/BackgroundJobs.cpp common/LiveDocument.h common/NodePage.cpp common/Theme.cpp
            common/TreeModel.cpp common/TreePanel.cpp
            panels/Breadcrumb.cpp panels/CodePanel.cpp panels/GraphsPanel.cpp panels/Inspector.cpp
            panels/MatchPanel.cpp panels/MessageBar.cpp panels/ProblemsPanel.cpp
            panels/ProfilePanel.cpp panels/SearchBox.cpp panels/StartPage.cpp
            panels/TimelinePanel.cpp panels/TimingBars.cpp
    USES fxlens_document Qt6::Widgets Qt6::Svg)

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB bundled CONFIGURE_DEPENDS ${resources}/icons/*.svg ${resources}/samples/*.txt)
qt_add_resources(fxlens_views bundled PREFIX / BASE ${resources} FILES ${bundled})
