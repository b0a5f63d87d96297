"""Tables as people save them: CSV, workbooks and Parquet, read without guessing and written back as typed."""
