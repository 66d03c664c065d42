"""Images, labels and embedding files on disk."""
