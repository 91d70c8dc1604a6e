"""DeepPath (Xiong, Hoang and Wang, 2017): an agent finds paths, and a classifier weighs them."""
