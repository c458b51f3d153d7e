"""Finding detached wings in a photo, and normalising them to plates."""
