"""From rows to roles: which table, which row names its columns, and what each column is."""
