"""Whole jobs on files. Each takes the settings of its command as keywords, and returns a plain record.

A job first reads and checks, and raises all its questions in one `QuestionError`. Only then does it write.
"""
