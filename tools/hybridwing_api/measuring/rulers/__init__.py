"""`--ruler`: a photo's scale, from the ticks of a ruler in it."""
