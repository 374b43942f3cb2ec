library(testthat)
library(ssitr)

test_check("ssitr")
