"""Work that both measures and fits."""
