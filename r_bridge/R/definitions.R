# What a JSON file needs in place of the variables that R computes: see ssitr.r.definitions.

definitions <- function(object) {
  computed <- Filter(function(variable) {
    recoded <- !identical(variable$keys, as.character(variable$code)) || is.logical(variable$labels)
    !is.null(variable$in_rule) && (is.call(variable$code) || recoded)
  }, as.list(object[["variables"]]))
  names(computed) <- vapply(computed, function(variable) variable$keys[1], "")
  lapply(computed, function(variable) {
    columns <- stack_columns(object$frames, names(variable$fitted))
    source <- as_frame(columns, NROW(columns[[1]]))
    code <- learn_call(variable$code, columns, variable$scope, transforms = FALSE)
    values <- python_columns(variable, compute_variable(variable, source))
    list(
      label = variable$label, text = as_text(python_code(code)), in_rule = variable$in_rule,
      source = with_labels(source, label_categories(object)),
      values = as_frame(values, nrow(source))
    )
  })
}

python_code <- function(x) {
  if (is.atomic(x) && length(x) != 1) {
    return(as.call(c(quote(c), as.list(as.vector(x)))))
  }
  if (!is.call(x) || !nzchar(called(x))) {
    return(x)
  }
  parts <- lapply(as.list(x)[-1], python_code)
  # In R, a missing value is in no set.
  if (called(x) == "%in%") {
    return(bquote(ifelse(is.na(.(parts[[1]])), 0, .(parts[[1]]) %in% .(parts[[2]]))))
  }
  as.call(c(as.name(called(x)), parts))
}

# The columns that a rule takes as categories of text, which labelled codes must be turned into.
label_categories <- function(object) {
  parts <- object[["parts"]]
  unique(parts$variable[parts$bare & !is.na(parts$level)])
}

with_labels <- function(rows, names) {
  for (name in intersect(names, names(rows))) {
    labels <- value_labels(rows[[name]])
    if (length(labels)) rows[[name]] <- by_label(read_columns(rows, name)[[1]], labels)
  }
  rows
}
