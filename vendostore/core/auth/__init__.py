"""Who is acting: keys, tokens and principals."""
