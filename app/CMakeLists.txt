set(CMAKE_AUTOMOC ON)
fxlens_library(window
    SOURCES ActivityBar.cpp FileJobs.cpp MainWindow.cpp StepControls.cpp
    USES fxlens_views)
fxlens_program(fxlens SOURCES main.cpp Subcommands.cpp USES fxlens_window)
