fxlens_library(base USES Threads::Threads nlohmann_json::nlohmann_json)
