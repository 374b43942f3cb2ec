# Python values as R values, from the plain form that ssitr.r.encode gives them.

decode <- function(node) {
  names <- decode_text(node[["names"]])
  switch(node$type,
    null = NULL,
    list = decode_items(node, names),
    frame = decode_frame(node, names),
    result = new_result(decode_items(node, names)),
    structure(decode_vector(node), dim = as.vector(node[["rows"]]), names = names)
  )
}

decode_items <- function(node, names) {
  stats::setNames(lapply(node$items, decode), names)
}

decode_frame <- function(node, names) {
  frame <- list2DF(decode_items(node, names))
  if (!is.null(node$row_names)) rownames(frame) <- make.unique(decode_text(node$row_names))
  frame
}

decode_vector <- function(node) {
  values <- as.double(node$values)
  values[is.nan(values)] <- NA
  if (node$type == "character") decode_text(node$levels)[values] else as.vector(values, node$type)
}

decode_text <- function(bytes) {
  if (is.null(bytes)) {
    return(NULL)
  }
  text <- readBin(bytes, "character", sum(bytes == 0))
  Encoding(text) <- "UTF-8"
  text
}
