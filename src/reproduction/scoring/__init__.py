"""What the score job does: operating points, their controls, and pooling over folds."""
