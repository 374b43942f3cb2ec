# A fit that version 0.2.0 stored has `computed` terms where later ones have `variables`. Python
# computes its other terms, from the data's own columns.

upgrade <- function(object) {
  old <- object[["computed"]]
  if (is.null(old) || !is.null(object[["frames"]])) {
    return(object)
  }
  object$variables <- Map(function(term, name) {
    fitted <- old$columns[intersect(all.vars(term), names(old$columns))]
    list(label = name, keys = name, code = term, call = term, scope = old$scope, fitted = fitted)
  }, old$terms, names(old$terms))
  arguments <- object$recipe$arguments
  object$frames <- Filter(NROW, arguments[intersect(c("data", "unlabeled"), names(arguments))])
  object$subset <- subset_rows(NULL, object$frames)
  for (name in names(object$frames)) {
    columns <- model_columns(object$variables, arguments[[name]], name)
    columns <- replace(as.list(arguments[[name]]), names(columns), columns)
    object$recipe$arguments[[name]] <- as_frame(columns, nrow(arguments[[name]]))
  }
  object$reads <- list(needed = ask(object, "spec.variables"))
  object$variables <- lapply(object$variables, function(variable) {
    c(variable, in_rule = variable$keys %in% object$reads$needed)
  })
  if (is.call(object$formula)) object$covariates <- call("~", split_formula(object$formula)$rule)
  object
}
