"""Running tests and reproductions on throwaway copies of the checkout."""
