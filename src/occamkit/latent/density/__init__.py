"""The density of a table's rows, which imputes missing values and finds implausible rows."""
