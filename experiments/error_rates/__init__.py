"""Chapter 5 of the thesis, and the forecasts of plan_labels."""
