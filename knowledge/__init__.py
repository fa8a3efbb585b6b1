"""Blackboards and toolsets: text that is found by meaning, keyword and metadata."""
