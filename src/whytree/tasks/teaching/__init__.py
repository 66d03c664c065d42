"""What `whytree teach` keeps and shows: its history, marks, corrections and current model."""
