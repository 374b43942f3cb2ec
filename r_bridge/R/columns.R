# Columns of data frames, as plain lists.

read_columns <- function(data, names) {
  if (length(repeated <- intersect(names, names(data)[duplicated(names(data))]))) {
    abort("Several columns are named '", repeated[1], "'. Rename or drop all but one.")
  }
  lapply(unclass(data)[names], function(x) {
    if (inherits(x, "haven_labelled")) requireNamespace("haven", quietly = TRUE)
    if (inherits(x, "haven_labelled_spss")) x <- without_spss_missing(x)
    if (inherits(x, "integer64")) from_integer64(x) else x
  })
}

# The rows of `data`, followed by those of `unlabeled` if it has all of these columns.
stack_columns <- function(frames, names) {
  columns <- read_columns(frames$data, names)
  if (!all(names %in% names(frames$unlabeled))) {
    return(columns)
  }
  Map(stack_column, columns, read_columns(frames$unlabeled, names))
}

stack_column <- function(first, second) {
  if (is.matrix(first)) {
    return(rbind(first, second))
  }
  if (!is.factor(first)) {
    return(c(first, if (is.factor(second)) as.character(second) else second))
  }
  levels <- union(levels(first), levels(factor(second)))
  codes <- c(as.integer(first), match(levels(as.factor(second)), levels)[as.factor(second)])
  structure(codes, levels = levels, class = class(first), contrasts = attr(first, "contrasts"))
}

take <- function(x, rows) {
  if (length(dim(x)) == 2) x[rows, , drop = FALSE] else x[rows]
}

take_rows <- function(columns, rows) {
  lapply(columns, take, rows)
}

complete_rows <- function(columns) {
  !Reduce(`|`, lapply(columns, function(x) rowSums(cbind(is.na(x))) > 0))
}

as_frame <- function(columns, n) {
  structure(as.list(columns), class = "data.frame", row.names = .set_row_names(n))
}

value_labels <- function(x) {
  labels <- if (inherits(x, "haven_labelled")) attr(x, "labels", exact = TRUE)
  if (length(labels)) sort(labels)
}

# Codes as a factor of their labels. A code with no label is a level of its own.
by_label <- function(x, labels) {
  codes <- if (is.factor(x)) as.character(x) else as.vector(unclass(x))
  at <- match(codes, labels)
  text <- ifelse(is.na(at), as.character(codes), names(labels)[at])
  factor(text, union(names(labels), text))
}
