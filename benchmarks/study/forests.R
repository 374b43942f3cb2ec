# For each folder and call on standard input, grow a forest and write its effects on the test rows.
# A call that gives numbers has those written.
library(grf)
input <- file("stdin", "r")
while (length(request <- readLines(input, 2)) == 2) {
  data <- read.csv(file.path(request[1], "data.csv"))
  test <- read.csv(file.path(request[1], "test.csv"))
  X <- as.matrix(data[names(test)])
  set.seed(1)
  forest <- eval(str2lang(request[2]), data)
  effect <- if (is.numeric(forest)) forest else predict(forest, as.matrix(test), num.threads = 1)$predictions
  writeLines(format(effect, digits = 15), file.path(request[1], "effect.txt"))
  cat("done\n")
  flush(stdout())
}
