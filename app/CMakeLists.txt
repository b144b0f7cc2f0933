fxlens_library(commands USES fxlens_views HEADERS widget)
set(CMAKE_AUTOMOC ON)
fxlens_library(window USES fxlens_views HEADERS widget)
fxlens_program(fxlens SOURCES main.cpp USES fxlens_commands fxlens_window)
