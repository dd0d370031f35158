"""Topic models in use: how their results recur, and how well they answer."""
