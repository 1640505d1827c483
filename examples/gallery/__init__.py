"""The lectures' main figures, redrawn with occamkit."""
