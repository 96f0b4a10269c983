"""From a file or a frame to typed columns, with the checks on them."""
