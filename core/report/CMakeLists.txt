fxlens_library(report USES fxlens_document)
fxlens_embed(fxlens_report reportStyle ${PROJECT_SOURCE_DIR}/resources/report/report.css)
fxlens_embed(fxlens_report reportScript ${PROJECT_SOURCE_DIR}/resources/report/report.js)
