# Python computes the transforms that it knows, and learns their constants from labeled and
# unlabeled rows together. R computes any other term as a column, if it works row by row.

python_functions <- function() {
  if (is.null(session$functions)) session$functions <- c(request("functions"), "c", "(")
  session$functions
}

# Return the formula, `adjust` and `balance` as Python reads them, and the terms that R computes.
translate_formulas <- function(arguments, data, caller) {
  roles <- intersect(c("formula", "adjust", "balance"), names(arguments))
  formulas <- Filter(function(x) inherits(x, "formula"), arguments[roles])
  state <- list2env(list(data = data, terms = list(), scope = new.env(parent = globalenv())))
  for (role in names(formulas)) {
    state$env <- environment(formulas[[role]])
    if (is.null(state$env)) state$env <- caller
    formulas[[role]] <- translate_terms(as.call(as.list(formulas[[role]])), state)
  }
  if (length(state$terms)) formulas <- narrow_dots(formulas, state$terms, names(data))
  arguments[names(formulas)] <- lapply(formulas, as_text)
  used <- intersect(unlist(lapply(state$terms, all.vars)), names(data))
  columns <- lapply(as.list(data)[used], `[`, 0)
  list(
    arguments = arguments,
    computed = list(terms = state$terms, columns = columns, scope = state$scope)
  )
}

translate_terms <- function(x, state) {
  if (!is.call(x)) {
    return(x)
  }
  if (!function_name(x) %in% c("~", "|", "+", "-", "*", ":", "/", "^", "%in%", "(")) {
    return(translate_variable(x, state))
  }
  if (function_name(x) == "(" && is.call(x[[2]]) && function_name(x[[2]]) == "|") {
    return(translate_terms(x[[2]], state))
  }
  as.call(c(x[[1]], lapply(as.list(x)[-1], translate_terms, state)))
}

translate_variable <- function(x, state) {
  if (is.call(x) && function_name(x) == "offset") {
    abort("A rule has no offset. Subtract it from the outcome, as in I(y - z) ~ a | x.")
  }
  if (!any(all.vars(x) %in% names(state$data))) {
    return(constant_or_unchanged(x, state))
  }
  if (python_computes(x, names(state$data))) {
    return(without_namespaces(x))
  }
  known <- python_knows(x)
  term <- if (known) x else with_fixed_levels(x, state)
  if (is_row_wise(term, state, known)) {
    return(computed_column(gsub("[`\\\\]", "", as_text(x)), term, state))
  }
  if (!known) {
    abort(
      "The term ", as_text(x), " does not give one value for each row from that row alone, so ",
      "it would mean something else in other rows. Compute it as a column of the data."
    )
  }
  as.call(c(as.name(function_name(x)), lapply(as.list(x)[-1], translate_variable, state)))
}

function_name <- function(x) {
  sub("^(base|stats|splines)::", "", deparse1(x[[1]]))
}

without_namespaces <- function(x) {
  if (!is.call(x)) {
    return(x)
  }
  as.call(c(as.name(function_name(x)), lapply(as.list(x)[-1], without_namespaces)))
}

python_computes <- function(x, columns) {
  if (is.call(x)) {
    python_knows(x) && all(vapply(as.list(x)[-1], python_computes, logical(1), columns))
  } else if (is.name(x)) {
    as.character(x) %in% columns
  } else {
    !anyNA(x)
  }
}

# Python has no labels, no choice between texts, no order on levels and no codes of a factor.
python_knows <- function(x) {
  name <- function_name(x)
  text <- any(vapply(as.list(x)[-1], is.character, logical(1)))
  name %in% python_functions() &&
    !any(names(x) %in% c("labels", "ordered", "exclude", "ordered_result")) &&
    !(text && name %in% c("ifelse", "<", "<=", ">", ">=")) &&
    !(name == "as.numeric" && is.name(x[[2]]))
}

# Write in a number from the formula's environment. Python reports what is not one.
constant_or_unchanged <- function(x, state) {
  value <- tryCatch(eval(x, state$env), error = function(error) NULL)
  constant <- is.atomic(value) && length(value) %in% setdiff(1:1000, nrow(state$data))
  if (!constant) x else if (is.integer(value)) as.double(value) else as.vector(value)
}

# A dot takes in neither a computed column, nor the columns behind one that has another role.
narrow_dots <- function(formulas, terms, columns) {
  sides <- formulas
  if (length(formulas$formula) == 3 && length(formulas$formula[[3]]) == 3) {
    sides$formula <- formulas$formula[[3]][[3]]
    sides$response <- call("+", formulas$formula[[2]], formulas$formula[[3]][[2]])
  }
  for (role in names(formulas)) {
    others <- unlist(lapply(sides[setdiff(names(sides), c(role, "balance"))], all.vars))
    behind <- intersect(unlist(lapply(terms[others], all.vars)), columns)
    less <- function(dot, name) call("-", dot, as.name(name))
    dot <- call("(", Reduce(less, c(names(terms), behind), quote(.)))
    formulas[[role]] <- do.call(substitute, list(formulas[[role]], list(. = dot)))
  }
  formulas
}
