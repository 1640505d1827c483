"""What is worth a look in a training table: leaks, copies and far values."""
