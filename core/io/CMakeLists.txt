fxlens_library(io USES fxlens_text PRIVATE_USES ZLIB::ZLIB)
