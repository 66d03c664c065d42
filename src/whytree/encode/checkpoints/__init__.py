"""An encoder as files: its configuration, weights, preprocessing and tokenizer."""
