"""How rows are read from and written to each kind of database."""
