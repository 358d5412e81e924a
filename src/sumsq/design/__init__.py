"""The columns of a model: the working design that is fitted, and the coding that users see."""
