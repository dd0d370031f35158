"""What can be asked of any fit's topics. Each analysis is a function of ``Topics``."""
