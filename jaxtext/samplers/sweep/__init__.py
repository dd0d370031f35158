"""The token sweep that the families share, and the updates of its priors."""
