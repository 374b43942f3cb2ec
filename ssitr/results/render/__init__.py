"""A summary as text, HTML and LaTeX."""
