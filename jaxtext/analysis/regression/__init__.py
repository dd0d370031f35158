"""From a formula and covariates to a design matrix."""
