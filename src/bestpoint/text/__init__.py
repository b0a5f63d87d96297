"""The sentences and tables that tell what a workflow did."""
