"""Models of p(y, x_u | x_o). A module that defines ``SURROGATE`` can be chosen by its name."""
