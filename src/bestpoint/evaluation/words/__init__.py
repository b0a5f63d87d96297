"""Every sentence and printed table of a diagnosis or a comparison, made from their numbers."""
