"""Data and recipes for both models. Nothing at run time imports this."""
