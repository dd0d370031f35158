"""The models: settings, NumPyro programs and the queries of their results."""
