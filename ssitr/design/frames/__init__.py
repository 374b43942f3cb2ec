"""Reading the columns of any frame."""
