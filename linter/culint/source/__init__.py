"""Files, unsaved buffers, spans, and the options that apply to a path."""
