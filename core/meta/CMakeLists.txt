fxlens_library(meta USES fxlens_ops)

# The window and the commands show derived values.
target_link_libraries(fxlens_document PUBLIC fxlens_meta)
