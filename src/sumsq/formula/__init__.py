"""R's model notation as a closed grammar: text, to a syntax tree, to terms bound to columns."""
