"""What every way of using vendostore shares: values, errors and interfaces. Nothing here loads Django."""
