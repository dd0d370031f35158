"""What points to a sentence's role: cue words, example sentences and schemes of roles."""
