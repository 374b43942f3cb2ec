# Install the R package, what it needs from CRAN, and the Python side:
#
#     Rscript r_bridge/tools/install.R
#
# With --r-only, Python is left alone, as suits rpy2.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1])
package <- dirname(dirname(normalizePath(gsub("~+~", " ", script, fixed = TRUE))))

if (file.access(.libPaths()[1], 2) != 0) {
  personal <- path.expand(Sys.getenv("R_LIBS_USER"))
  dir.create(personal, recursive = TRUE, showWarnings = FALSE)
  .libPaths(c(personal, .libPaths()))
}
if (identical(getOption("repos")[["CRAN"]], "@CRAN@")) {
  options(repos = c(CRAN = getCRANmirrors(local.only = TRUE)$URL[1]))
}
needed <- Filter(function(name) !nzchar(system.file(package = name)), c("generics", "reticulate"))
if (length(needed)) install.packages(needed)
withCallingHandlers(install.packages(package, repos = NULL, type = "source"), warning = stop)

if (!"--r-only" %in% commandArgs(trailingOnly = TRUE)) {
  cat("ssitr is ready, in R and in", ssitr::ssitr_install(dirname(package)), "\n")
}
