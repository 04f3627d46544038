add_modules_sources(OPTYPE row_norm ACLNNTYPE aclnn)
