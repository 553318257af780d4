"""The posterior checks of Leja et al. 2017."""
