fxlens_library(text USES fxlens_ops PRIVATE_USES ZLIB::ZLIB)
