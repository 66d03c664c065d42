"""Text for a terminal. Each view returns lines; names are never read as markup."""
