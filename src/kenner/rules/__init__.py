"""Path rules: mining them, walking them, and reading evidence off them."""
